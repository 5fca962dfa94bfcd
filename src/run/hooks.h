#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "context/session.h"
#include "manifest/events.h"

namespace flowstone {

/// The hooks tagged "on-run-start" or "on-run-end": those of packages by name, then those of the root project.
std::vector<Node*> find_hooks(Manifest& manifest, std::string_view tag);

/// Runs hooks in order and appends their results. After one fails the rest are skipped, and false is returned.
/// A hook that cannot be rendered throws. `names` is a dict of what they see besides the usual context.
bool run_hooks(Session& session, std::span<Node* const> hooks, const Value& names, RunProgress& progress,
               std::vector<NodeResult>& results);

/// `results`, `schemas` and `database_schemas`, for `on-run-end`.
Value end_hook_names(std::span<const NodeResult> results);

}  // namespace flowstone
