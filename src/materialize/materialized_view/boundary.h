#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "materialize/materialized_view/change.h"
#include "materialize/materialized_view/server.h"

// Cutting a feed's source by its boundary column. Times are in seconds since 1970.
namespace flowstone::views {

/// Throws unless the source keeps its rows, and the column holds times that have passed.
void check_boundary(Server& server, const Feed& feed);

/// The query, over the source's rows whose time compares so with `time`.
std::string beyond(Server& server, const Feed& feed, std::string_view query, std::string_view comparison,
                   std::int64_t time);

/// The feed's query over the rows from one time up to another, and how many of those the source has.
std::string between(Server& server, const Feed& feed, std::int64_t from, std::int64_t until);
std::int64_t count_between(Server& server, const Feed& feed, std::int64_t from, std::int64_t until);

}  // namespace flowstone::views
