#pragma once

#include <string_view>

#include "context/table.h"
#include "engine/connection.h"
#include "jinja/object.h"
#include "manifest/events.h"

// What statements give to templates.
namespace flowstone {

/// The rows as a table, with the cells that dbt would have: Decimals for floats, JSON text for lists and structs.
jinja::Value result_table(QueryResult result, Events& events);

/// An adapter's response. What is unknown is None.
jinja::Value response_value(const jinja::Value& message, const jinja::Value& code, const jinja::Value& rows_affected);

/// `store_result`, `store_raw_result` or `load_result`; else null.
jinja::Method find_result_function(std::string_view name);

}  // namespace flowstone
