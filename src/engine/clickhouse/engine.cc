#include "engine/clickhouse/engine.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "base/interrupt.h"
#include "engine/clickhouse/claim.h"
#include "engine/clickhouse/cluster.h"
#include "engine/clickhouse/connection.h"
#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/dictionary.h"
#include "engine/clickhouse/embedded.h"
#include "engine/clickhouse/features.h"
#include "engine/clickhouse/http.h"
#include "engine/clickhouse/native_port.h"
#include "engine/clickhouse/pin_table.h"
#include "engine/clickhouse/recovery.h"
#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/sharded.h"
#include "engine/clickhouse/tables.h"
#include "engine/clickhouse/views/materialized_view.h"
#include "engine/clickhouse/watcher.h"
#include "engine/clickhouse/writer.h"
#include "jinja/ops.h"

namespace flowstone::clickhouse {
namespace {

class ClickHouseEngine final : public Engine {
 public:
  ClickHouseEngine(const Target& target, Events& events)
      : target_(target),
        written_(read_profile(target)),
        profile_(written_),
        cluster_(profile_.cluster.empty() || profile_.has_shared_databases()
                     ? nullptr
                     : std::make_unique<HouseCluster>(profile_)),
        options_{profile_.embedded(),   profile_.use_lw_deletes, profile_.database_engine,
                 profile_.lock_timeout, profile_.cluster,        cluster_.get()},
        dialect_(make_dialect(options_)),
        events_(events) {}

  const Dialect& dialect() const override { return *dialect_; }
  const std::string& database() const override { return database_; }
  const std::string& schema() const override { return written_.schema; }
  jinja::Value public_settings() const override { return clickhouse::public_settings(target_, written_); }
  const Cluster* cluster() const override { return cluster_.get(); }

  const HouseCluster* replicas_of(const std::string& schema) override {
    const std::lock_guard lock(replicas_mutex_);
    // A database that this run has created has the profile's engine.
    if (cluster_ || !(profile_.has_replicated_databases() || std::ranges::count(replicated_, schema) > 0))
      return nullptr;
    Replicas& known = replicas_[schema];
    if (known.profile.cluster.empty()) {
      known.profile = profile_;
      known.profile.database_engine = "Replicated";
      known.profile.schema = schema;
      known.profile.cluster = schema;
      try {
        known.cluster = find_replicas(known.profile);
      } catch (const Error&) {
        replicas_.erase(schema);
        throw;
      }
    }
    return known.cluster.get();
  }

  std::unique_ptr<Writer> writer(NodeBuild& build) override { return make_writer(build); }
  Watcher& watcher() override { return *watcher_; }
  std::vector<Materialization> materializations() const override {
    return {{"materialized_view", views::build_materialized_view},
            {"dictionary", build_dictionary, nullptr, false},
            {"distributed_table", build_distributed_table},
            {"distributed_incremental", build_distributed_incremental}};
  }

  std::unique_ptr<Claim> claim(const Relation& relation, const std::string& holder) override {
    // Embedded, the lock on the folder keeps other runs out.
    if (profile_.embedded()) return nullptr;
    DialectOptions options = options_;
    if (const HouseCluster* replicas = replicas_of(relation.schema)) {
      options.cluster = replicas;
      options.cluster_name = replicas->name();
    }
    return take_claim(*this, events_, relation, holder, options);
  }

  void clear_up(const Relation& relation, const Reach& reach) override {
    // The connection that failed may be cancelled, or still busy.
    const std::unique_ptr<Connection> spare = connect();
    spare->shield(true);
    spare->set_reach(reach);
    recover(*spare, relation, Unfinished::kKeep);
  }

  std::unique_ptr<Connection> connect() override {
    const std::lock_guard lock(mutex_);
    // Remembered, so that each node does not wait for a server that is down all over again.
    if (failure_) throw Error(*failure_);
    try {
      if (!server_.transport) start();
    } catch (Error& error) {
      point_at_profile(error);
      failure_ = error;
      throw;
    }
    return clickhouse::connect(server_);
  }

 private:
  void start() {
    check_connectable(profile_);
    const bool is_native = profile_.native && !profile_.embedded();
    if (is_native) go_over_http();
    server_.transport = profile_.embedded() ? open_embedded(profile_, events_) : open_http(profile_, events_);
    server_.schema = profile_.schema;
    server_.settings = profile_.custom_settings;
    server_.transport_to = [this](const std::string& address) -> Transport& { return transport_to(address); };
    probe();
    if (is_native) check_same_server(*clickhouse::connect(server_, interrupted), written_, profile_);
    if (!profile_.cluster.empty()) check_cluster(*clickhouse::connect(server_, interrupted), profile_);
    if (cluster_) join_cluster();
    server_.make_schema = [this] { std::call_once(schema_made_, [this] { make_schema(); }); };
  }

  void go_over_http() {
    const Profile http = over_http(profile_);
    profile_.port = http.port;
    profile_.cluster_hosts = http.cluster_hosts;
    events_.emit({"AdapterEventInfo", Level::kInfo,
                  fmt::format("The profile asks for ClickHouse's native protocol. Flowstone uses {} instead, at {}.",
                              profile_.secure ? "HTTPS" : "HTTP", profile_.address())});
  }

  Transport& transport_to(const std::string& address) {
    const std::lock_guard lock(hosts_mutex_);
    Direct& direct = directs_[address];
    if (!direct.transport) {
      direct.profile = at_address(profile_, address);
      direct.transport = open_http(direct.profile, events_, "host");
    }
    return *direct.transport;
  }

  /// Null if the database has one replica, or the user may not reach the others.
  std::unique_ptr<HouseCluster> find_replicas(const Profile& profile) {
    auto cluster = std::make_unique<HouseCluster>(profile);
    const std::unique_ptr<Connection> db = connect();
    try {
      if (cluster->hosts(*db).size() < 2) return nullptr;
      db->lookup("select * from " + cluster->everywhere("select 1"));
      if (is_granted_everywhere(*db, "cluster")) return cluster;
    } catch (const Error& error) {
      if (!has_code(error, kAccessDenied)) throw;
    }
    events_.emit({"AdapterEventWarning", Level::kWarn,
                  fmt::format("{} is a Replicated database, and this run cannot see the runs on its other replicas. "
                              "That takes the grants REMOTE, CLUSTER, and SELECT on system.clusters.",
                              profile.schema)});
    return nullptr;
  }

  void make_schema() {
    if (server_.schema_exists) return;
    const std::string engine = profile_.database_engine.empty() ? "" : " engine = " + profile_.database_engine;
    try {
      clickhouse::connect(server_, interrupted)
          ->run(fmt::format("create database if not exists {}{}{}", quote(profile_.schema),
                            cluster_ ? cluster_->clause() : "", engine));
    } catch (Error& error) {
      point_at_profile(error);
      throw;
    }
  }

  void point_at_profile(Error& error) const {
    if (error.kind != ErrorKind::kInterrupted) error.place = {target_.place.path, target_.place.line};
  }

  void join_cluster() {
    server_.cluster = cluster_.get();
    server_.note_entry = [this](const std::string& identity) {
      const std::lock_guard lock(hosts_mutex_);
      if (!entries_.insert(identity).second || entries_.size() != 2) return;
      events_.emit({"AdapterEventWarning", Level::kWarn,
                    fmt::format("{} leads to several hosts. A table that is neither distributed nor replicated has its "
                                "rows on only one of them, and reads as empty on the others.",
                                profile_.address())});
    };
  }

  /// Learns the time zone, whether the schema exists, the features, and the settings that this user has and may change.
  void probe() {
    Settings wanted = default_settings(profile_);
    for (auto& setting : server_.transport->preferred_settings()) wanted.push_back(std::move(setting));
    Settings asked = feature_settings();
    asked.insert(asked.end(), wanted.begin(), wanted.end());
    // `system.zookeeper` is there if the server has a Keeper. `system.graphite_retentions` is always there, and shows
    // whether this user would see the other.
    const std::string question = fmt::format(
        "select timezone(), (select count() from system.databases where name = {}), ({}), version(), (select "
        "arrayStringConcat(groupArray(name), '\\0') from system.databases where engine = 'Replicated'), (select "
        "groupArray(name) != "
        "['graphite_retentions'] from system.tables where database = 'system' and (name = 'zookeeper' or name = "
        "'graphite_retentions'))",
        literal(profile_.schema), Pins::question(asked));
    Strings obstacles;
    const std::vector<jinja::Values> rows = ask_despite_settings(question, obstacles);
    if (rows.size() != 1 || rows[0].size() != 6 || !rows[0][2].is_list() || rows[0][2].as_list().empty()) {
      throw Error(ErrorKind::kDatabase, fmt::format("{} does not answer as ClickHouse does.", profile_.address()))
          .hint("Check `host`, `port` and `custom_settings` in the profile.");
    }
    server_.zone = jinja::to_string(rows[0][0]);
    server_.schema_exists = rows[0][1].truthy();
    server_.pins = Pins(profile_, rows[0][2], obstacles);
    server_.features = features_of(jinja::to_string(rows[0][3]), server_.pins);
    // Under `empty_result_for_aggregation_by_empty_set`, each is NULL if it found no row.
    if (rows[0][4].is_string()) replicated_ = split(rows[0][4].as_string(), '\0');
    server_.may_replicate = !profile_.embedded() && (rows[0][5].is_none() || rows[0][5].truthy());
    wanted = server_.pins.adopt_defaults(std::move(wanted));
    server_.settings.insert(server_.settings.begin(), wanted.begin(), wanted.end());
  }

  /// Nothing is pinned yet, so each setting that keeps the answer away is turned off, and added to `obstacles`.
  std::vector<jinja::Values> ask_despite_settings(const std::string& question, Strings& obstacles) {
    const std::unique_ptr<Connection> db = clickhouse::connect(server_, interrupted);
    for (;;) {
      const auto is_new = [&](const char* name) {
        const std::size_t known = obstacles.size();
        add_missing(obstacles, {name});
        return obstacles.size() > known;
      };
      try {
        auto rows = db->lookup(
            obstacles.empty() ? question : fmt::format("{} settings {} = 0", question, join(obstacles, " = 0, ")));
        if (!rows.empty() || !is_new("offset")) return rows;
      } catch (const Error& error) {
        if (contains(error.cause, "QUERY_CACHE_USED_WITH") && is_new("use_query_cache")) continue;
        if (contains(error.cause, "cannot be inside Nullable") && is_new("aggregate_functions_null_for_empty"))
          continue;
        throw;
      }
    }
  }

  /// The way to one host of the cluster.
  struct Direct {
    Profile profile;
    std::unique_ptr<Transport> transport;
  };

  /// The cluster that comes with a Replicated database.
  struct Replicas {
    Profile profile;
    std::unique_ptr<HouseCluster> cluster;
  };

  Target target_;
  const Profile written_;
  Profile profile_;  ///< With the port that is used.
  std::unique_ptr<HouseCluster> cluster_;
  std::mutex hosts_mutex_;  ///< Guards the next two.
  std::map<std::string, Direct> directs_;
  std::set<std::string> entries_;
  Strings replicated_;         ///< The Replicated databases that were there at the start.
  std::mutex replicas_mutex_;  ///< Guards the next one.
  std::map<std::string, Replicas> replicas_;
  std::string database_;  ///< "": there is no level above schemas.
  DialectOptions options_;
  std::unique_ptr<Dialect> dialect_;
  Events& events_;
  std::unique_ptr<Watcher> watcher_ = make_watcher(*this);
  std::mutex mutex_;
  Server server_;
  std::once_flag schema_made_;
  std::optional<Error> failure_;
};

}  // namespace

std::unique_ptr<Engine> make_engine(const Target& target, Events& events) {
  return std::make_unique<ClickHouseEngine>(target, events);
}

}  // namespace flowstone::clickhouse
