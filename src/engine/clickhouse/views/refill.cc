#include "engine/clickhouse/views/refill.h"

#include <algorithm>
#include <memory>
#include <optional>

#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/tables.h"
#include "engine/clickhouse/views/deduplication.h"
#include "engine/clickhouse/views/deploy.h"
#include "engine/clickhouse/views/equality.h"
#include "engine/clickhouse/views/fill.h"
#include "engine/clickhouse/views/hosts.h"
#include "engine/clickhouse/views/model.h"
#include "engine/clickhouse/views/prepare.h"
#include "engine/clickhouse/views/readers.h"
#include "manifest/model_config.h"

namespace flowstone::clickhouse::views {
namespace {

constexpr std::string_view kPurpose = "refill";
/// The target's UUID follows. A table that has since been rebuilt needs no refill. The comment of the note's column, if
/// it has one, is Change::compared_at.
constexpr std::string_view kNote = "Flowstone has yet to refill this table's namesake. Format 1. ";
/// How often a comparison is tried if rows keep arriving during it.
constexpr int kTries = 5;

TableName note_of(const TableName& target) { return work_name(target, kPurpose); }

bool is_noted(const Deployment& deployment, const Table& target) {
  const Table* note = deployment.find(note_of(target.name));
  if (note != nullptr && !note->comment.starts_with(kNote)) {
    throw runtime_error("{} was left by a newer release of Flowstone.", note->name.display())
        .hint("Run that release again to finish its work.");
  }
  return note != nullptr && has_uuid(note->comment.substr(kNote.size()), target.uuid);
}

/// The query of the target's `table` model; "" if it has none, or gives no row.
std::string own_rows(Server& server, const TableName& target) {
  const Node* owner = server.node_at(target);
  if (owner == nullptr || owner->materialized() != "table") return "";
  if (is_on_shard(server) && server.db.reach().host != server.shards.front()) return "";
  const std::string query(server.dialect.trim_query(server.build.rendered(*owner).compiled.code));
  return has_rows(server.db, in_brackets(query)) ? query : "";
}

/// A new table for the target, with its deployed views.
class Refill {
 public:
  Refill(Server& server, const Deployment& deployment, const TableName& target)
      : server_(server), deployment_(deployment), change_{.target = target, .rebuilds = true} {}

  /// Why the views cannot give the target all its rows again; "" if they can. Call it first.
  std::string obstacle() {
    for (const Table* view : deployment_.writers(change_.target)) {
      const Node* node = model_of(server_, deployment_, *view);
      if (node == nullptr) return fmt::format("the view {} writes to it too", view->name.display());
      if (!view->view.refresh.empty()) return fmt::format("the refreshable {} writes to it", view->name.display());
      const Table* source = deployment_.find(deployment_.source_of(view->name));
      if (source == nullptr || !source->keeps_history())
        return fmt::format("the source of {} keeps no rows", view->name.display());
      Feed& feed = change_.feeds.emplace_back(make_feed(server_, *node, view_of(*view), true));
      feed.succeeds = true;
      feed.comment = view->comment;
      // The sources were shown to account for the target before they were rewritten.
      feed.accepts_loss = true;
      change_.retired.push_back(retire(deployment_, *view));
      if (!change_.settings.truthy()) change_.settings = ModelConfig(*node).query_settings;
    }
    if (change_.feeds.empty()) return "its views are missing";
    own_rows_ = own_rows(server_, change_.target);
    Change trial = change_;
    prepare(server_, deployment_, trial);
    return "";
  }

  Likeness compare() {
    const Strings queries = deployed_queries(deployment_, change_.target);
    const bool can_wait = !server_.is_embedded() && can_see_inserts(server_);
    const Strings entrances = can_wait ? deployment_.entrances({change_.target}) : Strings{};
    if (can_wait) server_.note_comparison(change_.target);
    for (int tries = 1;; ++tries) {
      const std::string rows = count_sources(server_, change_);
      server_.await_inserts(entrances);
      Likeness likeness = Likeness::kDifferent;
      server_.with_settings(limits_in(change_.settings), [&] { likeness = compare_shares(queries); });
      if (likeness != Likeness::kDifferent || tries == kTries) return likeness;
      server_.await_inserts(entrances);
      if (count_sources(server_, change_) == rows) return likeness;
    }
  }

  void run(const Columns& retyped) {
    const TableName& target = change_.target;
    if (!server_.is_embedded()) {
      change_.compared_at = server_.number("select max(toInt64OrZero(comment)) from system.columns where " +
                                           note_of(target).located("table"));
    }
    apply(server_, deployment_, change_, [&](const Relation& draft) {
      server_.db.run(fmt::format("create table {} as {}", draft.render(), target.sql()));
      if (!retyped.empty()) server_.dialect.alter_columns(server_.db, draft, {.retype = retyped});
      if (!own_rows_.empty()) {
        server_.db.run(fmt::format("insert into {0} ({1}) select {1} from (\n{2}\n)", draft.render(),
                                   column_list(server_.describe(own_rows_)), own_rows_));
      }
    });
    record_fill(server_, deployment_, change_);
  }

 private:
  /// The target's own rows went to the host that the run reached.
  Likeness compare_shares(const Strings& queries) {
    const std::string entry = server_.db.reach().host;
    Likeness least = Likeness::kSame;
    holds_on_each_share(server_, change_.target, sources_after(deployment_, change_), [&] {
      Strings all = queries;
      if (!own_rows_.empty() && server_.db.reach().host == entry) all.insert(all.begin(), own_rows_);
      const Likeness found = compare_rows(server_, change_.target, all);
      if (found != Likeness::kSame) least = found;
      return found != Likeness::kDifferent;
    });
    return least;
  }

  Server& server_;
  const Deployment& deployment_;
  Change change_;
  std::string own_rows_;
};

/// Notes that the target is due for a refill, or says why it can have none.
std::string try_to_schedule(Server& server, const TableName& target) {
  if (server.refill_state(target) == RefillState::kDue) return "";
  const Deployment deployment = server.read({target});
  const Table* table = deployment.find(target);
  if (table == nullptr) return "it is missing";
  if (is_noted(deployment, *table)) {
    server.note_refill(target, RefillState::kDue);
    return "";
  }
  try {
    if (!deployment.work_of(target).empty()) return "a change to its views is unfinished";
    Refill refill(server, deployment, target);
    if (std::string why = refill.obstacle(); !why.empty()) return why;
    if (refill.compare() == Likeness::kDifferent)
      return "its rows are not those that its views' queries give, so a refill would lose history";
  } catch (const Error& error) {
    if (error.kind == ErrorKind::kInterrupted || (error.kind == ErrorKind::kDatabase && !is_refusal(error))) throw;
    return fmt::format("it cannot be refilled ({})", trim(error.cause));
  }
  schedule_refill(server, *table);
  return "";
}

/// Whether a batch, a swap or a change to the views of a table that the target's views read is waiting for a later run
/// to finish it.
bool has_unfinished_source(const Deployment& deployment, const TableName& target) {
  return std::ranges::any_of(deployment.upstream({target}), [&](const TableName& source) {
    const auto has = [&](const char* purpose) { return deployment.find(work_name(source, purpose)) != nullptr; };
    return has("stage") || has("swap") || has("journal");
  });
}

void refill_copy(Server& server, const TableName& target) {
  const Deployment deployment = settle(server, target, {target}, false);
  const Table* table = deployment.find(target);
  const bool is_due =
      table != nullptr && (is_noted(deployment, *table) ||
                           (server.refill_state(target) == RefillState::kDue && !server.was_rebuilt(target)));
  if (is_due) {
    Refill refill(server, deployment, target);
    if (const std::string why = refill.obstacle(); !why.empty()) {
      throw runtime_error("It cannot be refilled, because {}.", why)
          .hint(
              fmt::format("Rebuild it with --full-refresh. To keep it as it is, drop {}.", note_of(target).display()));
    }
    if (refill.compare() != Likeness::kSame) {
      expect_rewrite(server, targets_below(server, deployment, target, Reading::kAny), Rewrite::kUnseen);
      server.build.inform(
          fmt::format("Refilling {}, since a table that its views read was rewritten.", target.display()));
      refill.run({});
    }
    if (has_unfinished_source(deployment, target))
      return schedule_refill(server, server.table(target).value_or(*table));
  }
  if (deployment.find(note_of(target)) != nullptr) {
    server.db.run("drop table if exists " + note_of(target).sql());
    server.forget();
  }
  server.note_refill(target, is_due ? RefillState::kDone : RefillState::kNone);
}

}  // namespace

void schedule_refill(Server& server, const Table& target) {
  const std::string note = note_of(target.name).sql();
  const std::string comment =
      literal(std::string(kNote) + (is_on_cluster(server) ? server.uuids(target.name) : target.uuid));
  server.db.run(
      server.table(note_of(target.name))
          ? fmt::format("alter table {} modify comment {}", note, comment)
          : fmt::format(
                "create table if not exists {} (a UInt8 comment '{}') engine = MergeTree order by tuple() comment {}",
                note, server.compared_at(target.name), comment));
  server.note_refill(target.name, RefillState::kDue);
  server.forget();
}

void expect_rewrite(Server& server, const TableNames& targets, Rewrite rewrite) {
  for (const TableName& target : targets) {
    on_each_shard(server, target, [&](bool /*first*/) {
      if (server.refill_state(target) == RefillState::kImpossible && rewrite != Rewrite::kCountedTwice) return;
      const std::string why = try_to_schedule(server, target);
      if (why.empty()) return;
      const Node* owner = server.node_at(target);
      if (rewrite == Rewrite::kUnlikely ||
          (owner != nullptr && server.is_fully_refreshed(*owner) && !server.was_built(*owner)))
        return;
      const std::string remedy =
          owner == nullptr ? "Empty it, and make its views again."
                           : fmt::format("To give it what its queries give: flowstone run --full-refresh --select {}+1",
                                         owner->name);
      // An engine that replaces rows keeps one of the two.
      const std::optional<Table> table = rewrite == Rewrite::kCountedTwice ? server.table(target) : std::nullopt;
      if (table && !contains(table->engine, "Replacing") && table->engine != "Null" && !server.is_empty(target)) {
        throw runtime_error(
            "This batch replaces rows of {}, which {} would then count twice. That table is kept as it is, because {}. "
            "No row was changed.",
            server.build.relation.display(), target.display(), why)
            .hint(remedy + "\nOr make its views `refreshable`, or give it a ReplacingMergeTree engine.");
      }
      if (server.refill_state(target) == RefillState::kImpossible || rewrite == Rewrite::kCountedTwice) return;
      server.note_refill(target, RefillState::kImpossible);
      server.build.warn(
          fmt::format("{} does not get the rows that this run rewrites in {}. It is kept as it is, because {}. {}",
                      target.display(), server.build.relation.display(), why, remedy));
    });
  }
}

bool are_readers_due(const Server& server, const Deployment& deployment, const TableName& table) {
  TableNames reached = targets_below(server, deployment, table, Reading::kFired);
  const auto is_due = [&](const TableName& reader) {
    const Table* view = deployment.find(reader);
    const Table* target = view != nullptr ? deployment.find(view->view.target) : nullptr;
    return target != nullptr && model_of(server, deployment, *view) != nullptr &&
           server.refill_state(target->name) == RefillState::kDue && is_noted(deployment, *target);
  };
  reached.push_back(table);
  return std::ranges::all_of(reached, [&](const TableName& name) {
    const Table* read = deployment.find(name);
    return read != nullptr && std::ranges::all_of(read->readers, is_due);
  });
}

bool may_need_refill(Server& server, const TableName& target) {
  // What the run has read is of one host.
  return is_on_cluster(server) || server.refill_state(target) == RefillState::kDue ||
         server.known()->find(note_of(target)) != nullptr;
}

void refill_if_due(Server& server, const TableName& target) {
  with_each_copy(server, target, [&] {
    if (server.refill_state(target) == RefillState::kDue || server.table(note_of(target))) refill_copy(server, target);
  });
}

bool refill_with_types(Server& server, const TableName& target, const Columns& retyped) {
  if (!try_to_schedule(server, target).empty()) return false;
  const Deployment deployment = server.read({target});
  Refill refill(server, deployment, target);
  if (!refill.obstacle().empty()) return false;
  expect_rewrite(server, targets_below(server, deployment, target, Reading::kAny), Rewrite::kUnlikely);
  refill.run(retyped);
  schedule_refill(server, server.table(target).value_or(Table{target}));
  return true;
}

void finish_refills(Server& server) {
  const std::shared_ptr<const Deployment> known = server.known();
  for (const TableName& target : known->with_work("journal")) {
    try {
      const bool is_refill =
          known->find(note_of(target)) != nullptr && server.refill_state(target) == RefillState::kNone;
      if (!is_refill && !has_stopped_consumers(server, *known, target)) continue;
      // The change may be that of another thread.
      const Server::Locks locks = server.hold({target});
      with_each_copy(server, target, [&] { settle(server, target, {target}, false); });
    } catch (const Error& error) {
      // It is for the target's own nodes to report.
      if (error.kind == ErrorKind::kInterrupted) throw;
    }
    server.db.release(false);
    server.forget();
  }
}

void with_each_copy(Server& server, const TableName& target, const std::function<void()>& work) {
  // Claimed here, since Server::with_target would end the node's own claim together with one that it took.
  server.db.claim(server.relation(target));
  server.with_target(target, [&] { on_each_shard(server, target, [&](bool /*first*/) { work(); }); });
}

}  // namespace flowstone::clickhouse::views
