// The cuts by the time at which each insert started. A temporary view, the tap, keeps in the slot what the inserts give
// during the change. The cuts differ in how they read a history that has none of the slot's unread rows.
#include <algorithm>
#include <utility>

#include "base/clock.h"
#include "base/hash.h"
#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/views/cut.h"
#include "engine/clickhouse/views/fill.h"
#include "engine/clickhouse/views/hosts.h"
#include "engine/clickhouse/views/progress.h"

namespace flowstone::clickhouse::views {
namespace {

constexpr int kLockTimedOut = 473;

/// How long POPULATE may hold up the writers while it waits for its lock. An async insert takes that lock twice.
constexpr double kLockSeconds = 0.1;
/// How often POPULATE is tried before a clone is, and how long after that before the change is refused.
constexpr int kFirstLockTries = 3;
constexpr double kLockPatienceSeconds = 120;
constexpr int kCloneTries = 20;

/// By itself, it serves a feed that wants no history.
class TapCut : public Cut {
 public:
  using Cut::Cut;

  void check(const Deployment& deployment, bool sees_inserts) const override {
    if (!sees_inserts)
      throw not_exact(feed_, "this user may not read system.processes, which shows the inserts to wait for");
    if (const auto why = unseen_inserts(deployment, feed_.sources, is_on_shard(server_))) throw not_exact(feed_, *why);
  }

  bool read_history(Filling& /*filling*/) override {
    create_tap();
    return true;
  }

  Gated gate(std::string_view query, std::string_view comparison, std::int64_t time) const override {
    return {std::string(query), fmt::format("initialQueryStartTime() {} toDateTime({})", comparison, time)};
  }

  std::string missed_rows(Period period) const override {
    return fmt::format("{0} where {1} and {2} >= {3} and {2} < {4}", slot_.sql(), feed_.unread, kStartColumn,
                       period.from, period.until);
  }

  bool has_tap() const override { return true; }

  std::optional<std::string> doubt() const override {
    // The tap did not show one insert the rows of another, as the target would have.
    if (feed_.reads_target &&
        server_.number(fmt::format("select toInt64(uniqExact({})) from {}", kInsertColumn, slot_.sql())) > 1)
      return "its view reads it, and several inserts arrived during the change";
    return std::nullopt;
  }

 protected:
  TableName clone() const { return work_name(change_.target, fmt::format("clone{}", index_)); }

  std::string tap_sql(std::string_view keyword) const {
    return fmt::format(
        "create materialized view {} to {} {}as\n{}", tap_.sql(), slot_.sql(), keyword,
        in_target_types(feed_, beside_target(feed_.view.query, clone())) + join_setting(server_, feed_.view.query));
  }

  /// When it returns, every insert that has not ended goes through the tap.
  void create_tap() const {
    server_.db.run(tap_sql(""));
    server_.drain(change_.watched);
  }
};

/// The tap itself reads the history, by an atomic POPULATE.
class PopulateCut final : public TapCut {
 public:
  /// With `first_try`, it applies only if readers kept that one from its lock, and then waits much longer.
  PopulateCut(Server& server, const Change& change, std::size_t index, const PopulateCut* first_try)
      : TapCut(server, change, index), first_try_(first_try) {}

  bool read_history(Filling& filling) override {
    if (first_try_ == nullptr)
      return is_atomic(filling.source) && populate([tries = 0]() mutable { return ++tries < kFirstLockTries; });
    if (!first_try_->locked_out_) return false;
    const std::string source = filling.source.name.display();
    server_.build.inform(fmt::format("Waiting for a moment when no query is reading {}.", source));
    if (populate([start = now()] { return seconds_since(start) < kLockPatienceSeconds; })) return true;
    throw not_exact(
        feed_, fmt::format("queries kept reading {} for {:g} s, and its snapshot needs a moment without them", source,
                           kLockPatienceSeconds));
  }

 private:
  bool is_atomic(const Table& source) const {
    if (feed_.sources.size() != 1 || !(source.is_merge_tree() || source.engine == "Memory")) return false;
    return server_.number(fmt::format(
               "select (select count() from system.settings where name = 'materialized_views_populate_atomically') "
               "and (select min(engine = 'Atomic') from system.databases where name in ({}, {}))",
               literal(source.name.database), literal(tap_.database))) != 0;
  }

  /// The tap writes to whichever table has the slot's name, and exchanging that name is an exact cut.
  bool populate(const std::function<bool()>& try_again) {
    if (!server_.exchange(change_.draft(), slot_)) return false;
    const Value settings =
        Value::dict({{"materialized_views_populate_atomically", 1}, {"lock_acquire_timeout", kLockSeconds}});
    server_.with_settings(settings, [&] {
      const Progress progress(server_, feed_.view.name, tap_);
      for (double rest = 0.3; (locked_out_ = !try_populate()) && try_again(); rest = std::min(rest * 2, 2.0))
        pause(rest);
    });
    server_.exchange(change_.draft(), slot_);
    server_.drain(change_.watched);
    return !locked_out_;
  }

  bool try_populate() const {
    try {
      server_.db.run(tap_sql("populate "));
      return true;
    } catch (const Error& error) {
      // If the view is there, the lock that timed out was a later one, and the draft may have a part of the history.
      if (!has_code(error, kLockTimedOut) || server_.table(tap_)) throw;
      return false;
    }
  }

  const PopulateCut* first_try_;
  bool locked_out_ = false;
};

/// The history is read from a clone of the source. `system.part_log` tells which tapped inserts the clone holds.
class CloneCut final : public TapCut {
 public:
  using TapCut::TapCut;

  bool read_history(Filling& filling) override {
    const Table& source = filling.source;
    // Counting rows tells which inserts a clone holds only if no merge takes rows away.
    if (feed_.sources.size() != 1 || source.engine != "MergeTree" || has_words(source.definition, {"ttl"}, 0) ||
        !server_.flush_part_log())
      return false;
    const std::string since_tap = fmt::format(
        "(select toInt64(splitByChar('_', part_name)[-3]) as block, rows, query_id from system.part_log where "
        "event_date >= yesterday() and event_time >= {:.0f} and {} and toString(table_uuid) = '{}' and "
        "event_type = 'NewPart' and error = 0)",
        server_.clock() - 1, source.name.located("table"), source.uuid);
    create_tap();
    for (int tries = 0; tries < kCloneTries; ++tries) {
      if (take_clone(filling, since_tap)) {
        insert_history(with_table(feed_.view.query, source.name, clone().sql(), server_.default_database()));
        return true;
      }
      server_.db.run(fmt::format("drop table {}", clone().sql()));
    }
    throw not_exact(
        feed_, fmt::format("each of {} snapshots of {} caught an insert half way", kCloneTries, source.name.display()));
  }

 private:
  /// The rows of a table and its highest block, at one instant.
  std::pair<std::int64_t, std::int64_t> measure(const TableName& table) const {
    const jinja::Values row =
        server_.db
            .lookup(
                fmt::format("select toInt64(sum(rows)), max(max_block_number) from system.parts where {} and active",
                            table.located("table")))
            .at(0);
    return {row[0].as_int(), row[1].as_int()};
  }

  /// False if the clone has only a part of some insert. `since_tap` gives the source's parts since the tap was made.
  bool take_clone(Filling& filling, const std::string& since_tap) const {
    const auto [rows, block] = measure(filling.source.name);
    server_.db.run(fmt::format("create table {} clone as {}", clone().sql(), filling.source.name.sql()));
    const double cloned_at = server_.clock();
    const std::int64_t more_rows = measure(clone()).first - rows;
    server_.drain(change_.watched);
    server_.db.run("system flush logs part_log");
    std::vector<NewPart> parts;
    for (const auto& row : server_.db.lookup(fmt::format("select * from {} order by block", since_tap)))
      parts.push_back({row[0].as_int(), row[1].as_int(), std::string(row[2].as_string())});

    const std::optional<std::int64_t> last_block = find_cut(parts, block, more_rows);
    if (!last_block) return false;
    const std::string cloned = filling.journal.keep(
        random_uuid(), fmt::format("select query_id from {} where block <= {}", since_tap, *last_block));
    filling.feed.unread = fmt::format("({} > {} or {} not in ({}))", kStartColumn, static_cast<std::int64_t>(cloned_at),
                                      kInsertColumn, cloned);
    return true;
  }
};

/// The history is read from the source itself. With no snapshot, it cannot be told whether the history has a row that
/// arrives meanwhile, so the change is refused if one does.
class QuietCut final : public TapCut {
 public:
  using TapCut::TapCut;

  bool read_history(Filling& filling) override {
    const std::string draft = change_.draft().sql();
    filling.feed.repeatable = false;
    // The tap of a view that reads its target reads a copy of the history, since the draft changes its name. Until that
    // copy is filled, any row that arrives comes through.
    if (feed_.reads_target)
      server_.db.run(fmt::format("create table {} as {} engine = MergeTree order by tuple()", clone().sql(), draft));
    create_tap();
    insert_history(feed_.view.query);
    if (feed_.reads_target) server_.db.run(fmt::format("insert into {} select * from {}", clone().sql(), draft));
    server_.drain(change_.watched);
    if (count_rows(server_.db, slot_.sql()) == 0) return true;
    const std::string source = filling.source.name.display();
    if (feed_.reads_target)
      throw not_exact(feed_, fmt::format("it reads its own target, and rows are arriving in {}", source));
    throw not_exact(
        feed_, fmt::format("rows are arriving in {}, and this server can take no exact snapshot of that {} table. It "
                           "takes atomic POPULATE, or a plain MergeTree with no TTL and system.part_log",
                           source, filling.source.engine));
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
  if (!feed.reads_target) {
    auto populate = std::make_unique<PopulateCut>(server, change, index, nullptr);
    auto populate_patiently = std::make_unique<PopulateCut>(server, change, index, populate.get());
    cuts.push_back(std::move(populate));
    cuts.push_back(std::make_unique<CloneCut>(server, change, index));
    cuts.push_back(std::move(populate_patiently));
  }
  cuts.push_back(std::make_unique<QuietCut>(server, change, index));
  return cuts;
}

}  // namespace flowstone::clickhouse::views
