#pragma once

#include <string>

#include "base/source.h"
#include "jinja/value.h"

namespace flowstone {

/// A parsed YAML document that knows where its parts stand in the source.
class Yaml {
 public:
  /// As PyYAML's safe loader: YAML 1.1 scalars, anchors and merge keys. Throws an Error with its place.
  explicit Yaml(SourcePtr source);

  const jinja::Value& value() const { return value_; }

 private:
  SourcePtr source_;
  jinja::Value value_;
};

/// PyYAML's `safe_dump`.
std::string to_yaml(const jinja::Value& value, bool sort_keys);

}  // namespace flowstone
