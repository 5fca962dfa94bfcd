#pragma once

#include <span>
#include <string>
#include <string_view>

#include "manifest/events.h"

// How each node last ended, for the docs site. run_results.json cannot tell: it knows only the last command.
namespace flowstone {

/// `folder` is that of the artifacts, and `target` the name of the profile's output. Nodes that were skipped or
/// cancelled keep their earlier entries, as do those that are not among the results.
void record_last_runs(const std::string& folder, std::string_view target, std::span<const NodeResult> results);

/// A dict by unique id of `{status, at, seconds}`, with `rows`, `failures` and `message` where they apply.
jinja::Value read_last_runs(const std::string& folder, std::string_view target);

}  // namespace flowstone
