#include "engine/duckdb/engine.h"

#include <algorithm>
#include <mutex>

#include "base/error.h"
#include "base/threads.h"
#include "engine/duckdb/connection.h"
#include "engine/duckdb/dialect.h"
#include "engine/duckdb/external.h"
#include "engine/duckdb/external_model.h"
#include "engine/duckdb/profile.h"
#include "engine/duckdb/python/model.h"
#include "engine/duckdb/python/plugins.h"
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
  for (const auto& [name, value] : profile.defaults) api().set_config(config, name.c_str(), value.c_str());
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

bool wants_to_write(const Error& error) { return contains(error.cause, "which is attached in read-only mode"); }

void run_steps(Connection& connection, const std::vector<SetupStep>& steps) {
  for (const SetupStep& step : steps) {
    try {
      if (step.unless.empty() || connection.lookup(step.unless).empty()) connection.run(step.sql);
    } catch (const Error& error) {
      if (step.may_be_withheld && wants_to_write(error)) continue;
      throw Error(error.kind, fmt::format("Cannot apply {}: {}", step.origin, error.cause));
    }
  }
}

bool is_locked(const Error& error) { return contains(error.cause, "Could not set lock on file"); }

/// Gives what is known of the process that holds a file which `open` needs.
std::optional<std::string> unless_locked(const std::function<void()>& open) {
  try {
    open();
    return std::nullopt;
  } catch (const Error& error) {
    if (!is_locked(error)) throw;
    return error.cause;
  }
}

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

  void forbid_writes() override { profile_ = read_profile(target_, Access::kReadOnly); }
  void expect_only_reads() override {
    // A plugin's statements may write as the database is opened.
    if (!plugins_.has_own()) profile_ = read_profile(target_, Access::kReadFirst);
  }

  bool wants_reopening(const Error& error) const override {
    return std::ranges::any_of(profile_.files, [&](const LocalFile& file) { return would_help(file, error); });
  }

  void reopen(const Error& error) override {
    const std::unique_ptr<Connection> own = connect();
    own->lookup("attach ':memory:' as _flowstone_aside; use _flowstone_aside");
    for (const LocalFile& file : profile_.files) {
      const bool upgrades = needs_newer_format(error);
      if (!would_help(file, error) || !reopened_.emplace(file.name, upgrades).second) continue;
      own->lookup("detach " + quote(file.name));
      const std::string attach = file.attach_sql(upgrades ? Strings{"storage_version 'latest'"} : Strings());
      try {
        open_when_free(events_, profile_.lock_timeout, [&] { return unless_locked([&] { own->lookup(attach); }); });
      } catch (const Error& failure) {
        const std::lock_guard lock(mutex_);
        failure_ = failure;
        throw;
      }
    }
    own->lookup(fmt::format("use {}; detach _flowstone_aside", quote(profile_.database)));
  }

  bool load_source(const Node& source, const Relation& table) override { return plugins_.load(*this, source, table); }
  bool runs_python() const override { return true; }
  std::unique_ptr<PythonRows> run_python(Executor& db, const jinja::Value& job) override {
    return run_python_model({*this, target_, events_, log_, loan_, idle_python_}, db, job);
  }
  Plugins& plugins() { return plugins_; }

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
      if (!database_) {
        plugins_.configure(profile_);
        open_when_free(events_, profile_.lock_timeout, [this] { return unless_locked([this] { open(); }); });
      }
      return connections_.open(database_.get(), [&](Connection& own) { run_steps(own, profile_.connection_setup); });
    } catch (Error& error) {
      if (error.kind == ErrorKind::kDatabase && !is_locked(error))
        error.place = {target_.place.path, target_.place.line};
      failure_ = error;
      throw;
    }
  }

 private:
  /// Attached files can be locked too. All is closed between tries, so two runs never hold a file each and wait.
  void open() {
    OpenFile database = open_file(profile_);
    register_row_hash(database.get());
    plugins_.register_in(database.get());
    Connections(log_).open(database.get(), [&](Connection& own) { run_steps(own, profile_.database_setup); });
    database_ = std::move(database);
  }

  /// A file that was there before stays in its format unless the profile asks, since its readers may need that.
  bool would_help(const LocalFile& file, const Error& error) const {
    const bool is_named = contains(error.cause, fmt::format("database \"{}\"", file.name));
    // Work that writes to one file may write to all, and is repeated only once.
    if (wants_to_write(error)) return file.is_shared;
    return needs_newer_format(error) &&
           (is_named || (!contains(error.cause, "database \"") && file.name == profile_.database)) &&
           (profile_.storage_version.empty() ? file.is_new : profile_.storage_version == "latest");
  }

  Target target_;
  Profile profile_;
  std::unique_ptr<Dialect> dialect_;
  Events& events_;
  std::mutex mutex_;
  WriteLog log_;
  std::unique_ptr<Watcher> watcher_ = make_watcher(profile_, log_);  ///< It must outlive the database.
  FileLoan loan_;                                                    ///< So must this, and the next.
  Plugins plugins_{target_, events_};
  OpenFile database_;
  Connections connections_{log_};
  std::unique_ptr<PythonProcess> idle_python_;       ///< Python models run one at a time.
  std::set<std::pair<std::string, bool>> reopened_;  ///< The files, and whether it was for a newer format.
  std::optional<Error> failure_;
  std::optional<Thread> loader_;
};

}  // namespace

Plugins& plugins_of(Engine& engine) { return dynamic_cast<DuckEngine&>(engine).plugins(); }

std::unique_ptr<Engine> make_engine(const Target& target, Events& events) {
  if (target.settings["disable_transactions"].truthy()) {
    events.emit({"AdapterEventInfo", Level::kInfo,
                 "`disable_transactions` has no effect: without transactions, a failed run could lose rows."});
  }
  return std::make_unique<DuckEngine>(target, events);
}

}  // namespace flowstone::duckdb
