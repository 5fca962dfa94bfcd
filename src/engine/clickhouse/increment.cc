#include "engine/clickhouse/increment.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <string>
#include <utility>

#include "engine/clickhouse/clone.h"
#include "engine/clickhouse/cluster.h"
#include "engine/clickhouse/copy.h"
#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/journal.h"
#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/tables.h"
#include "engine/inspector.h"
#include "engine/unique_key.h"

namespace flowstone::clickhouse {
namespace {

/// One batch on its way into the target.
class Apply {
 public:
  explicit Apply(Batch& batch)
      : batch_(batch),
        increase_(batch.increase),
        db_(batch.db),
        target_(batch.target),
        holder_(holder_of(db_, target_)),
        cluster_(db_.reach().cluster != nullptr ? &HouseCluster::of(db_) : nullptr),
        stored_(StoredTable::of(db_, holder_)) {
    if (cluster_ == nullptr) return;
    Copies copies = cluster_->survey(db_, holder_);
    stored_.uuid = joint_uuid(copies);
    if (is_sharded(db_, target_)) std::ranges::move(cluster_->survey(db_, target_), std::back_inserter(copies));
    stored_.feeds_views = std::ranges::any_of(copies, &Copy::feeds_views);
  }

  /// Columns are dropped once the batch is in, when a refusal would leave a failed run half done. So the drop is tried
  /// on an empty copy first.
  void rehearse_drops(const Columns& dropped) {
    if (dropped.empty()) return;
    const Relation draft = draft_of(holder_);
    db_.run(fmt::format("create table {} as {}", draft.render(), holder_.render()));
    try {
      change_columns(db_, draft, {.drop = dropped});
    } catch (Error& error) {
      if (error.kind != ErrorKind::kDatabase) throw;
      throw std::move(error).hint(
          "No row was written. Run with --full-refresh to rebuild the table without the column.");
    }
    db_.run(drop_statement(draft));
    // No view reads the copy, so only the table itself can show whether one needs the column.
    if (stored_.feeds_views) change_columns(db_, target_, {.drop = dropped});
  }

  const std::string& statement() const { return stored_.statement; }

  void run() {
    if (increase_.strategy != Strategy::kAppend && replaces_by_adding()) increase_.strategy = Strategy::kAppend;
    const bool needs_parts = increase_.strategy != Strategy::kAppend && increase_.strategy != Strategy::kLegacy;
    if (needs_parts ? !stored_.has_parts() : increase_.strategy == Strategy::kLegacy && !stored_.can_be_copied()) {
      throw compilation_error("The strategy '{}' does not work on {}, whose engine is {}.",
                              strategy_name(increase_.strategy), target_.display(), stored_.engine)
          .hint("Use a MergeTree engine, or the strategy 'append'.");
    }
    if (increase_.strategy == Strategy::kLegacy) return by_copy();
    increase_.deletes() ? delete_and_insert(true) : in_place("");
  }

 private:
  /// A Set holds each row once, so adding a batch whose key is the whole row replaces what it should.
  bool replaces_by_adding() const {
    if (stored_.engine != "Set") return false;
    const Key key = parse_key(*increase_.config.unique_key, increase_.columns, batch_.dialect);
    return key.size() == increase_.columns.size() && std::ranges::all_of(key, &KeyPart::is_column);
  }

  void by_copy() {
    const auto fill = [&](const Relation& draft, const Relation& source) {
      batch_.fill_by_copy(draft, source, stored_);
    };
    if (!stored_.has_parts()) return copy_and_swap(db_, target_, fill);
    // Where other programs' writes keep the copy from taking the table's place, a delete does not disturb them.
    if (!begin_copy(db_, target_, fill)()) delete_and_insert(false);
  }

  void delete_and_insert(bool may_swap) {
    const std::string condition = batch_.replaced_in(target_);
    // Asking first spares a mutation when all rows are new, and makes a bad predicate fail before there is a journal.
    const Strings touched = batch_.touched_partitions(stored_, condition);
    // One partition's new parts reach the table in one instant, so they need no swap.
    if (may_swap && may_be_cloned(db_, target_, stored_) && (!touched.empty() || spans_partitions())) {
      const Swap swap = begin_clone(db_, target_, stored_, [&](const Relation&, const Relation&) {
        batch_.fill_by_links(stored_, condition, touched);
      });
      if (swap && swap()) return;
    }
    in_place(touched.empty() ? "" : batch_.delete_statement(holder_, stored_, condition));
  }

  bool spans_partitions() const {
    if (stored_.partition_key.empty()) return false;
    try {
      return count_rows(
                 db_, fmt::format("(select distinct {} from ({}) limit 2)", stored_.partition_key, increase_.rows)) > 1;
    } catch (const Error& error) {
      // The key reads a column that the table computes, and the batch lacks.
      if (!is_refusal(error)) throw;
      return true;
    }
  }

  /// `remove` is the delete that comes first, or "".
  void in_place(const std::string& remove) {
    const Relation stage = create_stage(db_, target_, stored_.has_parts());
    batch_.insert_into(stage, stored_);
    // A privilege must not be found missing after the delete.
    if (!is_granted(db_, "insert", target_)) {
      throw Error(
          ErrorKind::kDatabase,
          fmt::format("Not enough privileges: the user may not INSERT into {}. No row was changed.", target_.display()))
          .hint("Grant it, and run again.");
    }
    Journal journal{.target_uuid = stored_.uuid, .remove = remove};
    if (increase_.strategy == Strategy::kInsertOverwrite) {
      check_partitions(stage);
      journal.mode = Journal::Mode::kReplace;
    } else if (stored_.feeds_views || !stored_.has_parts() || !may_move_parts(db_, target_)) {
      // Only an insert fires the materialized views that read the target.
      batch_.share();
      journal.mode = Journal::Mode::kInsert;
      journal.columns = column_list(increase_.columns);
      journal.rows = increase_.rows;
      journal.settings = batch_.settings_for(stored_);
      journal.merges = !stored_.is_countable();
    }
    journal.save(db_, target_);
    finish_or_abandon(journal);
  }

  /// The table keeps the partitions that it was built with, whatever `partition_by` says now. If they are larger,
  /// replacing one would delete rows that the model means to keep; if smaller, leave rows that it means to replace.
  void check_partitions(const Relation& stage) const {
    const std::string key = join(*increase_.config.partition_by, ", ");
    if (key == stored_.partition_key || "(" + key + ")" == stored_.partition_key) return;
    const auto strays = db_.lookup(
        fmt::format("select 1 from {0} where (_partition_id {3} (select distinct _partition_id from {1})) != "
                    "(toString(tuple({2})) {3} (select toString(tuple({2})) from {1})) limit 1",
                    target_.render(), stage.render(), key, is_sharded(db_, target_) ? "global in" : "in"));
    if (strays.empty()) return;
    throw compilation_error(
        "{} is not partitioned by `{}`, so 'insert_overwrite' would replace the wrong rows. No row was changed.",
        target_.display(), key)
        .hint("Run with --full-refresh to rebuild the table with the model's `partition_by`.");
  }

  /// A delete that the server refuses outright, for want of a privilege or because of a projection, has changed
  /// nothing. Kept, its journal would stop every later run, even one with another strategy.
  void finish_or_abandon(Journal& journal) {
    constexpr std::array kRefusals = {kSupportIsDisabled, kAccessDenied, kNotImplemented, 36 /* BAD_ARGUMENTS */};
    // On a cluster, one host may refuse what another has done.
    const auto size = [&] {
      return cluster_ == nullptr ? 0 : count_rows(db_, cluster_->everywhere("select 1 from " + holder_.render()));
    };
    const std::int64_t before = journal.remove.empty() ? 0 : size();
    try {
      journal.finish(db_, target_);
    } catch (const Error& error) {
      if (!journal.remove.empty() && std::ranges::any_of(kRefusals, [&](int code) { return has_code(error, code); }) &&
          size() == before)
        drop_stage(db_, target_);
      throw;
    }
  }

  Batch& batch_;
  Increase& increase_;
  Executor& db_;
  const Relation& target_;
  const Relation holder_;
  const HouseCluster* cluster_;  ///< Null for one server.
  StoredTable stored_;           ///< On a cluster, its UUID and its views are those of all hosts.
};

}  // namespace

std::string apply_batch(Batch& batch, const Columns& dropped) {
  Apply apply(batch);
  apply.rehearse_drops(dropped);
  apply.run();
  return apply.statement();
}

}  // namespace flowstone::clickhouse
