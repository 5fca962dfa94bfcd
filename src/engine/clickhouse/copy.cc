#include "engine/clickhouse/copy.h"

#include <memory>
#include <optional>
#include <utility>

#include "base/clock.h"
#include "engine/clickhouse/clone.h"
#include "engine/clickhouse/cluster.h"
#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/drain.h"
#include "engine/clickhouse/journal.h"
#include "engine/clickhouse/late_rows.h"
#include "engine/clickhouse/ledger_store.h"
#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/table_state.h"
#include "engine/clickhouse/tables.h"
#include "jinja/json.h"
#include "jinja/ops.h"

namespace flowstone::clickhouse {
namespace {

using jinja::Value;

constexpr int kFormat = 1;

/// What the snapshot's comment says of a copy.
struct CopyJournal {
  std::string old_uuid;
  std::string new_uuid;
  TableState start;                  ///< The old table's state just before its snapshot was taken.
  std::optional<TableState> filled;  ///< The draft's state just before the swap. Without it, the swap is not undone.
  bool needs_quiet = false;          ///< Whether an insert before the swap forbids it.
  bool goes_back = false;            ///< Whether the swap is being undone.

  static CopyJournal parse(const Value& fields) {
    return {jinja::to_string(fields["old_uuid"]),
            jinja::to_string(fields["new_uuid"]),
            TableState::from_fields(fields),
            fields["filled"].is_dict() ? std::optional(TableState::from_fields(fields["filled"])) : std::nullopt,
            fields["quiet"].truthy(),
            fields["back"].truthy()};
  }

  std::string sql() const {
    const Value fields = Value::dict({{"flowstone_copy", kFormat},
                                      {"old_uuid", old_uuid},
                                      {"new_uuid", new_uuid},
                                      {"filled", filled ? filled->fields() : Value()},
                                      {"quiet", needs_quiet},
                                      {"back", goes_back}});
    fields.as_dict().update(start.fields().as_dict());
    return literal(jinja::to_json(fields));
  }
};

class Rewrite {
 public:
  Rewrite(Executor& db, const Relation& table, StoredTable stored)
      : db_(db),
        table_(table.as("table")),
        holder_(holder_of(db, table).as("table")),
        stored_(std::move(stored)),
        cluster_(db.reach().cluster != nullptr ? &HouseCluster::of(db) : nullptr) {}

  void fill_copy(const FillDraft& fill, const DraftDefinition& create) {
    journal_.needs_quiet = !stored_.keeps_rows_apart() || would_fire_views(db_, table_, stored_);
    journal_.start = state_of(holder_);
    const Relation draft = create_tables(create);
    if (!stored_.keeps_rows_apart()) return fill(draft, table_);
    if (!stored_.has_parts() || !link_all_parts(db_, holder_, copy_journal(holder_)))
      copy_rows(db_, table_, copy_journal(table_));
    if (cluster_ != nullptr) cluster_->sync(db_, copy_journal(holder_));
    fill(draft, copy_journal(table_));
  }

  /// False, with nothing made, if the table's parts cannot be listed.
  bool fill_clone(const FillDraft& fill) {
    is_clone_ = true;
    journal_.needs_quiet = true;
    journal_.start = state_of(holder_);
    if (!journal_.start.parts) return false;
    const Relation draft = create_tables({});
    link_partitions(db_, table_, copy_journal(table_), stored_partitions(db_, table_));
    fill(draft, table_);
    return true;
  }

  bool swap() {
    note_filled_draft();
    const bool is_ready = !is_clone_ || can_swap_clone();
    // This look comes last, to leave the least time in which a write can miss it.
    const Written written =
        journal_.start.is_mutating ? Written::kOther : state_of(holder_).written_since(journal_.start);
    if (!is_ready || written == Written::kOther || (journal_.needs_quiet && written != Written::kNothing)) {
      discard_copy(db_, table_);
      return false;
    }
    // Ctrl-C must not leave other programs' late rows out of the table until the next run.
    std::optional<Shield> shield;
    if (is_clone_) shield.emplace(db_);
    const Relation draft = table_.suffixed(kDraftSuffix);
    return settle(exchange_relations(db_, draft, table_).identifier == draft.identifier ? kDraftSuffix : kBackupSuffix);
  }

  void resume(CopyJournal journal) {
    journal_ = std::move(journal);
    journal_.needs_quiet = journal_.needs_quiet || !stored_.keeps_rows_apart();
    // Since the kill, a TTL may have dropped parts, which must not pass for another program's doing.
    if (contains(stored_.definition, " TTL ")) journal_.start.parts.reset();
    // Where a database cannot exchange tables, the swap is a pair of renames, and only that makes a backup.
    const bool has_backup = StoredTable::find(db_, holder_.suffixed(kBackupSuffix)).has_value();
    const std::string_view suffix = has_backup || stored_.uuid == kNoUuid ? kBackupSuffix : kDraftSuffix;
    const std::optional<StoredTable> retired = StoredTable::find(db_, holder_.suffixed(suffix));
    const auto is_in_place = [&](const std::string& live, const std::string& other) {
      return retired && stored_.uuid == live && retired->uuid == other;
    };
    const bool is_swapped = is_in_place(journal_.new_uuid, journal_.old_uuid);
    const bool is_back = journal_.goes_back && is_in_place(journal_.old_uuid, journal_.new_uuid);
    const std::optional<StoredTable> stage = StoredTable::find(db_, stage_table(table_));
    if ((!is_swapped && !is_back) || (stage && Journal::parse(stage->comment, cluster_ != nullptr))) {
      if (is_swapped) move_ledger();
      return drop_snapshot();
    }
    drop_stage(db_, table_);
    if (is_back) return settle_back();
    settle(suffix);
  }

 private:
  bool sharded() const { return is_sharded(db_, table_); }
  TableState state_of(const Relation& holder) const { return TableState::read(db_, holder, stored_, sharded()); }

  /// Makes the draft and the snapshot, both empty, and gives the draft. Where rows cannot be told apart, the snapshot
  /// stays empty and is only the journal.
  Relation create_tables(const DraftDefinition& create) {
    Relation draft = create_draft(db_, table_, create);
    journal_.old_uuid = stored_.uuid;
    journal_.new_uuid = StoredTable::of(db_, holder_.suffixed(kDraftSuffix)).uuid;
    const Relation snapshot = copy_journal(holder_);
    db_.run(fmt::format("create table {} as {} comment {}", snapshot.render(), holder_.render(), journal_.sql()));
    if (sharded()) make_front(copy_journal(table_), snapshot);
    return draft;
  }

  void make_front(const Relation& front, const Relation& local) const {
    cluster_->make_front(db_, front, local, cluster_->sharding_key(db_, table_));
  }

  void save_journal() const {
    db_.run(fmt::format("alter table {} modify comment {}", copy_journal(holder_).render(), journal_.sql()));
  }

  /// Makes it possible to undo the swap, where one statement can do that and the new table's writes can be seen.
  void note_filled_draft() {
    if (cluster_ != nullptr || stored_.uuid == kNoUuid || !stored_.shows_progress()) return;
    journal_.filled = state_of(holder_.suffixed(kDraftSuffix));
    try {
      save_journal();
    } catch (const Error& error) {
      if (!has_code(error, kAccessDenied)) throw;
      journal_.filled.reset();
    }
  }

  /// Whether the swap could be undone, the clone is defined as the table is, and no write is under way. The run would
  /// have to wait for such a write, and readers would not see its rows meanwhile.
  bool can_swap_clone() const {
    return journal_.filled && journal_.filled->parts && journal_.filled->definition == journal_.start.definition &&
           !db_.lookup("select " + count_of_open_writes(table_)).at(0).at(0).truthy();
  }

  /// Comes after the swap, when the old table has the table's name and this suffix. False if it undoes the swap.
  bool settle(std::string_view suffix) {
    drain_writes(db_, holder_);
    const Written written =
        stored_.shows_progress() ? state_of(holder_.suffixed(suffix)).written_since(journal_.start) : Written::kInserts;
    std::optional<Journal> late;
    if (written == Written::kNewParts || written == Written::kInserts) {
      if (sharded()) make_front(table_.suffixed(suffix), holder_.suffixed(suffix));
      late = stage_late_rows(db_, table_, stored_,
                             {table_.suffixed(suffix), journal_.start.newest, journal_.needs_quiet,
                              stored_.keeps_rows_apart() ? std::optional(copy_journal(table_)) : std::nullopt,
                              journal_.filled ? journal_.filled->last_mutation : std::nullopt});
    }
    const bool stands = written == Written::kNothing || late;
    if (!stands && suffix == kDraftSuffix && can_go_back()) {
      journal_.goes_back = true;
      save_journal();
      exchange_relations(db_, table_.suffixed(kDraftSuffix), table_);
      settle_back();
      return false;
    }
    move_ledger();
    if (!stands) give_up(suffix);
    conclude(late, suffix);
    return true;
  }

  /// Whether all that the new table has had since the swap can be carried back to the old one.
  bool can_go_back() const {
    if (!journal_.filled) return false;
    const Written written = state_of(holder_).written_since(*journal_.filled);
    return written == Written::kNothing ||
           (written == Written::kNewParts && journal_.filled->definition == journal_.start.definition &&
            !would_fire_views(db_, table_, stored_));
  }

  /// Comes after the second swap, when the old table has its name again.
  void settle_back() const {
    drain_writes(db_, holder_);
    const Relation draft = table_.suffixed(kDraftSuffix);
    const TableState filled = journal_.filled.value_or(TableState{});
    const Written written = state_of(draft).written_since(filled);
    std::optional<Journal> late;
    if (written == Written::kNewParts) late = stage_late_rows(db_, table_, stored_, {draft, filled.newest, true});
    if (written != Written::kNothing && !late) give_up(kDraftSuffix);
    conclude(late, kDraftSuffix);
  }

  void move_ledger() const {
    if (stored_.has_ledger && cluster_ == nullptr && journal_.old_uuid != journal_.new_uuid)
      move_ledger_row(db_, table_, journal_.old_uuid, journal_.new_uuid);
  }

  /// Adds the late rows, if there are any, and drops the table that has this suffix.
  void conclude(std::optional<Journal>& late, std::string_view suffix) const {
    // The stage has the late rows by now, and a run that found the snapshot would stage them again.
    drop_snapshot();
    if (late) late->finish(db_, table_);
    drop_with_front(db_, table_, [&](const Relation& name) { return name.suffixed(suffix); });
  }

  /// Keeps the table that has this suffix under a name that no run drops, and fails.
  [[noreturn]] void give_up(std::string_view suffix) const {
    const Relation kept = holder_.suffixed(fmt::format("__before_{}", now() / 1'000'000));
    db_.run(fmt::format("rename table {} to {}", holder_.suffixed(suffix).render(), kept.render()));
    drop_snapshot();
    throw runtime_error(
        "Another program wrote to {} just as a copy took its place, and those writes cannot be carried over. The table "
        "lacks them. The one that got them is kept as {}.",
        table_.display(), kept.display())
        .hint("Compare the two, repeat what is missing, and then drop the one that is kept.");
  }

  void drop_snapshot() const { drop_with_front(db_, table_, copy_journal); }

  Executor& db_;
  const Relation table_;
  const Relation holder_;
  const StoredTable stored_;
  const HouseCluster* cluster_;  ///< Null for one server.
  CopyJournal journal_;
  bool is_clone_ = false;
};

}  // namespace

Relation copy_journal(const Relation& table) { return work_table(table, "copy"); }

Swap begin_copy(Executor& db, const Relation& table, const FillDraft& fill, const DraftDefinition& create) {
  const auto rewrite = std::make_shared<Rewrite>(db, table, StoredTable::of(db, holder_of(db, table)));
  rewrite->fill_copy(fill, create);
  return [rewrite] { return rewrite->swap(); };
}

Swap begin_clone(Executor& db, const Relation& table, const StoredTable& stored, const FillDraft& fill) {
  const auto rewrite = std::make_shared<Rewrite>(db, table, stored);
  try {
    if (!can_give_way_to_clone(db, table, stored) || !rewrite->fill_clone(fill)) return {};
  } catch (const Error& error) {
    // A disk may have no links, or a predicate may name the table. A fault of the batch shows again in the caller's
    // other way.
    if (!is_refusal(error)) throw;
    discard_copy(db, table);
    return {};
  }
  return [rewrite] { return rewrite->swap(); };
}

void discard_copy(Executor& db, const Relation& table) {
  drop_with_front(db, table, copy_journal);
  drop_with_front(db, table, draft_of);
}

void copy_and_swap(Executor& db, const Relation& table, const FillDraft& fill, const DraftDefinition& create) {
  constexpr int kAttempts = 3;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (begin_copy(db, table, fill, create)()) return;
  }
  throw kept_busy(table);
}

Error kept_busy(const Relation& table) {
  return runtime_error(
             "{} has to be copied, but another program keeps inserting into it or changing its rows, in a way that the "
             "copy would lose. No row was changed.",
             table.display())
      .hint("Pause that program for one run.");
}

void finish_copy(Executor& db, const Relation& table, std::string_view comment) {
  const Value journal = jinja::from_json(comment);
  if (!jinja::equal(journal["flowstone_copy"], kFormat)) {
    throw runtime_error("A newer release of Flowstone was cut off while it copied {}.", table.display())
        .hint("Run that release again to finish its work.");
  }
  Rewrite(db, table, StoredTable::find(db, holder_of(db, table)).value_or(StoredTable{}))
      .resume(CopyJournal::parse(journal));
}

}  // namespace flowstone::clickhouse
