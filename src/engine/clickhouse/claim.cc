#include "engine/clickhouse/claim.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <mutex>
#include <random>
#include <thread>

#include "base/clock.h"
#include "base/interrupt.h"
#include "engine/clickhouse/cluster.h"
#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/server_error.h"

// ClickHouse offers clients no locks, so claims are rows in `_flowstone_claims`, in the relation's own database. A run
// adds its row and then looks for others; if it finds one, it withdraws. Of two runs, at least one sees the other. On a
// cluster a run writes to the host that it has reached, and reads from all hosts.
//
// The holder of a claim renews its row. A holder that stops renewing counts as dead when its lease ends, or at once if
// it was a process of this machine that has ended.
namespace flowstone::clickhouse {
namespace {

constexpr int kUnknownTable = 60;
constexpr std::chrono::seconds kRenewal{4};
constexpr int kLeaseSeconds = 20;
/// How long after sending a renewal the holder may rely on its claim. It is less than the lease, to leave time for the
/// next write.
constexpr double kTrustedSeconds = 12;

enum class State { kHeld = 0, kReleased = 1, kTakenOver = 2 };

/// An id that is equal for processes that can see each other's process ids; "" if that cannot be told.
const std::string& machine() {
  static const std::string id = [] {
    std::string boot;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
    std::error_code failure;
    const std::string space = std::filesystem::read_symlink("/proc/self/ns/pid", failure);
    return boot.empty() || failure ? "" : boot + " " + space;
  }();
  return id;
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

struct Rival {
  std::string holder;
  std::string description;
  bool alive = true;
};

class TableClaim final : public Claim {
 public:
  TableClaim(Engine& engine, Events& events, Relation relation, std::string holder, const DialectOptions& options)
      : events_(events),
        options_(options),
        relation_(std::move(relation)),
        table_(quote(relation_.schema) + "._flowstone_claims"),
        holder_(std::move(holder)),
        db_(engine.connect()) {
    db_->shield(true);
    db_->set_reach({options.cluster});
    if (options.cluster != nullptr) create_on_all_hosts();
    const std::vector<Rival> dead = acquire(options.lock_timeout);
    renewer_ = std::thread([this] { renew_until_stopped(); });
    try {
      for (const Rival& rival : dead) take_over_from(rival);
    } catch (...) {
      stop();
      throw;
    }
  }

  ~TableClaim() override { stop(); }

  void check() override {
    if (seconds_since(renewed_) < kTrustedSeconds) return;
    // We were suspended or cut off for a while. The claim is still ours if nobody came meanwhile.
    const std::lock_guard lock(mutex_);
    const Instant sent = now();
    write(holder_, State::kHeld);
    const bool taken =
        !db_->lookup(fmt::format("select 1 from {} where relation = {} and holder = {} and state = {}", all_rows(),
                                 literal(relation_.identifier), literal(holder_), static_cast<int>(State::kTakenOver)))
             .empty();
    if (taken || find_live(rivals()) != nullptr) {
      throw runtime_error("This run lost touch with the server, and another run has taken over {}.",
                          relation_.display())
          .hint("Run again when that one has ended.");
    }
    renewed_ = sent;
  }

  void note_failure() override { failed_ = true; }

 private:
  std::string all_rows() const {
    return options_.cluster != nullptr ? options_.cluster->everywhere("select * from " + table_) : table_;
  }

  /// The table of running statements. On a cluster it includes those that a statement has started on other hosts under
  /// its id.
  std::string processes() const {
    if (options_.cluster_name.empty()) return "system.processes";
    return on_all_hosts(options_.cluster_name, "select initial_query_id as query_id from system.processes");
  }

  void create_on_all_hosts() {
    const HouseCluster& cluster = *options_.cluster;
    if (cluster.survey(*db_, relation_.sibling("_flowstone_claims")).size() < cluster.hosts(*db_).size())
      create_table();
  }

  void create_table() {
    db_->run(
        fmt::format("create table if not exists {} (relation String, holder String, description String, machine "
                    "String, pid UInt32, state UInt8, "
                    "at DateTime64(6) default now64(6)) engine = MergeTree order by (relation, holder) ttl "
                    "toDateTime(at) + interval 7 day "
                    "comment 'Which run of Flowstone is writing which table. Format 1.'",
                    table_));
  }

  /// Takes the claim, and returns the dead holders that it found.
  std::vector<Rival> acquire(double timeout) {
    const Instant start = now();
    std::minstd_rand random(std::random_device{}());
    bool announced = false;
    for (bool free = true;;) {
      renewed_ = now();
      if (free) write(holder_, State::kHeld);
      std::vector<Rival> others = rivals();
      const Rival* live = find_live(others);
      if (free && live == nullptr) return others;
      if (free) write(holder_, State::kReleased);
      free = live == nullptr;
      if (free) continue;
      if (seconds_since(start) >= timeout) {
        throw runtime_error("{} is still claimed by another run after {:g} s: {}.", relation_.display(), timeout,
                            live->description)
            .hint(
                "Let that run finish, or raise `lock_timeout` in the profile. If it was killed, its claim lapses by "
                "itself.");
      }
      if (!std::exchange(announced, true)) {
        events_.emit({"AdapterEventInfo", Level::kInfo,
                      fmt::format("Waiting up to {:g} s for {}, which is claimed by {}.", timeout, relation_.display(),
                                  live->description)});
      }
      // The wait is random, so that two runs which withdrew together do not retry together.
      std::this_thread::sleep_for(std::chrono::milliseconds(100 + random() % 200));
      check_interrupt();
    }
  }

  static const Rival* find_live(const std::vector<Rival>& others) {
    const auto found = std::ranges::find(others, true, &Rival::alive);
    return found == others.end() ? nullptr : &*found;
  }

  std::vector<Rival> rivals() {
    std::vector<Rival> others;
    for (const auto& row : db_->lookup(fmt::format("select holder, any(description), any(machine), any(pid), max(at) > "
                                                   "now64(6) - {} from {} where relation = {} and holder != {} "
                                                   "group by holder having argMax(state, at) = {}",
                                                   kLeaseSeconds, all_rows(), literal(relation_.identifier),
                                                   literal(holder_), static_cast<int>(State::kHeld)))) {
      const bool gone = !machine().empty() && row[2].as_string() == machine() &&
                        kill(static_cast<pid_t>(row[3].as_int()), 0) != 0 && errno == ESRCH;
      others.push_back({std::string(row[0].as_string()), std::string(row[1].as_string()), row[4].truthy() && !gone});
    }
    return others;
  }

  void write(const std::string& holder, State state) {
    const std::string insert =
        fmt::format("insert into {} (relation, holder, description, machine, pid, state) select {}, {}, {}, {}, {}, {}",
                    table_, literal(relation_.identifier), literal(holder), literal(description_), literal(machine()),
                    getpid(), static_cast<int>(state));
    try {
      db_->run(insert);
    } catch (const Error& error) {
      if (!has_code(error, kUnknownTable)) throw;
      create_table();
      db_->run(insert);
    }
  }

  /// Whether a statement that meets the condition is running. A user who may not read that can go on if the dead run
  /// left no journal, because that run was then writing at most to a draft.
  bool is_running(const std::string& condition) {
    try {
      return !db_->lookup(fmt::format("select 1 from {} where {}", processes(), condition)).empty();
    } catch (const Error& error) {
      if (!has_code(error, kAccessDenied) || options_.cluster != nullptr) throw;
      const std::string journals = fmt::format(
          "select 1 from system.tables where database = {0} and name in ('_flowstone_stage_' || {1}, "
          "'_flowstone_journal_' || {1})",
          literal(relation_.schema), literal(relation_.identifier));
      if (!db_->lookup(journals).empty()) throw;
      return false;
    }
  }

  /// The server goes on with a statement after its client has died.
  void take_over_from(const Rival& rival) {
    const std::string its = fmt::format("startsWith(query_id, {})", literal(rival.holder));
    for (bool first = true;; first = false) {
      {
        const std::lock_guard lock(mutex_);
        if (!is_running(its)) return write(rival.holder, State::kTakenOver);
        try {
          const std::string hosts = options_.cluster_name.empty() ? "" : " on cluster " + quote(options_.cluster_name);
          db_->run(fmt::format("kill query{} where {} and not startsWith(query, {}) async", hosts, its,
                               literal(kLetFinish)));
        } catch (const Error& error) {
          // The statement has just ended, or it is one that must be waited for.
          if (!has_code(error, kNothingToKill)) throw;
        }
      }
      if (first)
        events_.emit({"AdapterEventInfo", Level::kInfo,
                      fmt::format("Waiting for the last statement of a dead run to end: {}.", rival.description)});
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
      check_interrupt();
    }
  }

  void renew_until_stopped() {
    std::unique_lock lock(mutex_);
    while (!wake_.wait_for(lock, kRenewal, [this] { return stopped_; })) {
      const Instant sent = now();
      try {
        write(holder_, State::kHeld);
        // After a gap, only check() can tell whether the claim was ours all along.
        if (seconds_since(renewed_) < kLeaseSeconds) renewed_ = sent;
      } catch (const Error& error) {
        events_.emit({"AdapterEventDebug", Level::kDebug, "A claim was not renewed: " + error.cause});
      }
    }
  }

  void stop() noexcept {
    {
      const std::lock_guard lock(mutex_);
      stopped_ = true;
    }
    wake_.notify_all();
    renewer_.join();
    try {
      // If a statement of ours may still be running, the claim is left to lapse, and the next run deals with it.
      if (!failed_ ||
          db_->lookup(fmt::format("select 1 from {} where startsWith(query_id, {})", processes(), literal(holder_)))
              .empty()) {
        write(holder_, State::kReleased);
      }
    } catch (const Error& error) {
      events_.emit({"AdapterEventDebug", Level::kDebug, "A claim is left to lapse: " + error.cause});
    }
  }

  Events& events_;
  const DialectOptions options_;
  const Relation relation_;
  const std::string table_;
  const std::string holder_;
  const std::string description_ = fmt::format("PID {} on {}, since {}", getpid(), host_name(), iso_timestamp(now()));
  std::mutex mutex_;  ///< Guards the next two members.
  std::unique_ptr<Connection> db_;
  bool stopped_ = false;
  bool failed_ = false;
  std::atomic<Instant> renewed_ = 0;
  std::condition_variable wake_;
  std::thread renewer_;
};

}  // namespace

std::unique_ptr<Claim> take_claim(Engine& engine, Events& events, const Relation& relation, const std::string& holder,
                                  const DialectOptions& options) {
  return std::make_unique<TableClaim>(engine, events, relation, holder, options);
}

}  // namespace flowstone::clickhouse
