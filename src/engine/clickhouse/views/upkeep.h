#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "engine/writer.h"

// Keeping the project's materialized views right while the tables that they read are built. A view sees only inserts,
// so it misses the rows of an exchange, and counts twice those that are deleted and inserted again.
namespace flowstone::clickhouse::views {

/// Writer::upkeep. It refills the targets that the node's table leaves behind. Null in a project with no such views.
std::unique_ptr<Upkeep> make_upkeep(NodeBuild& build, Writer& writer);

/// Call it before a table or a plain view is replaced, so that the views which join it go on working. `draft` gives the
/// replacement, and is called only if there are such views.
void prepare_replacement(NodeBuild& build, const Relation& table, const std::function<Relation()>& draft);

/// Call it before an incremental model's table is changed for a staged batch. `window` is as in Write.
/// It widens the targets that must hold a wider column, and throws if a view would count rows twice for good. Returns
/// the strategy to apply: this one, or kAppend where that has the same effect and fires the views.
Strategy prepare_views(NodeBuild& build, const Relation& batch, const Fit& fit, Strategy strategy,
                       std::string_view window);

}  // namespace flowstone::clickhouse::views
