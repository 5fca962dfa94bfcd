#pragma once

#include <optional>

#include "materialize/build.h"

// Materialized views that inserts fire or a schedule refreshes, and the tables that they write to.
// docs/materialized-views.md has the rules.
namespace flowstone {

Response build_materialized_view(Build& build);

/// The main part of a `table` model that views write to. Nothing if none does: then it is a table like any other.
std::optional<Response> build_view_target(Build& build);

/// Before a `view` model takes a name: drops the views of the model that had it, which would otherwise fail every
/// insert into their sources.
void drop_feeding_views(Build& build);

/// After a table or view has been made anew.
void note_replaced(Build& build);

}  // namespace flowstone
