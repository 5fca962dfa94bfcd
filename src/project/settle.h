#pragma once

#include "project/parser.h"

namespace flowstone {

/// Gives a node that has code the config and names that it sees of itself while it is parsed.
void prepare(Worker& worker, Draft& draft);
/// Gives any node its final config, with `unrendered_config` and the fields that repeat parts of it.
ResolvedConfig configure(Worker& worker, Draft& draft);
/// Finishes a node that has code: configures it, names its relation, and finds the nodes that its hooks refer to.
void settle(Worker& worker, Draft& draft);
/// Sets the node's database, schema and alias through the `generate_*_name` macros.
void name_relation(Worker& worker, Draft& draft, const ResolvedConfig& config);

}  // namespace flowstone
