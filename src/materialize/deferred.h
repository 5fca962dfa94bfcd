#pragma once

#include <string>
#include <string_view>

// Under `--defer`, a model is built anew in its own schema. In the other environment its table exists, and the next run
// there must fit the same query to it.
namespace flowstone {

class Build;

/// What would stop that run, in whole sentences; "" if nothing would, or no table is deferred to. `query` gives the
/// node's rows here.
std::string clash_with_deferred(Build& build, std::string_view query);

/// Warns of that, for a node that has just been built.
void warn_of_deferred(Build& build);

}  // namespace flowstone
