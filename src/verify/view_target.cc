#include "verify/view_target.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "engine/inspector.h"
#include "verify/repair_rules.h"

namespace flowstone::verify {
namespace {

/// How often the rows that inserts keep changing are given another chance to stand still.
constexpr int kTries = 3;
constexpr std::string_view kBefore = "_flowstone_before";

/// One comparison of a target with the queries of its views, and the repair of what it found.
class Comparison {
 public:
  Comparison(VerifiedModel& verified, ViewTarget& target, const ViewTarget::State& state)
      : verified_(verified),
        db_(verified.session),
        dialect_(verified.dialect),
        target_(target),
        state_(state),
        store_(verified.comparer->open(db_, state.table)),
        layout_(db_, dialect_, *verified.comparer),
        nondeterminism_(db_, layout_, *store_, compare::variants_of(db_, state.queries)),
        diff_(layout_) {}

  Verdict run() {
    std::string why = lay_out();
    Verdict verdict = why.empty() ? compare() : unverifiable(std::move(why));
    if (verdict.status == Status::kDrift) apply_repair_rules(verdict);
    verdict.left_out = layout_.left_out;
    add_missing(verdict.notes, nondeterminism_.notes());
    return verdict;
  }

  /// A row cannot be corrected in place while inserts may add to it. So the table is filled again, as by a full
  /// refresh, and starts with the rows that are to stay.
  void repair(Verdict& verdict) const {
    target_.refill(verdict.extra > 0 && !verdict.deletes(verified_.repair) ? diff_.extra() : "");
    verdict.note_unfired(store_->readers);
    if (!layout_.left_out.empty())
      verdict.notes.emplace_back("The table was filled again, so the columns that are left out may have new values.");
  }

 private:
  /// Gives the reason if the two cannot be compared.
  std::string lay_out() {
    if (!store_->obstacle.empty()) return store_->obstacle;
    for (const Column& column : store_->columns) layout_.add(column, column, store_->rows());
    if (store_->merges) layout_.key = parse_key(store_->key, store_->columns, dialect_);
    const Node* owner = state_.owner;
    if (owner != nullptr) layout_.leave_out_listed(*store_, *ModelConfig(*owner).verify_ignore);
    Strings written;
    for (const ViewTarget::View& view : state_.views) {
      const ModelConfig config(*view.model);
      layout_.leave_out_listed(*store_, *config.verify_ignore);
      const Columns given = db_.describe(in_brackets(view.query));
      const bool ignores = *config.on_schema_change == OnSchemaChange::kIgnore ||
                           (owner != nullptr && *ModelConfig(*owner).view.on_schema_change == OnSchemaChange::kIgnore);
      for (const Column& column : given) {
        written.push_back(column.name);
        if (!ignores && dialect_.find_column(store_->columns, column.name) == nullptr)
          return "its columns have changed: the table lacks " + column.name;
      }
    }
    for (const Column& column : store_->columns) {
      if (std::ranges::count(written, column.name) + std::ranges::count(layout_.key, column.name, &KeyPart::name) == 0)
        layout_.protect(column.name, "is written by no view");
    }
    return layout_.obstacle();
  }

  /// A repair fills the table again, and so must not do what only a run or a full refresh may.
  void apply_repair_rules(Verdict& verdict) const {
    if (is_hooked(verified_, state_.table, verdict)) return;
    verdict.refusal = target_.refusal();
    if (verdict.refusal.empty()) verdict.refusal = forbidden_refill();
    if (verdict.refusal.empty()) verdict.refusal = loss_of_own_values();
    if (verdict.refusal.empty() && store_->adds_up) keep_totals(verified_, verdict);
    if (verdict.refusal.empty()) keep_one_version(verified_, layout_, diff_, rebuilt_, {}, verdict);
  }

  /// Why a model's config forbids a refill; "" if none does.
  std::string forbidden_refill() const {
    std::vector<const Node*> models = {state_.owner};
    for (const ViewTarget::View& view : state_.views) models.push_back(view.model);
    for (const Node* model : models) {
      if (model != nullptr && forbids_full_refresh(*model)) {
        return fmt::format("It would fill the table again, which `full_refresh: false` on the model {} forbids.",
                           model->name);
      }
    }
    return "";
  }

  /// Why the values of a column that is left out forbid a refill; "" if none do.
  std::string loss_of_own_values() const {
    for (const std::string& name : layout_.protected_columns) {
      const Column& column = *dialect_.find_column(store_->columns, name);
      const std::string cell = verified_.comparer->hash({{dialect_.quote(name), column.type}});
      if (!has_rows(db_, fmt::format("{1} where {0} not in (select {0} from {2})", cell, before_, rebuilt_))) continue;
      return fmt::format(
          "It would fill the table again, and the column {} has values that the views would not bring back. If they "
          "can be spared, run with --full-refresh.",
          name);
    }
    return "";
  }

  Verdict compare() {
    rebuild("");
    if (std::optional<Verdict> verdict = nondeterminism_.settle(diff_, rebuilt_, store_->rows())) return *verdict;
    const auto measure = [&] { return between_inserts(); };
    Verdict verdict = state_.is_refreshed ? until_refresh() : nondeterminism_.without_chance(measure(), diff_, measure);
    if (verdict.status == Status::kUnverifiable) return verdict;
    if (!verdict.has_drift() && !state_.is_refreshed) return verdict;
    verdict.reason = target_.excuse(*store_);
    if (!verdict.reason.empty()) verdict.status = Status::kUnverifiable;
    return verdict;
  }

  void rebuild(const std::string& favourites) {
    rebuilt_ = store_->imitate(db_, "_flowstone_rebuild", state_.queries, {favourites, layout_.field_names()});
  }

  /// The next refresh replaces every row.
  Verdict until_refresh() {
    diff_.gather(rebuilt_, store_->rows());
    diff_.classify(rebuilt_);
    return diff_.verdict();
  }

  /// The sources are read between two copies of the target, and the running inserts are waited for on each side. So
  /// the sources have every insert that the first copy has, and none that the second lacks.
  Verdict between_inserts() {
    const std::string copy = "select * from " + store_->rows();
    for (int tries = 1;; ++tries) {
      before_ = verified_.comparer->hold(db_, kBefore, copy);
      if (before_ != kBefore) return while_unchanged();
      target_.await_inserts();
      rebuild(before_);
      target_.await_inserts();
      after_ = verified_.comparer->hold(db_, "_flowstone_after", copy);
      if (!diff_.suspect(rebuilt_, before_)) return {};
      diff_.gather(rebuilt_, before_);
      store_->merges ? diff_.classify("", moving()) : diff_.classify(after_);
      Verdict verdict = diff_.verdict();
      if (verdict.has_drift() || verdict.pending == 0 || !store_->merges || !diff_.suspect(rebuilt_, after_))
        return verdict;
      if (tries < kTries) continue;
      verdict.notes.emplace_back(
          "Inserts kept changing the pending rows, so only their counts and unsigned sums were checked, against "
          "bounds.");
      return verdict;
    }
  }

  /// A user who may copy nothing reads both sides anew for each question. The answers hold if no insert arrived.
  Verdict while_unchanged() {
    const std::string first = diff_.checksum(before_);
    target_.await_inserts();
    if (!diff_.suspect(rebuilt_, before_)) return {};
    diff_.gather(rebuilt_, before_);
    diff_.classify("");
    Verdict verdict = diff_.verdict();
    target_.await_inserts();
    if (!verdict.has_drift() || diff_.checksum(before_) == first) return verdict;
    return unverifiable("inserts changed the table meanwhile, and this user may make no temporary table to copy it");
  }

  /// A query for the keys that inserts changed between the copies, but for those where a value that can only rise is
  /// out of the copies' bounds.
  std::string moving() const {
    std::string cells;
    Strings strays = {"false"};
    for (const Field& field : layout_.fields) {
      if (field.is_masked || std::ranges::count(store_->rising, field.name) == 0) continue;
      const std::string name = fmt::format("_flowstone_{}", strays.size());
      cells += fmt::format(", {} as {}", field.value.name, name);
      const auto on = [&](int side) { return fmt::format("max(case when side = {} then {} else 0 end)", side, name); };
      strays.push_back(fmt::format("{} not between {} and {}", on(1), on(0), on(2)));
    }
    Strings sides;
    for (const std::string& source : {before_, rebuilt_, after_}) {
      sides.push_back(fmt::format("select {} as _flowstone_side, {} as _flowstone_id{} from {}", sides.size(),
                                  layout_.identity(), cells, source));
    }
    return fmt::format(
        "select id from ({}) where id not in (select _flowstone_id from (select *, _flowstone_side as side from ({})) "
        "group by _flowstone_id having {})",
        diff_.changed_between(before_, after_), join(sides, " union all "), join(strays, " or "));
  }

  VerifiedModel& verified_;
  Session& db_;
  const Dialect& dialect_;
  ViewTarget& target_;
  const ViewTarget::State& state_;
  const std::unique_ptr<Store> store_;
  Layout layout_;
  Nondeterminism nondeterminism_;
  Diff diff_;
  // Sources: the queries' rows, and the table's from before and after those were read.
  std::string rebuilt_;
  std::string before_;
  std::string after_;
};

Verdict compare_and_repair(VerifiedModel& verified, ViewTarget& target, const ViewTarget::State& state, Repair repair) {
  if (!state.obstacle.empty()) return unverifiable(state.obstacle);
  Comparison comparison(verified, target, state);
  Verdict verdict = comparison.run();
  if (!verdict.needs(repair) || !verified.may_write) return verdict;
  comparison.repair(verdict);
  verdict.confirm(compare_and_repair(verified, target, target.read(), {}), repair);
  return verdict;
}

}  // namespace

Verdict verify_target(VerifiedModel& verified, ViewTarget& target) {
  Verdict all;
  target.on_each_copy(verified.repair.wanted, [&] {
    const ViewTarget::State state = target.read();
    Verdict verdict = compare_and_repair(verified, target, state, verified.repair);
    if (!state.host.empty() && verdict.status != Status::kMatch) {
      verdict.notes.push_back(fmt::format("On the host {}: {}, with {} missing, {} extra and {} different rows.",
                                          state.host, status_name(verdict.status), verdict.missing, verdict.extra,
                                          verdict.different));
    }
    all.add(verdict);
  });
  return all;
}

}  // namespace flowstone::verify
