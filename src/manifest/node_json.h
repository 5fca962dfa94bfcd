#pragma once

#include <array>
#include <string>

#include "jinja/json.h"
#include "manifest/node.h"

namespace flowstone {

inline constexpr jinja::JsonStyle kArtifactStyle{.ascii_only = false, .compact = true, .lenient = true};

/// Writes the JSON of node_value() without making that value. One thread may use it at a time.
class NodeJson {
 public:
  /// Appends the node's JSON. It reads `compiled` in place of the node's own, which it does not touch.
  void append(std::string& out, const Node& node, const Compiled& compiled);

  /// The JSON of a value that many nodes share. It is cached, so a value that keeps recurring is serialized once.
  std::string_view shared(const Value& value);

 private:
  struct Known {
    Value value = Value::absent();
    std::string json;
  };
  static constexpr unsigned kPlaceBits = 8;

  std::array<Known, 1U << kPlaceBits> known_;
};

}  // namespace flowstone
