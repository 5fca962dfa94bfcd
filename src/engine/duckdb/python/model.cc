#include "engine/duckdb/python/model.h"

#include "base/files.h"
#include "base/hash.h"
#include "engine/duckdb/dialect.h"
#include "engine/duckdb/profile.h"
#include "engine/duckdb/python/plugins.h"
#include "engine/duckdb/python/process.h"
#include "engine/locked_database.h"
#include "jinja/ops.h"

// Statements go as lookups here, since none changes a table, and the log of writes would take each for anything.
namespace flowstone::duckdb {
namespace {

using jinja::Value;

class AttachedResult final : public PythonRows {
 public:
  AttachedResult(std::unique_ptr<Connection> connection, const std::string& path)
      : connection_(std::move(connection)), name_("_flowstone_python_" + md5(path).substr(0, 8)) {
    connection_->lookup(fmt::format("attach {} as {} (read_only)", literal(path), name_));
    query = fmt::format("select * from {}.main.result", name_);
  }
  AttachedResult(const AttachedResult&) = delete;
  AttachedResult& operator=(const AttachedResult&) = delete;
  ~AttachedResult() override {
    try {
      connection_->lookup("detach " + name_);
    } catch (const Error&) {
      connection_.reset();  // It stays until the command ends.
    }
  }

 private:
  std::unique_ptr<Connection> connection_;
  std::string name_;
};

Value sql_of(const std::vector<SetupStep>& steps) {
  Value list = Value::list();
  for (const SetupStep& step : steps)
    list.as_list().push_back(Value::dict({{"origin", step.origin}, {"sql", step.sql}, {"unless", step.unless}}));
  return list;
}

/// No other process can reach a database in memory.
void copy_to_file(Connection& own, const std::string& name, const std::string& path) {
  own.lookup(fmt::format("attach {} as _flowstone_copy", literal(path)));
  try {
    own.lookup(fmt::format("copy from database {} to _flowstone_copy", quote(name)));
  } catch (const Error&) {
    own.lookup("detach _flowstone_copy");
    throw;
  }
  own.lookup("detach _flowstone_copy");
}

void take_back(const PythonHost& host, double timeout) {
  try {
    open_when_free(host.events, timeout, [&] { return host.loan.take_back(); });
  } catch (const Error& error) {
    host.log.forbid(error);
    throw;
  }
}

}  // namespace

std::unique_ptr<PythonRows> attach_result(std::unique_ptr<Connection> connection, const std::string& path) {
  return std::make_unique<AttachedResult>(std::move(connection), path);
}

std::unique_ptr<PythonRows> run_python_model(const PythonHost& host, Executor& db, const Value& job) {
  const Profile profile = read_profile(host.target, Access::kReadOnly);
  std::unique_ptr<PythonProcess> process = std::move(host.idle);
  if (!process || !process->is_running()) {
    process = std::make_unique<PythonProcess>(host.events);
    process->ask(plugin_request(host.target));
  }
  PythonProcess& python = *process;
  std::unique_ptr<Connection> own = host.engine.connect();
  const Value request = jinja::to_dict(job);
  const auto set = [&](std::string_view key, const Value& value) { request.as_dict().set(key, value); };
  const bool is_uncommitted = job["query"].is_string();
  if (is_uncommitted) {
    set("own_rows", python.scratch_path("this.parquet"));
    db.lookup(fmt::format("copy ({}) to {}", job["query"].as_string(), literal(python.scratch_path("this.parquet"))));
  }

  const Value copies = Value::dict();
  const Value files = Value::dict();
  Strings writable;
  for (const jinja::Values& row :
       own->lookup("select database_name, path, readonly from system.main.duckdb_databases() where not internal and "
                   "type = 'duckdb'")) {
    const std::string name = jinja::to_string(row[0]);
    if (!row[1].truthy() || jinja::to_string(row[1]).starts_with(":memory:")) {
      const std::string path = python.scratch_path(fmt::format("copy_{}.duckdb", copies.as_dict().size()));
      copy_to_file(*own, name, path);
      copies.as_dict().set(name, path);
      continue;
    }
    files.as_dict().set(name, row[1]);
    if (row[2].truthy() || !is_file(jinja::to_string(row[1]))) continue;
    writable.push_back(jinja::to_string(row[1]));
    // Otherwise Python's own DuckDB, which may be older, has to replay the write-ahead log.
    if (!is_uncommitted) own->lookup("checkpoint " + quote(name));
  }
  const Value options = Value::dict();
  for (const auto& [name, value] : profile.options) {
    if (name != "access_mode") options.as_dict().set(name, value);
  }
  set("op", "model");
  set("copies", copies);
  set("files", files);
  set("options", options);
  set("database", own->lookup("select current_database()").at(0).at(0));
  set("database_setup", sql_of(profile.database_setup));
  set("connection_setup", sql_of(profile.connection_setup));
  set("result", python.scratch_path("_flowstone_result.duckdb"));

  bool has_let_go = false;
  try {
    for (const std::string& path : writable) host.loan.lend(path);
    has_let_go = python.ask(request)["has_let_go"].truthy();
  } catch (const Error&) {
    python.end();
    take_back(host, profile.lock_timeout);
    throw;
  }
  if (!has_let_go) python.end();
  take_back(host, profile.lock_timeout);
  std::unique_ptr<PythonRows> rows = attach_result(std::move(own), jinja::to_string(request["result"]));
  python.clear_scratch();
  host.idle = std::move(process);
  return rows;
}

}  // namespace flowstone::duckdb
