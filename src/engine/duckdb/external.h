#pragma once

#include <string>

#include "manifest/node.h"

namespace flowstone::duckdb {

/// A source's `external_location`, with its placeholders filled in, as SQL for a `from`; "" if it has none.
std::string external_location(const Node& source);

}  // namespace flowstone::duckdb
