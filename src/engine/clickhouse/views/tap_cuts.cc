// The cuts with a tap that remain where the source's parts cannot be linked and matched.

#include <algorithm>
#include <utility>

#include "base/clock.h"
#include "engine/clickhouse/features.h"
#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/views/consumers.h"
#include "engine/clickhouse/views/progress.h"
#include "engine/clickhouse/views/tap.h"

namespace flowstone::clickhouse::views {
namespace {

constexpr int kLockTimedOut = 473;
/// How long POPULATE may hold up the writers while it waits for its lock. An async insert takes that lock twice.
constexpr double kLockSeconds = 0.1;
constexpr double kLockPatienceSeconds = 120;
/// How long a replica gets to catch up by itself, where the user may not ask it to.
constexpr double kReplicaPatienceSeconds = 10;

/// The tap itself copies the source, by an atomic POPULATE.
class PopulateCut final : public TapCut {
 public:
  using TapCut::TapCut;

  bool read_history(Filling& filling) override {
    if (!is_atomic(filling.source)) return false;
    const TableName copy = work_name(change_.target, fmt::format("clone{}", index_));
    server_.db.run(fmt::format("create table {} as {}", copy.sql(), slot_.sql()));
    // The tap writes to whichever table has the slot's name, and exchanging that name is an exact cut.
    if (!server_.exchange(copy, slot_)) return false;
    stop_consumers(server_, filling.journal, change_);
    populate(filling.source.name);
    server_.exchange(copy, slot_);
    server_.drain(change_.watched);
    restart_consumers(server_, filling.journal);
    insert_history(over_slot(copy.sql()), {});
    return true;
  }

 private:
  bool is_atomic(const Table& source) const {
    if (!server_.db.has(feature::kAtomicPopulate) || feed_.raw.empty() || is_on_cluster(server_) ||
        source.is_replicated() || !(source.is_merge_tree() || source.engine == "Memory"))
      return false;
    return server_.number(fmt::format("select min(engine = 'Atomic') from system.databases where name in ({}, {})",
                                      literal(source.name.database), literal(tap_.database))) != 0;
  }

  void populate(const TableName& source) const {
    const Value settings = Value::dict({{feature::kAtomicPopulate, 1}, {"lock_acquire_timeout", kLockSeconds}});
    bool done = false;
    server_.with_settings(settings, [&] {
      const Progress progress(server_, feed_.view.name, tap_);
      const Instant start = now();
      for (int tries = 1; !(done = try_populate()) && seconds_since(start) < kLockPatienceSeconds; ++tries) {
        if (tries == 3)
          server_.build.inform(fmt::format("Waiting for a moment when no query is reading {}.", source.display()));
        pause(std::min(0.3 * tries, 2.0));
      }
    });
    if (done) return;
    throw not_exact(feed_,
                    fmt::format("queries kept reading {} for {:g} s, and its snapshot needs a moment without them",
                                source.display(), kLockPatienceSeconds));
  }

  bool try_populate() const {
    try {
      server_.db.run(tap_sql("populate "));
      return true;
    } catch (const Error& error) {
      // If the view is there, the lock that timed out was a later one, and the copy may have a part of the history.
      if (!has_code(error, kLockTimedOut) || server_.table(tap_)) throw;
      return false;
    }
  }
};

/// The history is read from the source itself. With no snapshot, it cannot be told whether the history has a row that
/// arrives meanwhile, so the change is refused if one does.
class QuietCut final : public TapCut {
 public:
  using TapCut::TapCut;

  bool read_history(Filling& filling) override {
    // A source whose inserts cannot be seen is most likely idle again at the next try.
    filling.feed.repeatable = !feed_.unseen.empty();
    stop_consumers(server_, filling.journal, change_);
    await_replicas(filling.source);
    TapCut::read_history(filling);
    for (const Share& share : shares()) insert_history(feed_.view.query, share);
    server_.drain(change_.watched);
    if (!has_rows(server_.db, slot_rows()) && (feed_.unseen.empty() || marks() == feed_.marks)) return true;
    throw not_exact(feed_, fmt::format("rows are arriving in {}, and {}", filling.source.name.display(), why(filling)));
  }

 private:
  std::string why(const Filling& filling) const {
    if (!feed_.unseen.empty()) return feed_.unseen;
    if (feed_.reads_target) return "the view reads its own target";
    if (feed_.sources.size() > 1) return "no snapshot holds the several sources of one view at the same instant";
    if (!filling.obstacle.empty()) return filling.obstacle;
    return fmt::format("this server can take no exact snapshot of that {} table", filling.source.engine);
  }

  void await_replicas(const Table& source) const {
    if (!is_on_cluster(server_) || server_.sync(source.name)) return;
    const std::string each =
        server_.everywhere("select sum(distinct sipHash64(_part)) as parts from " + source.name.sql());
    const std::string question = fmt::format("select toInt64(uniqExact(parts)) from {}", each);
    for (const Instant start = now(); server_.number(question) > std::ssize(shares()); pause(0.2)) {
      if (seconds_since(start) > kReplicaPatienceSeconds)
        throw not_exact(feed_, fmt::format("the replicas of {} differ, and {}", source.name.display(), feed_.unseen));
    }
  }
};

}  // namespace

Cuts tap_cuts(Server& server, const Change& change, std::size_t index) {
  const Feed& feed = change.feeds[index];
  Cuts cuts;
  if (!feed.history) {
    cuts.push_back(std::make_unique<TapCut>(server, change, index));
    return cuts;
  }
  if (!feed.reads_target && feed.unseen.empty() && feed.sources.size() == 1) {
    cuts.push_back(snapshot_cut(server, change, index));
    cuts.push_back(std::make_unique<PopulateCut>(server, change, index));
  }
  cuts.push_back(std::make_unique<QuietCut>(server, change, index));
  return cuts;
}

}  // namespace flowstone::clickhouse::views
