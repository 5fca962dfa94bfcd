#pragma once

#include <functional>
#include <memory>

#include "engine/duckdb/python/file_loan.h"
#include "engine/duckdb/python/process.h"
#include "engine/duckdb/write_log.h"
#include "engine/engine.h"

namespace flowstone::duckdb {

/// Attaches a database that Python has written, and reads its one table. The file may then be deleted.
std::unique_ptr<PythonRows> attach_result(std::unique_ptr<Connection> connection, const std::string& path);

/// What running a Python model takes of the engine.
struct PythonHost {
  Engine& engine;
  const Target& target;
  Events& events;
  WriteLog& log;
  FileLoan& loan;
  /// The process of the last model, if it ended well. The next one runs in it, since imports take seconds.
  std::unique_ptr<PythonProcess>& idle;
};

/// As Engine::run_python().
std::unique_ptr<PythonRows> run_python_model(const PythonHost& host, Executor& db, const jinja::Value& job);

}  // namespace flowstone::duckdb
