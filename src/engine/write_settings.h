#pragma once

#include <string_view>

#include "jinja/value.h"

namespace flowstone {

/// The settings for a statement of ours that moves a ClickHouse model's rows: its `query_settings`, and over those the
/// ones in its query's own `settings` clause. Settings that choose or cut the rows of a result are left out, since they
/// have been applied to the query once, and would drop rows here.
jinja::Value write_settings(std::string_view query, const jinja::Value& query_settings);

}  // namespace flowstone
