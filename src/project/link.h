#pragma once

#include "project/parser.h"

namespace flowstone {

/// Moves the drafts into the manifest, and turns their needs into dependencies. As in dbt, a test of a missing or
/// disabled node stays among the nodes, but is not enabled.
void link(Parser& parser, Drafts drafts);

/// Checks each node of the linked manifest, and the rules that involve several nodes.
void check_manifest(Parser& parser);

}  // namespace flowstone
