#pragma once

#include <memory>

#include "engine/connection.h"
#include "engine/duckdb/library.h"

namespace flowstone::duckdb {

std::unique_ptr<Connection> connect(Handle database);

}  // namespace flowstone::duckdb
