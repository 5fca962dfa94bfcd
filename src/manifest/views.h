#pragma once

#include <string_view>
#include <vector>

#include "manifest/manifest.h"

// What can be told of `materialized_view` models before they are rendered.
namespace flowstone {

bool is_view_model(const Node& node);

/// The node in `materialization_target_table(ref(...))`. Null if there is no such call, or its argument is computed.
const Node* declared_target(const Manifest& manifest, const Node& view);

/// The materialized view model that an entry of `refreshable.depends_on` names, by its own name or by its view's. Null
/// if there is none.
const Node* refresh_parent(const Manifest& manifest, const Node& view, std::string_view entry);
/// The materialized view models that the entries of this view's `refreshable.depends_on` name.
std::vector<const Node*> refresh_parents(const Manifest& manifest, const Node& view);

}  // namespace flowstone
