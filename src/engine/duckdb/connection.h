#pragma once

#include <memory>

#include "engine/connection.h"
#include "engine/duckdb/library.h"
#include "engine/duckdb/write_log.h"

namespace flowstone::duckdb {

/// Once `set_up` has run on the connection, its statements go into the log.
std::unique_ptr<Connection> connect(Handle database, WriteLog& log, const std::function<void(Connection&)>& set_up);

/// Whether a statement failed because the format of the database's file cannot hold what it makes.
bool needs_newer_format(const Error& error);

}  // namespace flowstone::duckdb
