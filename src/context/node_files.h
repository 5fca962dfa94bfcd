#pragma once

#include <string>
#include <string_view>

#include "context/runtime.h"

namespace flowstone {

/// Writes the node's file under `target/<folder>`, with secrets scrubbed, and returns its path as artifacts have it.
std::string write_node_file(const Runtime& runtime, const Node& node, std::string_view folder, std::string_view text);

}  // namespace flowstone
