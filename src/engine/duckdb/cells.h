#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/duckdb/library.h"
#include "jinja/value.h"

namespace flowstone::duckdb {

/// Gives the connection's time zone. It is only called for a result that has a TIMESTAMPTZ.
using ZoneSource = std::function<std::string()>;

/// The rows of a result, as the values that DuckDB's Python client would give.
std::vector<jinja::Values> read_rows(Result& result, const ZoneSource& zone);

}  // namespace flowstone::duckdb
