#pragma once

#include <string>
#include <string_view>

#include "materialize/build.h"

// The steps of the built-in `test` materialization, which a project's own materialization may call. testing/ judges
// its result.
namespace flowstone {

/// The test's query, with the test's `limit` applied.
std::string limited_query(Build& build);
/// Makes the test's table or view of failures from the query, and commits.
void save_failures(Build& build, std::string_view type, const std::string& query);

}  // namespace flowstone
