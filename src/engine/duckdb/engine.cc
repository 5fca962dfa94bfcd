#include "engine/duckdb/engine.h"

#include <mutex>

#include "base/error.h"
#include "base/threads.h"
#include "engine/duckdb/connection.h"
#include "engine/duckdb/dialect.h"
#include "engine/duckdb/external.h"
#include "engine/duckdb/external_model.h"
#include "engine/duckdb/profile.h"
#include "engine/duckdb/row_hash.h"
#include "engine/duckdb/table_function.h"
#include "engine/duckdb/watcher.h"
#include "engine/duckdb/writer.h"
#include "engine/locked_database.h"

namespace flowstone::duckdb {
namespace {

using OpenFile = Owned<&Api::close>;

OpenFile open_file(const Profile& profile) {
  Handle config = nullptr;
  if (api().create_config(&config) != 0) throw Error(ErrorKind::kDatabase, "DuckDB cannot start.");
  const Owned<&Api::destroy_config> guard(config);
  for (const auto& [name, value] : profile.options) {
    if (api().set_config(config, name.c_str(), value.c_str()) != 0) {
      throw Error(ErrorKind::kDatabase, fmt::format("DuckDB refused the value of `{}` in `config_options`.", name));
    }
  }
  Handle database = nullptr;
  char* message = nullptr;
  if (api().open_ext(profile.path.c_str(), &database, config, &message) != 0) {
    throw Error(ErrorKind::kDatabase, take_text(message));
  }
  return OpenFile(database);
}

void run_steps(Connection& connection, const std::vector<SetupStep>& steps) {
  for (const SetupStep& step : steps) {
    try {
      if (step.unless.empty() || connection.lookup(step.unless).empty()) connection.run(step.sql);
    } catch (const Error& error) {
      throw Error(error.kind, fmt::format("Cannot apply {}: {}", step.origin, error.cause));
    }
  }
}

bool is_locked(const Error& error) { return contains(error.cause, "Could not set lock on file"); }

class DuckEngine final : public Engine {
 public:
  DuckEngine(const Target& target, Events& events)
      : target_(target), profile_(read_profile(target)), dialect_(make_dialect()), events_(events) {}

  const Dialect& dialect() const override { return *dialect_; }
  const std::string& database() const override { return profile_.database; }
  const std::string& schema() const override { return profile_.schema; }
  jinja::Value public_settings() const override { return duckdb::public_settings(target_, profile_); }

  void expect_use() override {
    loader_.emplace([] {
      try {
        api();
      } catch (const Error&) {
        return;  // connect() tries again, and reports it.
      }
    });
  }

  void forbid_writes() override { profile_ = read_profile(target_, /*only_reads=*/true); }
  void check_source(const Node& source) const override { refuse_plugin(source); }
  std::unique_ptr<Writer> writer(NodeBuild& build) override { return make_writer(build, profile_); }
  Watcher& watcher() override { return *watcher_; }
  std::vector<Materialization> materializations() const override {
    return {{"external", build_external, external_settings}, {"table_function", build_table_function, nullptr, false}};
  }

  std::unique_ptr<Connection> connect() override {
    const std::lock_guard lock(mutex_);
    // Remembered, so that each node does not wait for a locked file all over again.
    if (failure_) throw Error(*failure_);
    try {
      if (!database_) open_when_free(events_, profile_.lock_timeout, [this] { return try_open(); });
      return duckdb::connect(database_.get(), log_,
                             [&](Connection& own) { run_steps(own, profile_.connection_setup); });
    } catch (Error& error) {
      if (error.kind == ErrorKind::kDatabase && !is_locked(error))
        error.place = {target_.place.path, target_.place.line};
      failure_ = error;
      throw;
    }
  }

 private:
  /// Attached files can be locked too. All is closed between tries, so two runs never hold a file each and wait.
  std::optional<std::string> try_open() {
    try {
      OpenFile database = open_file(profile_);
      register_row_hash(database.get());
      duckdb::connect(database.get(), log_, [&](Connection& own) { run_steps(own, profile_.database_setup); });
      database_ = std::move(database);
      return std::nullopt;
    } catch (const Error& error) {
      if (!is_locked(error)) throw;
      return error.cause;
    }
  }

  Target target_;
  Profile profile_;
  std::unique_ptr<Dialect> dialect_;
  Events& events_;
  std::mutex mutex_;
  WriteLog log_;
  std::unique_ptr<Watcher> watcher_ = make_watcher(profile_, log_);  ///< It must outlive the database.
  OpenFile database_;
  std::optional<Error> failure_;
  std::optional<Thread> loader_;
};

}  // namespace

std::unique_ptr<Engine> make_engine(const Target& target, Events& events) {
  if (target.settings["disable_transactions"].truthy()) {
    events.emit({"AdapterEventInfo", Level::kInfo,
                 "`disable_transactions` has no effect: without transactions, a failed run could lose rows."});
  }
  return std::make_unique<DuckEngine>(target, events);
}

}  // namespace flowstone::duckdb
