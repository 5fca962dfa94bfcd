#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "materialize/build.h"
#include "materialize/schema_change.h"

// Keeping the project's materialized views right while the tables that they read are built. A view sees only inserts,
// so it misses the rows of an exchange, and counts twice those that are deleted and inserted again.
namespace flowstone {

/// Runs `build`, which materializes the node, and then refills the targets that its table has left behind. In a project
/// with no materialized view it sends no statement of its own.
void keep_views_right(Session& session, Node& node, const std::function<void()>& build);

/// The same around a repair of an incremental model's table, which fires no view.
void keep_views_right_in_repair(Session& session, Node& node, const std::function<void()>& repair);

/// Call it before an incremental model's table is changed for a staged batch. `config` is what Dialect::apply gets.
/// It widens the targets that must hold a wider column, and throws if a view would count rows twice for good. Returns
/// the strategy to apply: this one, or "append" where that has the same effect and fires the views.
std::string prepare_views(Build& build, const Relation& batch, const Fit& fit, std::string_view strategy,
                          const Value& config);

}  // namespace flowstone
