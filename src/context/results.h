#pragma once

#include <string_view>

#include "context/table.h"
#include "engine/connection.h"
#include "jinja/object.h"
#include "manifest/events.h"

// The results of statements, as templates see them.
namespace flowstone {

class Context;

/// The rows as a table, with the cells that dbt would have: Decimals for floats, JSON text for lists and structs.
jinja::Value result_table(QueryResult result, Events& events);

/// A seed's rows as a table for templates. `sql_types` are the types that its columns are to have in the database.
jinja::Value result_table(QueryResult result, Strings sql_types, Events& events);

/// Keeps a result for `load_result(name)`. `table` may be None.
void store_result(Context& context, const jinja::Value& name, const jinja::Value& response, jinja::Value table);

/// An adapter's response. What is unknown is None.
jinja::Value response_value(const jinja::Value& message, const jinja::Value& code, const jinja::Value& rows_affected,
                            std::string_view query_id = "");

/// The function `store_result`, `store_raw_result` or `load_result` with this name; null for any other name.
jinja::Method find_result_function(std::string_view name);

}  // namespace flowstone
