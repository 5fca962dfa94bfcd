#include "engine/clickhouse/engine.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "base/interrupt.h"
#include "engine/clickhouse/cluster.h"
#include "engine/clickhouse/connection.h"
#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/embedded.h"
#include "engine/clickhouse/http.h"
#include "jinja/ops.h"

namespace flowstone::clickhouse {
namespace {

/// With these, a write is done when its statement returns, and a mutation may read another table.
Settings synchronous_settings(const Profile& profile) {
  // 2 waits for every replica. 3 waits for the active ones, and only the Shared engine is sure to know it.
  const bool shared = profile.has_shared_databases();
  const std::string replicas = shared ? "3" : "2";
  Settings settings = {{"mutations_sync", replicas},
                       {"lightweight_deletes_sync", replicas},
                       {"alter_sync", replicas},
                       {"async_insert", "0"},
                       {"wait_for_async_insert", "1"},
                       {"insert_distributed_sync", "1"},
                       {"allow_nondeterministic_mutations", "1"}};
  if (shared) settings.emplace_back("select_sequential_consistency", "1");
  if (profile.has_replicated_databases() || (profile.cluster_mode && !shared)) {
    settings.insert(settings.end(),
                    {{"database_replicated_enforce_synchronous_settings", "1"}, {"insert_quorum", "auto"}});
  }
  if (profile.cluster.empty() || shared) return settings;
  // The server's own message for a timeout names no host. A Replicated database has a table of statuses of its own.
  const char* output = profile.has_replicated_databases() ? "throw" : "null_status_on_timeout";
  settings.insert(settings.end(), {{"distributed_ddl_output_mode", output},
                                   {"skip_unavailable_shards", "0"},
                                   // It would keep each row on the shard that read it, whatever the sharding key.
                                   {"parallel_distributed_insert_select", "0"},
                                   // A partition is replaced also on the shards that get no rows for it.
                                   {"allow_replace_partition_from_empty_source", "1"}});
  if (!profile.allow_automatic_deduplication) settings.emplace_back("insert_deduplicate", "0");
  return settings;
}

class ClickHouseEngine final : public Engine {
 public:
  ClickHouseEngine(const Target& target, Events& events)
      : target_(target),
        profile_(read_profile(target)),
        cluster_(profile_.cluster.empty() || profile_.has_shared_databases()
                     ? nullptr
                     : std::make_unique<HouseCluster>(profile_)),
        dialect_(make_dialect({profile_.embedded(), profile_.use_lw_deletes, profile_.database_engine,
                               profile_.lock_timeout, profile_.cluster, cluster_.get()})),
        events_(events) {}

  const Dialect& dialect() const override { return *dialect_; }
  const std::string& database() const override { return database_; }
  const std::string& schema() const override { return profile_.schema; }
  jinja::Value public_settings() const override { return clickhouse::public_settings(target_, profile_); }
  const Cluster* cluster() const override { return cluster_.get(); }

  std::unique_ptr<Connection> connect() override {
    const std::lock_guard lock(mutex_);
    // Remembered, so that each node does not wait for a server that is down all over again.
    if (failure_) throw Error(*failure_);
    try {
      if (!server_.transport) start();
    } catch (Error& error) {
      if (error.kind != ErrorKind::kInterrupted) error.place = {target_.place.path, target_.place.line};
      failure_ = error;
      throw;
    }
    return clickhouse::connect(server_);
  }

 private:
  void start() {
    check_connectable(profile_);
    server_.transport = profile_.embedded() ? open_embedded(profile_, events_) : open_http(profile_, events_);
    server_.schema = profile_.schema;
    server_.settings = profile_.custom_settings;
    probe();
    if (!profile_.cluster.empty()) check_cluster(*clickhouse::connect(server_, interrupted), profile_);
    if (cluster_) join_cluster();
    if (server_.schema_exists) return;
    const std::string engine = profile_.database_engine.empty() ? "" : " engine = " + profile_.database_engine;
    clickhouse::connect(server_, interrupted)
        ->run(fmt::format("create database if not exists {}{}{}", quote(profile_.schema),
                          cluster_ ? cluster_->clause() : "", engine));
  }

  void join_cluster() {
    server_.cluster = cluster_.get();
    server_.transport_to = [this](const std::string& address) -> Transport& {
      const std::lock_guard lock(hosts_mutex_);
      Direct& direct = directs_[address];
      if (!direct.transport) {
        direct.profile = at_address(profile_, address);
        direct.transport = open_http(direct.profile, events_, "host");
      }
      return *direct.transport;
    };
    server_.note_entry = [this](const std::string& identity) {
      const std::lock_guard lock(hosts_mutex_);
      if (!entries_.insert(identity).second || entries_.size() != 2) return;
      events_.emit({"AdapterEventWarning", Level::kWarn,
                    fmt::format("{} leads to several hosts. A table that is neither distributed nor replicated has its "
                                "rows on only one of them, and reads as empty on the others.",
                                profile_.address())});
    };
  }

  /// Adds the settings that this server has and this user may change.
  void probe() {
    Settings wanted = synchronous_settings(profile_);
    for (auto& setting : server_.transport->preferred_settings()) wanted.push_back(std::move(setting));
    Strings names;
    for (const auto& setting : wanted) names.push_back(literal(setting.first));
    const auto rows =
        clickhouse::connect(server_, interrupted)
            ->lookup(fmt::format("select timezone(), (select count() from system.databases where name = {}), "
                                 "groupArray(name) from system.settings where name in ({}) and not readonly",
                                 literal(profile_.schema), join(names, ", ")));
    if (rows.size() != 1 || rows[0].size() != 3 || !rows[0][2].is_list()) {
      throw Error(ErrorKind::kDatabase, fmt::format("{} does not answer as ClickHouse does.", profile_.address()))
          .hint("Check `host`, `port` and `custom_settings` in the profile.");
    }
    server_.zone = jinja::to_string(rows[0][0]);
    server_.schema_exists = rows[0][1].truthy();
    const auto is_left_alone = [&](const auto& setting) {
      const auto names_it = [&](const jinja::Value& name) { return jinja::to_string(name) == setting.first; };
      const auto sets_it = [&](const auto& custom) { return custom.first == setting.first; };
      return std::ranges::none_of(rows[0][2].as_list(), names_it) ||
             std::ranges::any_of(profile_.custom_settings, sets_it);
    };
    std::erase_if(wanted, is_left_alone);
    server_.settings.insert(server_.settings.begin(), wanted.begin(), wanted.end());
  }

  /// The way to one host of the cluster.
  struct Direct {
    Profile profile;
    std::unique_ptr<Transport> transport;
  };

  Target target_;
  Profile profile_;
  std::unique_ptr<HouseCluster> cluster_;
  std::mutex hosts_mutex_;  ///< Guards the next two.
  std::map<std::string, Direct> directs_;
  std::set<std::string> entries_;
  std::string database_;  ///< "": there is no level above schemas.
  std::unique_ptr<Dialect> dialect_;
  Events& events_;
  std::mutex mutex_;
  Server server_;
  std::optional<Error> failure_;
};

}  // namespace

std::unique_ptr<Engine> make_engine(const Target& target, Events& events) {
  return std::make_unique<ClickHouseEngine>(target, events);
}

}  // namespace flowstone::clickhouse
