#include "engine/clickhouse/copy.h"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "base/clock.h"
#include "engine/clickhouse/cluster.h"
#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/drain.h"
#include "engine/clickhouse/journal.h"
#include "engine/clickhouse/tables.h"
#include "engine/server_codes.h"
#include "jinja/json.h"
#include "jinja/ops.h"

namespace flowstone::clickhouse {
namespace {

using jinja::Value;

constexpr int kFormat = 1;
constexpr std::string_view kNoUuid = "00000000-0000-0000-0000-000000000000";
// A part's name has its partition, and the first and the last of the inserts that were merged into it.
constexpr std::string_view kFirstBlock = "toInt64(splitByChar('_', _part)[2])";
constexpr std::string_view kLastBlock = "toInt64(splitByChar('_', _part)[3])";

/// A table as the host that we have reached has it.
struct Stored {
  std::string engine;
  std::string definition;  ///< The engine with its arguments and clauses.
  std::string uuid;
  std::string comment;

  bool has_parts() const { return engine.ends_with("MergeTree"); }
  /// An engine that keeps one row for each key can take an insert and not grow.
  bool shows_progress() const { return has_parts() || engine.ends_with("Log") || engine == "Memory"; }
  /// Whether a row that arrives out of turn gives the same table, and stays the row that it was.
  bool keeps_rows_apart() const {
    if (!has_parts() || !merges_rows(engine)) return true;
    if (!engine.ends_with("ReplacingMergeTree") || !definition.starts_with(engine + "(")) return false;
    // A version column decides between two rows, whichever came last. A replica's path and name are strings.
    const std::string_view arguments = std::string_view(definition).substr(0, definition.find(')'));
    return !arguments.ends_with('\'') && !arguments.ends_with('(');
  }
};

std::optional<Stored> find_stored(Executor& db, const Relation& table) {
  const auto rows =
      db.lookup("select engine, engine_full, toString(uuid), comment from system.tables where " + located(table));
  if (rows.empty()) return std::nullopt;
  const auto text = [&](std::size_t column) { return jinja::to_string(rows[0][column]); };
  return Stored{text(0), text(1), text(2), text(3)};
}

/// How far the inserts into a table have come. Merges do not change it.
struct Progress {
  std::int64_t total = 0;
  /// The number of the last insert, where one counter numbers them all. Replicas and shards have several.
  std::optional<std::int64_t> newest;

  bool is_past(const Progress& earlier) const {
    return newest && earlier.newest ? *newest > *earlier.newest : total != earlier.total;
  }
};

class Rewrite {
 public:
  Rewrite(Executor& db, const Relation& table, Stored stored)
      : db_(db),
        table_(table.as("table")),
        holder_(holder_of(db, table).as("table")),
        stored_(std::move(stored)),
        cluster_(db.reach().cluster != nullptr ? &HouseCluster::of(db) : nullptr) {}

  bool run(const FillDraft& fill, const std::function<std::string(const Relation&)>& create) {
    const Relation draft = create_draft(db_, table_, create);
    const std::string mutated = mutations();
    start_ = progress(holder_);
    take_snapshot(find_stored(db_, holder_.suffixed(kDraftSuffix)).value().uuid);
    fill(draft, stored_.keeps_rows_apart() ? copy_journal(table_) : table_);
    if (mutations() != mutated || (!stored_.keeps_rows_apart() && progress(holder_).is_past(start_))) {
      drop_snapshot();
      drop_old(kDraftSuffix);
      return false;
    }
    const Relation old = exchange_relations(db_, draft, table_);
    carry_over(old.identifier == draft.identifier ? kDraftSuffix : kBackupSuffix);
    return true;
  }

  void resume(const Value& journal) {
    start_ = {journal["total"].as_int(),
              journal["newest"].is_int() ? std::optional(journal["newest"].as_int()) : std::nullopt};
    // With no UUIDs, the swap is a pair of renames, and only that makes a backup.
    const std::string_view suffix = stored_.uuid == kNoUuid ? kBackupSuffix : kDraftSuffix;
    const std::optional<Stored> old = find_stored(db_, holder_.suffixed(suffix));
    const std::optional<Stored> stage = find_stored(db_, stage_table(table_));
    const bool is_staged = stage && Journal::parse(stage->comment, cluster_ != nullptr);
    if (is_staged || !old || old->uuid != jinja::to_string(journal["old_uuid"]) ||
        stored_.uuid != jinja::to_string(journal["new_uuid"]))
      return drop_snapshot();
    drop_stage(db_, table_);
    carry_over(suffix);
  }

 private:
  bool sharded() const { return is_sharded(db_, table_); }

  /// Changes when an update or a delete of the table begins or ends, as far as the user may see. The copy would undo
  /// it.
  std::string mutations() const {
    if (!stored_.has_parts()) return "";
    const std::string each = "select mutation_id, is_done from system.mutations where " + located(holder_, "table");
    try {
      return jinja::to_string(
          db_.lookup("select toString((max(toInt64(extract(mutation_id, '[0-9]+'))), countIf(not is_done))) from " +
                     from_all_hosts(db_, each))
              .at(0)
              .at(0));
    } catch (const Error& error) {
      if (!has_code(error, kAccessDenied)) throw;
      return "";
    }
  }

  Progress progress(const Relation& holder) const {
    if (cluster_ != nullptr) cluster_->sync(db_, holder);
    const std::string each =
        stored_.has_parts()
            ? fmt::format(
                  "select max({}) as last from (select distinct _partition_id as id, _part from {}) group by id",
                  kLastBlock, holder.render())
            : "select toInt64(count()) as last from " + holder.render();
    const jinja::Values row = db_.lookup(fmt::format("select toInt64(sum(last + 1)), max(last) from {}",
                                                     sharded() ? cluster_->everywhere(each) : "(" + each + ")"))
                                  .at(0);
    const bool has_one_counter = stored_.has_parts() && !sharded() && !stored_.engine.starts_with("Replicated") &&
                                 !stored_.engine.starts_with("Shared");
    return {row[0].as_int(), has_one_counter ? std::optional(row[1].as_int()) : std::nullopt};
  }

  /// Where rows cannot be told apart it stays empty, and is only the journal.
  void take_snapshot(const std::string& draft_uuid) const {
    const std::string journal =
        jinja::to_json(Value::dict({{"flowstone_copy", kFormat},
                                    {"old_uuid", stored_.uuid},
                                    {"new_uuid", draft_uuid},
                                    {"total", start_.total},
                                    {"newest", start_.newest ? Value(*start_.newest) : Value()}}));
    const Relation snapshot = copy_journal(holder_);
    db_.run(fmt::format("create table {} as {} comment {}", snapshot.render(), holder_.render(), literal(journal)));
    if (!stored_.keeps_rows_apart()) return;
    if (sharded()) cluster_->make_front(db_, copy_journal(table_), snapshot, cluster_->sharding_key(db_, table_));
    if (!stored_.has_parts() || !link_parts(snapshot)) {
      const std::string columns = column_list(describe_source(db_, table_.render()));
      db_.run(fmt::format("insert into {0} ({1})\nsettings max_partitions_per_insert_block = 0\nselect {1} from {2}",
                          copy_journal(table_).render(), columns, table_.render()));
    }
    if (cluster_ != nullptr) cluster_->sync(db_, snapshot);
  }

  /// By hard links. False if the server is too old for that, or the table has updates that are not yet in its parts.
  bool link_parts(const Relation& snapshot) const {
    try {
      db_.run(fmt::format("alter table {} attach partition all from {}", snapshot.render(), holder_.render()));
      return true;
    } catch (const Error& error) {
      if (!is_refusal(error) ||
          !db_.lookup(fmt::format("select 1 from {} limit 1", copy_journal(table_).render())).empty())
        throw;
      return false;
    }
  }

  /// The old table has the table's name and this suffix.
  void carry_over(std::string_view suffix) const {
    drain_inserts(db_, holder_);
    if (!stored_.shows_progress() || progress(holder_.suffixed(suffix)).is_past(start_)) {
      const Relation old = table_.suffixed(suffix);
      if (sharded()) cluster_->make_front(db_, old, holder_.suffixed(suffix), cluster_->sharding_key(db_, table_));
      Journal journal = stage_late_rows(old, suffix);
      // From here on the stage has them, and a run that found the snapshot would stage them again.
      drop_snapshot();
      journal.finish(db_, table_);
    } else {
      drop_snapshot();
    }
    drop_old(suffix);
  }

  Journal stage_late_rows(const Relation& old, std::string_view suffix) const {
    const std::string columns = column_list(describe_source(db_, old.render()));
    if (!stored_.keeps_rows_apart() && !start_.newest) give_up(suffix);
    const Relation stage = create_stage(db_, table_, stored_.has_parts());
    try {
      db_.run(fmt::format(
          "insert into {} ({})\nsettings max_partitions_per_insert_block = 0, insert_null_as_default = 0{}\n{}",
          stage.render(), columns, stored_.keeps_rows_apart() ? "" : ", max_threads = 1",
          stored_.keeps_rows_apart() ? rows_beyond_snapshot(old, columns) : rows_of_new_parts(old, columns)));
    } catch (const Error& error) {
      constexpr int kThrownByThrowIf = 395;
      if (!has_code(error, kThrownByThrowIf)) throw;
      drop_stage(db_, table_);
      give_up(suffix);
    }
    // Moving parts fires no materialized view, and those that read the table have had these rows.
    Journal journal{.target_uuid = uuid_of(db_, holder_)};
    if (!stored_.has_parts() || !may_move_parts(db_, table_)) {
      journal = {Journal::Mode::kInsert,
                 journal.target_uuid,
                 "",
                 columns,
                 fmt::format("select {} from {}", columns, stage.render()),
                 "",
                 merges_rows(stored_.engine)};
    }
    journal.save(db_, table_);
    return journal;
  }

  /// Only parts that hold a new insert are searched, so the rows in memory are few.
  std::string rows_beyond_snapshot(const Relation& old, const std::string& columns) const {
    const std::string suspects =
        fmt::format("select {} from {}{}", columns, old.render(),
                    start_.newest ? fmt::format(" where {} > {}", kLastBlock, *start_.newest) : "");
    const auto beyond = [&](std::string_view identity) {
      return rows_not_in(columns, identity, old.render(), copy_journal(table_).render(), suspects);
    };
    // A column that was added with a default such as now() is not stored in the older parts, and so gives other values
    // each time that they are read. Old rows would pass for new by it.
    Strings steady;
    const auto listed = db_.lookup(
        "select name, match(default_expression, '(?i)now|today|yesterday|rand|generate|time') from system.columns "
        "where default_kind in ('', 'DEFAULT') and " +
        located(copy_journal(holder_), "table"));
    for (const jinja::Values& column : listed) {
      if (!column[1].truthy()) steady.push_back(quote(column[0].as_string()));
    }
    if (steady.size() == listed.size()) return beyond(columns);
    const std::string by_steady = beyond(steady.empty() ? "1" : join(steady, ", "));
    const auto size = [&](const std::string& rows) {
      return db_.lookup(fmt::format("select count() from ({})", rows)).at(0).at(0).as_int();
    };
    return size(by_steady) < size(beyond(columns)) ? by_steady : beyond(columns);
  }

  std::string rows_of_new_parts(const Relation& old, const std::string& columns) const {
    return fmt::format("select {0} from {1} where {3} > {4} and throwIf({2} <= {4} and {3} > {4}) = 0", columns,
                       old.render(), kFirstBlock, kLastBlock, *start_.newest);
  }

  /// The old table is kept under a name that no run drops.
  [[noreturn]] void give_up(std::string_view suffix) const {
    const Relation kept = holder_.suffixed(fmt::format("__before_{}", now() / 1'000'000));
    db_.run(fmt::format("rename table {} to {}", holder_.suffixed(suffix).render(), kept.render()));
    drop_snapshot();
    throw runtime_error(
        "Another program inserted into {} just as a copy took its place, and the engine {} has merged those rows with "
        "older ones. The new table lacks them. The old one is kept as {}.",
        table_.display(), stored_.engine, kept.display())
        .hint("Insert what is missing from that table, and then drop it.");
  }

  void drop_snapshot() const {
    db_.run(drop_statement(copy_journal(holder_)));
    if (sharded()) db_.run(drop_statement(copy_journal(table_)));
  }

  void drop_old(std::string_view suffix) const {
    if (sharded()) db_.run(drop_statement(table_.suffixed(suffix)));
    db_.run(drop_statement(holder_.suffixed(suffix)));
  }

  Executor& db_;
  const Relation table_;
  const Relation holder_;
  const Stored stored_;
  const HouseCluster* cluster_;  ///< Null for one server.
  Progress start_;               ///< Of the old table, just before its snapshot was taken.
};

}  // namespace

Relation copy_journal(const Relation& table) { return work_table(table, "copy"); }

bool try_copy_and_swap(Executor& db, const Relation& table, const FillDraft& fill,
                       const std::function<std::string(const Relation&)>& create) {
  std::optional<Stored> stored = find_stored(db, holder_of(db, table));
  if (!stored) throw runtime_error("{} was dropped while it was being written.", table.display());
  return Rewrite(db, table, std::move(*stored)).run(fill, create);
}

void copy_and_swap(Executor& db, const Relation& table, const FillDraft& fill,
                   const std::function<std::string(const Relation&)>& create) {
  constexpr int kAttempts = 3;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (try_copy_and_swap(db, table, fill, create)) return;
  }
  throw runtime_error(
      "{} has to be copied, but another program keeps inserting into it or changing its rows, in a way that the copy "
      "would lose. No row was changed.",
      table.display())
      .hint("Pause that program for one run.");
}

void finish_copy(Executor& db, const Relation& table, std::string_view comment) {
  const Value journal = jinja::from_json(comment);
  if (!jinja::equal(journal["flowstone_copy"], kFormat)) {
    throw runtime_error("A newer release of Flowstone was cut off while it copied {}.", table.display())
        .hint("Run that release again to finish its work.");
  }
  Rewrite(db, table, find_stored(db, holder_of(db, table)).value_or(Stored{})).resume(journal);
}

}  // namespace flowstone::clickhouse
