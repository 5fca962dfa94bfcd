#pragma once

#include "project/parser.h"

namespace flowstone {

/// Gives a node that has code the config and names that it sees of itself while it is parsed.
void prepare(Worker& worker, Draft& draft);
/// Gives any node its final config, with `unrendered_config` and the fields that repeat parts of it.
ResolvedConfig configure(Worker& worker, Draft& draft);
/// Configures a node that has code, names its relation, and finds what its hooks ask for.
void settle(Worker& worker, Draft& draft);
/// Sets the node's database, schema and alias through the `generate_*_name` macros.
void name_relation(Worker& worker, Draft& draft, const ResolvedConfig& config);

}  // namespace flowstone
