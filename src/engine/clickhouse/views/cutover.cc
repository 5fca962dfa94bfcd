#include "engine/clickhouse/views/cutover.h"

#include <algorithm>

#include "engine/clickhouse/cluster.h"
#include "engine/clickhouse/views/consumers.h"
#include "engine/clickhouse/views/deduplication.h"
#include "engine/clickhouse/views/fill.h"
#include "engine/clickhouse/views/hosts.h"
#include "engine/clickhouse/views/joins.h"
#include "engine/clickhouse/views/losses.h"
#include "engine/clickhouse/views/prepare.h"
#include "engine/clickhouse/views/refill.h"
#include "engine/clickhouse/views/rehearsal.h"
#include "engine/clickhouse/views/steps.h"

namespace flowstone::clickhouse::views {
namespace {

constexpr int kMostRepeats = 3;

Error inexact(const TableName& target, std::string_view why) {
  return runtime_error("{} may have lost or doubled rows, because {}.", target.display(), why)
      .hint(fmt::format("Rebuild it with --full-refresh. To accept it as it is, drop {}.",
                        work_name(target, "journal").display()));
}

/// Drops the work tables: the taps first, then what running inserts may still write to, and the journal last.
void clear(Server& server, Journal& record, const TableName& target, bool keep_journal) {
  restart_consumers(server, record);
  const Shield shield(server.db);
  const Deployment deployment = read_work(server.db, target.database);
  const TableNames work = deployment.work_of(target);
  const auto drop = [&](const TableName& name) { server.db.run(fmt::format("drop table if exists {}", name.sql())); };
  // `sync` waits for every insert that has the view, even one that this user cannot see.
  for (const TableName& name : work) {
    if (deployment.find(name)->is_view()) server.db.run(fmt::format("drop table if exists {} sync", name.sql()));
  }
  const TableName journal = work_name(target, "journal");
  for (const TableName& name : work) {
    if (name != journal && !deployment.find(name)->is_view()) drop(name);
  }
  if (!keep_journal && deployment.find(journal) != nullptr) drop(journal);
}

/// The feeds' columns are those that the table has too, as a view matches them by name.
void match_columns(Server& server, const TableName& table, Change& change) {
  const Columns columns = server.columns(table, "default_kind in ('', 'DEFAULT')");
  for (Feed& feed : change.feeds) {
    const Columns given = server.describe(feed.view.query);
    feed.columns.clear();
    for (const Column& column : given) {
      if (const Column* found = server.dialect.find_column(columns, column.name)) feed.columns.push_back(*found);
    }
    feed.has_more = feed.columns.size() < given.size();
    if (feed.columns.empty()) {
      throw compilation_error("The view {} gives none of the columns of {}.", feed.view.name.display(),
                              change.target.display())
          .hint("A view writes to its target by the names of the columns.");
    }
  }
}

/// An empty table like the target. Only a plain MergeTree family can be copied without sharing the original's data.
void copy_structure(Server& server, const Table& target, const Change& change) {
  const bool own_data = change.rebuilds || (target.is_merge_tree() && !target.is_replicated());
  server.db.run(fmt::format("create table {} as {}{}", change.draft().sql(), target.name.sql(),
                            own_data ? "" : " engine = MergeTree order by tuple()"));
}

/// Gives what fill() does.
bool gather(Server& server, const Deployment& deployment, Journal& journal, Change& change,
            const MakeTable& make_table) {
  const bool needs_draft = change.rebuilds || std::ranges::any_of(change.feeds, &Feed::history);
  if (make_table) {
    make_table(server.relation(change.draft()).as("table"));
  } else if (needs_draft) {
    copy_structure(server, *deployment.find(change.target), change);
  }
  if (change.rebuilds) {
    change.draft_uuid = server.uuids(change.draft());
    change.has_own_rows = make_table && !server.is_empty(change.draft());
  }
  if (change.rebuilds && !change.target_uuid.empty()) protect_joins(server, change.target, change.draft().sql());
  if (change.feeds.empty()) return false;
  match_columns(server, change.rebuilds ? change.draft() : change.target, change);
  const std::vector<const Table*> outdated = outdated_readers(server, deployment, change, change.draft().sql());
  const bool was_quiet = fill(server, journal, change);
  // Only now, or equal blocks of the history could be taken for one.
  if (change.rebuilds) match_deduplication(server, deployment, change, change.draft());
  for (const Table* reader : outdated) {
    mark_inexact(server, reader->view.target,
                 fmt::format("its view {} was dropped for a full refresh that did not finish", reader->name.display()));
    change.retired.push_back(retire(deployment, *reader));
  }
  return was_quiet;
}

/// Opens the views with no gate, if a row that then arrives can be made up for: in the target by filling it again, and
/// in the targets below by the refills that they are due anyway.
void skip_gate(Server& server, const Deployment& deployment, Change& change) {
  const bool chained = change.chained;
  change.chained = chained && !are_readers_due(server, deployment, change.target);
  change.skips_gate = change.can_repeat();
  if (!change.skips_gate) change.chained = chained;
}

/// The same views again, in place of those that the change made.
Change repetition(const Deployment& deployment, const Change& done) {
  Change change{.target = done.target, .rebuilds = true, .settings = done.settings, .compared_at = done.compared_at};
  for (const Feed& feed : done.feeds) {
    change.feeds.push_back({feed.view, feed.sources, feed.history, true, feed.window, feed.comment, feed.boundary});
    if (const Table* view = deployment.find(feed.view.name)) change.retired.push_back(retire(deployment, *view));
  }
  return change;
}

void restarting_on_failure(Server& server, Journal& journal, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error&) {
    restart_consumers(server, journal);
    throw;
  }
}

/// One try at a change. `repeats` counts those before it.
void attempt(Server& server, const Deployment& deployment, Journal& journal, Change& change,
             const MakeTable& make_table, int repeats);

void repeat(Server& server, Journal& journal, const Change& done, int repeats) {
  if (!journal.facts().contains("repeat")) journal.note("repeat", "");
  clear(server, journal, done.target, true);
  const Deployment deployment = server.read({done.target});
  Change change = repetition(deployment, done);
  attempt(server, deployment, journal, change, {}, repeats + 1);
}

void finish(Server& server, Journal& journal, const Change& change, int repeats, bool resumed) {
  std::optional<std::string> doubt;
  restarting_on_failure(server, journal, [&] {
    const Shield shield(server.db);
    doubt = take_steps(server, journal, change, resumed);
  });
  restart_consumers(server, journal);
  if (doubt && change.can_repeat() && repeats < kMostRepeats) {
    server.build.inform(fmt::format("Filling {} again, because {}.", change.target.display(), *doubt));
    return repeat(server, journal, change, repeats);
  }
  if (doubt) mark_inexact(server, change.target, *doubt);
  clear(server, journal, change.target, doubt.has_value());
  if (doubt) throw inexact(change.target, *doubt);
}

void attempt(Server& server, const Deployment& deployment, Journal& journal, Change& change,
             const MakeTable& make_table, int repeats) {
  prepare(server, deployment, change);
  try {
    if (gather(server, deployment, journal, change, make_table) && repeats == 0) skip_gate(server, deployment, change);
  } catch (Error& error) {
    if (repeats > 0) {
      error.cause =
          replace_all(error.cause, "Nothing was changed.",
                      fmt::format("{} is not exact until a run has filled it again.", change.target.display()));
    }
    restart_consumers(server, journal);
    try {
      clear(server, journal, change.target, repeats > 0 || journal.facts().contains("inexact"));
    } catch (const Error&) {
      server.build.inform(fmt::format("The work tables of {} are left for the next run.", change.target.display()));
    }
    throw;
  }
  // If this fails, the change may have been saved all the same, so its work tables must stay.
  restarting_on_failure(server, journal, [&] { journal.save(change); });
  finish(server, journal, change, repeats, false);
}

/// Reads the journal, if the target has one.
std::optional<Change> load(Journal& journal, const Deployment& deployment) {
  const Table* table = deployment.find(journal.name());
  return table != nullptr ? journal.load(*table) : std::nullopt;
}

/// Whether any host has work tables of the target. A statement that failed on some hosts may have left them on the
/// others alone, so this also gives all hosts the journal if one has it.
bool has_work_on_cluster(Server& server, const TableName& target) {
  const Deployment work = read_work(server.db, target.database);
  Journal journal(server.db, target);
  const Table* stored = work.find(journal.name());
  if (stored != nullptr && Journal::is_of_cluster(*stored)) {
    journal.create();
  } else if (stored != nullptr && !server.table(journal.name())) {
    throw runtime_error("Another host of the cluster has an unfinished change to the views of {}.", target.display())
        .hint("Run once against that host, which finishes it.");
  }
  return !work.work_of(target).empty();
}

}  // namespace

void apply(Server& server, const Deployment& deployment, Change change, const MakeTable& make_table) {
  if (server.rehearsal != nullptr) return rehearse(server, deployment, std::move(change), make_table != nullptr);
  Journal journal(server.db, change.target);
  load(journal, deployment);
  check_history(server, deployment, change);
  attempt(server, deployment, journal, change, make_table, 0);
  server.forget();
}

Deployment settle(Server& server, const TableName& target, const TableNames& names, bool rebuilding) {
  // The hosts may still have statements of a killed run before them.
  if (is_on_cluster(server) && !server.replicates(target.database))
    server.db.run(HouseCluster::of(server.db).barrier());
  const bool has_work = is_on_cluster(server) && has_work_on_cluster(server, target);
  Deployment deployment = server.read(names);
  if (!has_work && deployment.work_of(target).empty()) return deployment;
  Journal journal(server.db, target);
  const std::optional<Change> change = load(journal, deployment);
  if (change) server.peers = change->peers;
  const auto marked = journal.facts().find("inexact");
  if (server.rehearsal != nullptr) {
    if (marked != journal.facts().end() && !rebuilding) throw inexact(target, marked->second);
    server.rehearsal->steps.push_back(
        fmt::format("Finish or undo the change to {} that an earlier run did not complete.", target.display()));
    return deployment;
  }
  if (marked != journal.facts().end()) {
    clear(server, journal, target, true);
    if (!rebuilding) throw inexact(target, marked->second);
    return server.read(names);
  }

  const Recovery recovery = change ? plan_recovery(*change, journal.facts(), deployment) : Recovery::kUndo;
  server.build.inform(fmt::format("{} a change to {} that an earlier run did not complete.",
                                  recovery == Recovery::kUndo ? "Undoing" : "Finishing", target.display()));
  try {
    if (!change || recovery == Recovery::kUndo) {
      clear(server, journal, target, false);
    } else if (recovery == Recovery::kRepeat) {
      repeat(server, journal, *change, 0);
    } else {
      if (recovery == Recovery::kFinishOverGap && count_sources(server, *change) != change->source_rows)
        journal.note("doubt", "rows arrived while its views were missing");
      finish(server, journal, *change, 0, true);
    }
  } catch (Error& error) {
    // What can no longer be finished, say because a source has changed, must not stand in the way of a rebuild.
    if (error.kind == ErrorKind::kInterrupted) throw;
    if (!rebuilding) {
      if (error.next_step.empty())
        error.next_step = "If that change cannot be finished, rebuild the target with --full-refresh.";
      throw;
    }
    mark_inexact(server, target, "an earlier change could not be finished");
    clear(server, journal, target, true);
  }
  server.forget();
  return server.read(names);
}

bool has_stopped_consumers(Server& server, const Deployment& deployment, const TableName& target) {
  Journal journal(server.db, target);
  load(journal, deployment);
  return has_stopped_consumers(journal);
}

void mark_inexact(Server& server, const TableName& target, const std::string& why) {
  Journal journal(server.db, target);
  if (const std::optional<Table> table = server.table(journal.name())) journal.load(*table);
  journal.note("inexact", why);
}

Retired retire(const Deployment& deployment, const Table& view) {
  return {view.name, view.uuid, view.query, deployment.source_of(view.name)};
}

}  // namespace flowstone::clickhouse::views
