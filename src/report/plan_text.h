#pragma once

#include <string>
#include <vector>

#include "manifest/manifest.h"

// A plan for people. `plan` is the dict that plan.json holds, with no secret in it.
namespace flowstone {

/// For a terminal. It carries colours.
std::string plan_text(const Manifest& manifest, const Value& plan);
/// For a pull request, with the graph of what is affected. It stays below the size that GitHub allows a comment.
std::string plan_markdown(const Manifest& manifest, const Value& plan);

}  // namespace flowstone
