#pragma once

#include <string_view>

#include "materialize/materialized_view/change.h"
#include "materialize/materialized_view/site.h"

namespace flowstone::views {

/// Gives the node's table the columns that the node's query has, or its contract, as far as the policy in the config
/// `setting` allows, and throws where it does not. `meanwhile` runs when columns have been added and none yet dropped.
void conform_table(Site& site, std::string_view setting, const std::function<void()>& meanwhile);

/// Throws if the view gives a column that the target lacks, which ClickHouse would drop without a word.
void check_columns(Site& site, const View& view, const TableName& target, std::string_view hint);

}  // namespace flowstone::views
