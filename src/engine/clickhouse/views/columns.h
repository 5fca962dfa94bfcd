#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/clickhouse/views/change.h"
#include "engine/clickhouse/views/server.h"

namespace flowstone::clickhouse::views {

/// Gives the node's table the columns that the node's query has, or its contract, as far as the policy in the config
/// `setting` allows, and throws where it does not. `meanwhile` runs when columns have been added and none yet dropped.
void conform_table(Server& server, std::string_view setting, const std::function<void()>& meanwhile);

/// Whether a column of the first type holds every value of the second.
bool holds_type(Server& server, const std::string& held, const std::string& given);
/// The table's column with a type that holds its values and all of the given type; nothing if there is none.
std::optional<Column> wider_column(Server& server, const Relation& table, const Column& old, const std::string& given);
/// False if the type can be changed only by making another table, as for a key.
bool retype_in_place(Server& server, const Relation& table, const Column& column);

/// Throws if the view gives a column that the target lacks, which ClickHouse would drop without a word.
void check_columns(Server& server, const View& view, const TableName& target, std::string_view hint);

}  // namespace flowstone::clickhouse::views
