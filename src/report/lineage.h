#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "manifest/manifest.h"

// The graph as pictures show it.
namespace flowstone {

/// For each node, the positions of those among them whose rows flow into it. These are its parents, except that a
/// materialized view feeds the target on which it depends.
std::vector<std::vector<std::size_t>> flows_into(const Manifest& manifest, std::span<const Node* const> nodes);

/// "orders", "orders.v2", or "raw.orders" for a source.
std::string display_name(const Node& node);
/// "incremental", "materialized view", "seed" and so on.
std::string form_of(const Node& node);

/// The text as it can stand between the quotes of a label.
std::string mermaid_escape(std::string_view text);
std::string mermaid_text(const Manifest& manifest, std::span<const Node* const> nodes);
std::string dot_text(const Manifest& manifest, std::span<const Node* const> nodes);

}  // namespace flowstone
