#include "materialize/materialized_view/fill.h"

#include <algorithm>

#include "base/clock.h"
#include "base/hash.h"
#include "engine/server_codes.h"
#include "materialize/materialized_view/boundary.h"
#include "materialize/materialized_view/deduplication.h"
#include "materialize/materialized_view/hosts.h"
#include "materialize/materialized_view/progress.h"

namespace flowstone::views {
namespace {

constexpr int kLockTimedOut = 473;

/// How long POPULATE may hold up the writers while it waits for its lock. An async insert takes that lock twice.
constexpr double kLockSeconds = 0.1;
/// How often it is tried before a clone is, and how long after that before the change is refused.
constexpr int kFirstLockTries = 3;
constexpr double kLockPatienceSeconds = 120;
constexpr int kCloneTries = 20;
/// Beside a longer fill, the wait at a gate counts for little, and a lost bet costs much.
constexpr double kLongestUngatedFill = 5;

Error inexact(const Feed& feed, std::string_view why) {
  return runtime_error("The view {} cannot be changed without a risk of losing rows: {}. Nothing was changed.",
                       feed.view.name.display(), why)
      .hint(
          "If the source has a column that holds when each row was inserted, name it as `cutover_column` on the model. "
          "Or pause the inserts and set cutover='window', with which rows that arrive during the change may be lost.");
}

void refuse_replicas(Server& server, const Deployment& deployment, const Feed& feed) {
  for (const TableName& name : deployment.upstream(feed.sources)) {
    const Table* table = deployment.find(name);
    if (table != nullptr && table->is_replicated() &&
        server.number(fmt::format("select max(total_replicas) from system.replicas where database = {} and table = {}",
                                  server.dialect.literal(name.database), server.dialect.literal(name.table))) > 1) {
      throw inexact(feed, fmt::format("{} has other replicas, whose inserts cannot be waited for", name.display()))
          .hint(
              "Pause the inserts and set cutover='window', with which rows that arrive during the change may be lost.");
    }
  }
}

/// Reads one feed's history.
class Filler {
 public:
  Filler(Server& server, Journal& journal, Change& change, std::size_t index)
      : server_(server),
        db_(server.db),
        journal_(journal),
        change_(change),
        feed_(change.feeds[index]),
        tap_(change.tap(index)),
        slot_(change.slot(index)),
        clone_(work_name(change.target, fmt::format("clone{}", index))) {}

  void run() {
    if (feed_.tapped) source_ = server_.table(feed_.sources.front()).value_or(Table{});
    create_slot();
    if (!feed_.tapped) {
      // A view that the server refuses must be found out now, while the old pipeline is whole.
      db_.run(create_sql({tap_, narrowed(feed_, feed_.view.query) + " where 0", feed_.view.refresh}, slot_));
      if (feed_.history) insert(feed_.view.query);
      return;
    }
    if (feed_.boundary) return read_to_boundary();
    if (!feed_.history) return create_tap();
    if (feed_.reads_target) return read_beside_target();
    const bool atomic = can_populate();
    if (atomic && populate([tries = 0]() mutable { return ++tries < kFirstLockTries; })) return;
    if (can_clone()) return read_clone();
    if (!locked_out_) return read_if_quiet();
    server_.build.inform(fmt::format("Waiting for a moment when no query is reading {}.", source_.name.display()));
    if (!populate([start = now()] { return seconds_since(start) < kLockPatienceSeconds; })) {
      throw inexact(feed_,
                    fmt::format("queries kept reading {} for {:g} s, and its snapshot needs a moment without them",
                                source_.name.display(), kLockPatienceSeconds));
    }
  }

 private:
  void insert(std::string_view query) {
    const Progress progress(server_, feed_.view.name, change_.draft());
    db_.run(fmt::format("insert into {} ({})\n{}", change_.draft().sql(), name_list(feed_.columns),
                        in_target_types(server_.dialect, feed_, reading(query, change_.draft()))));
  }

  /// A view that reads its own target must not see the table that is being replaced.
  std::string reading(std::string_view query, const TableName& substitute) {
    return feed_.reads_target ? with_table(query, change_.target, substitute.sql(), server_.default_database())
                              : std::string(query);
  }

  /// The tap reads a copy of the history, since the draft changes its name. Until that copy is there, any row that
  /// arrives comes through.
  void read_beside_target() {
    db_.run(
        fmt::format("create table {} as {} engine = MergeTree order by tuple()", clone_.sql(), change_.draft().sql()));
    read_if_quiet();
  }

  void create_slot() {
    Strings columns;
    for (const Column& column : feed_.columns)
      columns.push_back(server_.dialect.quote(column.name) + " " + column.type);
    // The id is matched with system.part_log, which knows an insert that another host passed on by its own.
    db_.run(
        fmt::format("create table {} ({}, {} DateTime default initialQueryStartTime(), {} String default "
                    "{}()) engine = "
                    "MergeTree order by tuple(){}",
                    slot_.sql(), join(columns, ", "), kStartColumn, kInsertColumn,
                    is_on_shard(server_) ? "queryID" : "initialQueryID", deduplication_like(source_)));
  }

  std::string tap_sql(std::string_view keyword) {
    return fmt::format("create materialized view {} to {} {}as\n{}", tap_.sql(), slot_.sql(), keyword,
                       in_target_types(server_.dialect, feed_, reading(feed_.view.query, clone_)) +
                           join_setting(server_, feed_.view.query));
  }

  /// When it returns, every insert that has not ended goes through the tap.
  void create_tap() {
    db_.run(tap_sql(""));
    server_.drain(change_.watched);
  }

  void read_to_boundary() {
    Boundary& boundary = feed_.boundary;
    // Dropped at once, since an insert that cannot be seen must be done with it before the slot goes.
    db_.run(create_sql({tap_, narrowed(feed_, beyond(server_, feed_, feed_.view.query, "<", 0)) + " where 0"}, slot_));
    db_.run("drop table " + tap_.sql());
    boundary.history_end = static_cast<std::int64_t>(server_.clock()) - (feed_.history ? boundary.lag : 0);
    if (!feed_.history) return;
    boundary.history_rows = count_between(server_, feed_, 0, boundary.history_end);
    if (boundary.history_rows > 0) insert(between(server_, feed_, 0, boundary.history_end));
  }

  bool can_populate() {
    if (feed_.sources.size() != 1 || !(source_.is_merge_tree() || source_.engine == "Memory")) return false;
    return server_.number(fmt::format(
               "select (select count() from system.settings where name = 'materialized_views_populate_atomically') "
               "and (select min(engine = 'Atomic') from system.databases where name in ({}, {}))",
               server_.dialect.literal(source_.name.database), server_.dialect.literal(tap_.database))) != 0;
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

  bool try_populate() {
    try {
      db_.run(tap_sql("populate "));
      return true;
    } catch (const Error& error) {
      // If the view is there, the lock that timed out was a later one, and the draft may have a part of the history.
      if (!has_code(error, kLockTimedOut) || server_.table(tap_)) throw;
      return false;
    }
  }

  /// Counting rows tells which inserts a clone holds only if no merge takes rows away.
  bool can_clone() {
    if (feed_.sources.size() != 1 || source_.engine != "MergeTree" || has_words(source_.definition, {"ttl"}, 0))
      return false;
    return server_.flush_part_log();
  }

  /// The rows of a table and its highest block, at one instant.
  std::pair<std::int64_t, std::int64_t> measure(const TableName& table) {
    const jinja::Values row =
        db_.lookup(fmt::format("select toInt64(sum(rows)), max(max_block_number) from system.parts where database = {} "
                               "and table = {} and active",
                               server_.dialect.literal(table.database), server_.dialect.literal(table.table)))
            .at(0);
    return {row[0].as_int(), row[1].as_int()};
  }

  void read_clone() {
    const std::string since_tap = fmt::format(
        "(select toInt64(splitByChar('_', part_name)[-3]) as block, rows, query_id from system.part_log where "
        "event_date >= "
        "yesterday() and event_time >= {:.0f} and database = {} and table = {} and toString(table_uuid) = '{}' and "
        "event_type = 'NewPart' and error = 0)",
        server_.clock() - 1, server_.dialect.literal(source_.name.database),
        server_.dialect.literal(source_.name.table), source_.uuid);
    create_tap();
    for (int tries = 0; tries < kCloneTries; ++tries) {
      const auto [rows, block] = measure(source_.name);
      db_.run(fmt::format("create table {} clone as {}", clone_.sql(), source_.name.sql()));
      const double cloned_at = server_.clock();
      const std::int64_t more_rows = measure(clone_).first - rows;
      server_.drain(change_.watched);
      db_.run("system flush logs part_log");
      std::vector<NewPart> parts;
      for (const auto& row : db_.lookup(fmt::format("select * from {} order by block", since_tap)))
        parts.push_back({row[0].as_int(), row[1].as_int(), std::string(row[2].as_string())});

      if (const std::optional<std::int64_t> cut = find_cut(parts, block, more_rows)) {
        const std::string cloned =
            journal_.keep(random_uuid(), fmt::format("select query_id from {} where block <= {}", since_tap, *cut));
        feed_.unread = fmt::format("({} > {} or {} not in ({}))", kStartColumn, static_cast<std::int64_t>(cloned_at),
                                   kInsertColumn, cloned);
        return insert(with_table(feed_.view.query, source_.name, clone_.sql(), server_.default_database()));
      }
      db_.run(fmt::format("drop table {}", clone_.sql()));
    }
    throw inexact(feed_, fmt::format("each of {} snapshots of {} caught an insert half way", kCloneTries,
                                     source_.name.display()));
  }

  /// With no snapshot, it cannot be told whether the history has a row that arrives while it is read.
  void read_if_quiet() {
    feed_.repeatable = false;
    create_tap();
    insert(feed_.view.query);
    if (feed_.reads_target)
      db_.run(fmt::format("insert into {} select * from {}", clone_.sql(), change_.draft().sql()));
    server_.drain(change_.watched);
    if (server_.number("select count() from " + slot_.sql()) == 0) return;
    if (feed_.reads_target)
      throw inexact(feed_, fmt::format("it reads its own target, and rows are arriving in {}", source_.name.display()));
    throw inexact(
        feed_,
        fmt::format("rows are arriving in {}, and this server can take no exact snapshot of that {} table. It takes "
                    "atomic POPULATE, or a plain MergeTree with no TTL and system.part_log",
                    source_.name.display(), source_.engine));
  }

  Server& server_;
  Session& db_;
  Journal& journal_;
  Change& change_;
  Feed& feed_;
  const TableName tap_;
  const TableName slot_;
  const TableName clone_;
  Table source_;
  bool locked_out_ = false;
};

}  // namespace

bool can_see_inserts(Server& server) {
  try {
    server.number("select count() from system.processes");
    return true;
  } catch (const Error& error) {
    if (!has_code(error, kAccessDenied)) throw;
    return false;
  }
}

std::string count_sources(Server& server, const Change& change) {
  Strings names;
  for (const Feed& feed : change.feeds) {
    for (const TableName& source : feed.sources)
      names.push_back(fmt::format("(database = {} and name = {})", server.dialect.literal(source.database),
                                  server.dialect.literal(source.table)));
  }
  if (names.empty()) return "";
  return std::to_string(
      server.number("select toInt64(sum(ifNull(total_rows, 0))) from system.tables where " + join(names, " or ")));
}

void prepare(Server& server, const Deployment& deployment, Change& change) {
  const Table* target = deployment.find(change.target);
  change.target_uuid = target != nullptr ? target->uuid : "";
  change.chained = target != nullptr && !target->readers.empty();
  change.watched.clear();
  for (Feed& feed : change.feeds) {
    feed.reads_target = change.rebuilds && feed.history && feed.view.refresh.empty() &&
                        names_table(feed.view.query, change.target, feed.view.name.database);
  }
  if (server.is_embedded()) return;

  const bool visible = can_see_inserts(server);
  TableNames sources;
  for (Feed& feed : change.feeds)
    feed.tapped = feed.view.refresh.empty() && !feed.window && (feed.history || change.is_seamless(feed));
  check_hosts(server, deployment, change);
  for (Feed& feed : change.feeds) {
    if (!feed.tapped) continue;
    refuse_replicas(server, deployment, feed);
    sources.insert(sources.end(), feed.sources.begin(), feed.sources.end());
    if (feed.boundary) {
      check_boundary(server, feed);
      continue;
    }
    if (!visible) throw inexact(feed, "this user may not read system.processes, which shows the inserts to wait for");
    if (const auto why = unseen_inserts(deployment, feed.sources, is_on_shard(server))) throw inexact(feed, *why);
  }
  for (const Retired& view : change.retired) sources.push_back(view.source);
  if (visible) change.watched = deployment.entrances(sources);
}

void fill(Server& server, Journal& journal, Change& change) {
  const Instant start = now();
  if (change.compared_at != 0) change.began_at = server.milliseconds();
  change.source_rows = count_sources(server, change);
  // The history of a partitioned target comes in one insert, however many partitions it spans.
  Value settings = Value::dict({{"max_partitions_per_insert_block", 0}, {"insert_deduplicate", 0}});
  // What can change a view's rows is in its own query. The live view would not have it otherwise.
  const bool is_live = std::ranges::any_of(change.feeds, [](const Feed& feed) { return feed.view.refresh.empty(); });
  const Value wanted = is_live ? limits_in(change.settings) : change.settings;
  if (wanted.is_dict()) settings.as_dict().update(wanted.as_dict());
  server.with_settings(std::ranges::any_of(change.feeds, &Feed::history) ? settings : Value(), [&] {
    for (std::size_t i = 0; i < change.feeds.size(); ++i) {
      const TableNames& sources = change.feeds[i].sources;
      server.with_source(sources.empty() ? change.draft() : sources.front(),
                         [&] { Filler(server, journal, change, i).run(); });
    }
  });
  change.idle = change.lag() == 0 && count_sources(server, change) == change.source_rows;
  for (std::size_t i = 0; i < change.feeds.size() && change.idle; ++i)
    change.idle = !change.feeds[i].tapped || server.number("select count() from " + change.slot(i).sql()) == 0;
  change.skips_gate = change.idle && change.can_repeat() && seconds_since(start) < kLongestUngatedFill;
}

std::string create_sql(const View& view, const TableName& target) {
  if (view.refresh.empty())
    return fmt::format("create materialized view {} to {} as\n{}", view.name.sql(), target.sql(), view.query);
  return fmt::format("create materialized view {} {} to {} empty as\n{}", view.name.sql(), view.refresh, target.sql(),
                     view.query);
}

std::string narrowed(const Feed& feed, std::string_view query) {
  return fmt::format("select {} from (\n{}\n)", name_list(feed.columns), query);
}

std::string in_target_types(const Dialect& dialect, const Feed& feed, std::string_view query) {
  Strings casts;
  for (const Column& column : feed.columns) {
    casts.push_back(
        fmt::format("cast(_flowstone_rows.{0}, {1}) as {0}", dialect.quote(column.name), dialect.literal(column.type)));
  }
  return fmt::format("select {} from (\n{}\n) as _flowstone_rows", join(casts, ", "), query);
}

std::string join_setting(Server& server, std::string_view query) {
  if (!contains(lower(query), "join") ||
      server.number(
          fmt::format("select count() from system.settings where name = '{}' and not readonly", kJoinOrder)) == 0)
    return "";
  return fmt::format(" settings {} = 0", kJoinOrder);
}

std::string name_list(const Columns& columns) {
  Strings names;
  for (const Column& column : columns) names.push_back(quote_name(column.name, '`'));
  return join(names, ", ");
}

}  // namespace flowstone::views
