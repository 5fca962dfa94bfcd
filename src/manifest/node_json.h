#pragma once

#include <string>

#include "jinja/json.h"
#include "manifest/node.h"

namespace flowstone {

inline constexpr jinja::JsonStyle kArtifactStyle{.ascii_only = false, .compact = true, .lenient = true};

/// Writes the JSON of node_value() without making that value. One thread may use it at a time.
class NodeJson {
 public:
  /// `compiled` is taken in place of the node's own, which is not read.
  void append(std::string& out, const Node& node, const Compiled& compiled);

 private:
  // Runs of nodes share one config.
  Value config_;
  std::string config_json_;
};

}  // namespace flowstone
