#include "verify/table.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "compare/nondeterminism.h"
#include "engine/cluster.h"
#include "engine/inspector.h"
#include "materialize/edits.h"
#include "materialize/repeated_keys.h"
#include "materialize/schema_change.h"
#include "materialize/sql_change.h"
#include "verify/next_run.h"
#include "verify/repair_rules.h"

namespace flowstone::verify {
namespace {

constexpr std::string_view kPendingWritten =
    "Pending rows were written too, since the next run could have passed them over.";

/// One comparison of an incremental model's table with its query, and the repair of what it found.
class Comparison {
 public:
  explicit Comparison(VerifiedModel& verified)
      : verified_(verified),
        db_(verified.session),
        dialect_(verified.dialect),
        relation_(verified.build.relation),
        query_(verified.query),
        store_(verified.comparer->open(db_, relation_)),
        layout_(db_, dialect_, *verified.comparer),
        nondeterminism_(db_, layout_, *store_, {[&verified](std::int64_t seconds) { return verified.later(seconds); }}),
        diff_(layout_),
        next_run_(verified, *store_, layout_) {}

  Verdict run() {
    Verdict verdict = compare();
    if (verdict.status == Status::kMatch) verdict = unless_floats_hide_drift(std::move(verdict));
    if (verdict.status == Status::kDrift) apply_repair_rules(verified_, layout_, diff_, verdict);
    verdict.left_out = layout_.left_out;
    add_missing(verdict.notes, nondeterminism_.notes());
    return verdict;
  }

  /// Pending rows are the next run's, unless the rows written here would make it pass them over.
  void repair(Verdict& verdict) {
    refuse_repeated_keys();
    Diff::Scope scope{.extra = verdict.deletes(verified_.repair)};
    if (verdict.missing > 0 && layout_.key.empty() && diff_.has_pending_extra()) {
      scope.pending = true;
      verdict.notes.emplace_back(
          "Pending rows were written too, since one of them may be an old version of a missing row.");
    } else if (verdict.pending > 0 && !db_.in_transaction() && !next_run_.still_loads(diff_, repaired(scope))) {
      // Without a transaction that must be known beforehand, as a kill could come before a second write.
      scope.pending = true;
      verdict.notes.emplace_back(kPendingWritten);
    }
    write(scope, verdict);
    verdict.note_unfired(store_->readers);
  }

 private:
  void write(Diff::Scope scope, Verdict& verdict) const {
    Build& build = verified_.build;
    Relation added = relation_;
    added.external = in_brackets(diff_.added(scope));
    const Fit fit = fit_table(build, added, db_.describe(added), OnSchemaChange::kFail);
    // Another program may insert a row under the same key meanwhile, so rows are removed by all their values. That will
    // not do where rows merge, or where a new type changes their hashes.
    const bool by_identity = store_->is_isolated || store_->merges || !fit.changes.empty();
    const std::string identity = by_identity ? layout_.identity() : layout_.fingerprint();
    const std::string removed =
        identity == layout_.identity() && (store_->merges || !layout_.key.empty())
            ? diff_.touched(scope)
            : fmt::format("select distinct {} as id from ({})", identity, diff_.replaced(scope));
    publish_edits(build, {relation_, identity, removed, {diff_.kept(scope), diff_.added(scope)}}, fit);
    for (const Column& column : fit.changes.retype)
      verdict.notes.push_back(fmt::format("The column {} is now {}; no value changed.", column.name, column.type));
  }

  Verdict compare() {
    if (std::string why = lay_out(); !why.empty()) return unverifiable(std::move(why));
    const std::string actual = store_->rows();
    std::string expected = this->expected({});
    if (std::optional<Verdict> verdict = nondeterminism_.settle(diff_, expected, actual)) return *verdict;

    const auto measure = [&] {
      if (store_->merges && !store_->adds_up) expected = this->expected({actual, layout_.field_names()});
      diff_.gather(expected, actual);
      std::string note = next_run_.classify(diff_, expected);
      Verdict verdict = diff_.verdict();
      if (!note.empty()) verdict.notes.push_back(std::move(note));
      return verdict;
    };
    const Verdict verdict = nondeterminism_.without_chance(
        measure(), diff_, [&] { return diff_.suspect(expected, actual) ? measure() : Verdict{}; });
    return verdict.status == Status::kDrift && was_written() ? unverifiable("the table was being written meanwhile")
                                                             : verdict;
  }

  /// Whole numbers and decimals that are compared as floats are equal only if the floats hold them.
  Verdict unless_floats_hide_drift(Verdict verdict) const {
    for (const auto& [own, in_query] : exact_as_floats_) {
      const auto field = std::ranges::find(layout_.fields, own.name, &Field::name);
      if (field == layout_.fields.end() || field->is_rounded()) continue;
      Relation rows = relation_;
      if (in_query) rows.external = in_brackets(query_);
      const std::string& type = dialect_.find_column(layout_.columns, own.name)->type;
      if (const std::optional<std::string> value = dialect_.inspector().changed_value(db_, rows, own, type)) {
        return unverifiable(fmt::format("the column {} must be compared as {}, which does not hold its value {}",
                                        own.name, type, *value));
      }
    }
    return verdict;
  }

  /// Gives the reason if the two cannot be compared.
  std::string lay_out() {
    if (!store_->obstacle.empty()) return store_->obstacle;
    const Columns given = db_.describe(in_brackets(query_));
    if (std::string why = schema_obstacle(dialect_, given, store_->columns); !why.empty()) return why;
    for (const Column& column : store_->columns) {
      const Column& own = *dialect_.find_column(given, column.name);
      if (store_->imitated ? !fits(own, column) || !layout_.add(column, column, store_->rows())
                           : !layout_.add(column, own, store_->rows())) {
        return fmt::format("the column {} is {} in the table and {} in the model", column.name, column.type, own.type);
      }
      if (!store_->imitated && dialect_.family(layout_.columns.back().type) == TypeFamily::kFloat) {
        for (const Column* side : {&column, &own}) {
          const TypeFamily family = dialect_.family(side->type);
          if (family == TypeFamily::kInteger || family == TypeFamily::kDecimal)
            exact_as_floats_.emplace_back(Column{column.name, side->type}, side == &own);
        }
      }
      // No table can hold a bare NULL or an empty list as it is typed.
      const TypeFamily family = dialect_.family(own.type);
      if (own.type != column.type && (family == TypeFamily::kNull || family == TypeFamily::kOther))
        casts_.push_back(fmt::format("cast({0} as {1}) as {0}", dialect_.quote(own.name), layout_.columns.back().type));
    }
    const ModelConfig& config = verified_.build.config();
    const Strings key = store_->merges                    ? store_->key
                        : verified_.model.is_microbatch() ? *config.unique_key
                                                          : dialect_.key(dialect_.strategy(config), config);
    layout_.key = parse_key(key, store_->columns, dialect_);
    layout_.leave_out_listed(*store_, *config.verify_ignore);
    protect_unmerged(layout_, config);
    return layout_.obstacle();
  }

  /// An imitation has the table's types, which must not hide a difference by changing a value.
  bool fits(const Column& own, const Column& column) const {
    if (own.type == column.type || verified_.comparer->content(column) != dialect_.quote(column.name)) return true;
    Relation rows = relation_;
    rows.external = in_brackets(query_);
    return !dialect_.inspector().changed_value(db_, rows, own, column.type);
  }

  std::string expected(const Store::Favourites& favourites) const {
    if (store_->imitated) return store_->imitate(db_, "_flowstone_rebuild", {query_}, favourites);
    return casts_.empty() ? in_brackets(query_)
                          : fmt::format("(select * replace ({}) from {})", join(casts_, ", "), in_brackets(query_));
  }

  /// A full refresh of a merge would refuse them too.
  void refuse_repeated_keys() const {
    if (verified_.build.config().strategy != Strategy::kMerge || layout_.key.empty()) return;
    const std::string samples = repeated_keys(db_, dialect_, in_brackets(query_), layout_.key);
    if (samples.empty()) return;
    throw runtime_error("The query gives duplicate values of the unique_key, so nothing was repaired. For example:{}",
                        samples)
        .hint("Keep one row for each key in the query.");
  }

  /// Whether a run changed the table between two statements of the comparison. A repair holds the claim, which keeps
  /// runs out.
  bool was_written() const {
    if (store_->is_isolated || verified_.repair.wanted) return false;
    return !diff_.is_current(store_->rows()) || !verified_.comparer->open(db_, relation_)->obstacle.empty();
  }

  std::string repaired(Diff::Scope scope) const {
    Strings parts = {
        fmt::format("select * from {} where {} not in ({})", store_->rows(), layout_.identity(), diff_.touched(scope)),
        diff_.kept(scope), diff_.added(scope)};
    for (std::string& part : parts) part = layout_.select_cast(in_brackets(part));
    return in_brackets(join(parts, "\nunion all\n"));
  }

  VerifiedModel& verified_;
  Session& db_;
  const Dialect& dialect_;
  const Relation& relation_;
  const std::string query_;
  const std::unique_ptr<Store> store_;
  Layout layout_;
  Nondeterminism nondeterminism_;
  Diff diff_;
  NextRun next_run_;
  Strings casts_;
  std::vector<std::pair<Column, bool>>
      exact_as_floats_;  ///< Exact numbers beside floats, and whether they are the query's.
};

/// A table that is `proved` to follow the model's SQL counts as built by it, so runs stop saying that it has changed.
void keep_entry(VerifiedModel& verified, std::optional<LedgerEntry> entry, bool proved) {
  if (!entry) return;
  if (proved) {
    const LedgerEntry fresh = new_entry(verified.build);
    entry->files = fresh.files;
    entry->logic = fresh.logic;
  }
  const Ledger ledger(verified.session, verified.build.relation);
  const std::optional<LedgerEntry> stored = ledger.read();
  if (!stored || stored->files != entry->files) ledger.write(*entry);
}

void repair_table(VerifiedModel& verified, Comparison& first, const std::optional<LedgerEntry>& entry,
                  Verdict& verdict) {
  const auto write = [&](Comparison& comparison, Verdict& found) {
    comparison.repair(found);
    // The table may be a new one now.
    keep_entry(verified, entry, false);
  };
  write(first, verdict);
  Comparison second(verified);
  Verdict after = second.run();
  // Extra rows that were pending before the repair are those that the next run would have deleted.
  if (verdict.pending > after.pending && verdict.extra == 0 && after.could_double && !after.keeps_extra) {
    after.refusal.clear();
    after.deletes_extra = true;
  }
  if (verdict.pending > after.pending && after.needs(verified.repair)) {
    write(second, after);
    verdict.notes.emplace_back(kPendingWritten);
    after = Comparison(verified).run();
  }
  verdict.confirm(after, verified.repair);
}

}  // namespace

Verdict verify_table(VerifiedModel& verified) {
  Session& session = verified.session;
  const Repair repair = verified.repair;
  if (const std::string type = session.type_of(verified.build.relation); type != "table") {
    return unverifiable(fmt::format("{} {}", verified.build.relation.display(),
                                    type.empty() ? "does not exist yet" : "is a " + type + ", and not yet a table"));
  }
  if (const Cluster* cluster = session.reach().cluster) cluster->check_whole(session, verified.build.relation);
  verified.prepare();
  Comparison comparison(verified);
  Verdict verdict = comparison.run();
  const bool is_right = verdict.status == Status::kMatch;
  if (!(verdict.needs(repair) && verified.may_write) && !(repair.wanted && is_right)) return verdict;
  const std::optional<LedgerEntry> entry = Ledger(session, verified.build.relation).read();
  if (!is_right) repair_table(verified, comparison, entry, verdict);
  if (is_right || verdict.status == Status::kRepaired) keep_entry(verified, entry, true);
  session.commit();
  return verdict;
}

}  // namespace flowstone::verify
