#pragma once

#include <vector>

#include "project/properties.h"

namespace flowstone {

/// Adds the macros of every package to the manifest, uncompiled.
void read_macro_files(Manifest& manifest, std::vector<FileFinder>& finders);
/// Compiles the root project's macros, so that their syntax errors show, and notes which macros they call.
void check_macros(Parser& parser);
/// Applies the `macros:` entries of property files.
void describe_macros(Parser& parser, const std::vector<const Entry*>& entries);

}  // namespace flowstone
