#pragma once

#include "project/parser.h"

namespace flowstone {

/// Moves the drafts into the manifest, and turns their needs into dependencies. As in dbt, a test of something missing
/// or disabled stays among the nodes, but is not enabled.
void link(Parser& parser, Drafts drafts);

/// Checks each node, and what concerns several.
void check_manifest(Parser& parser);

}  // namespace flowstone
