#include "materialize/check/rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "materialize/check/trace.h"

namespace flowstone::check {
namespace {

constexpr std::string_view kSelectWhole = "as in `where id in (select id from ... where <the row is new>)`";

std::string place_of(const Step& step) {
  return step.cte.empty() ? "" : fmt::format(" in `{}`", replace_all(step.cte, "__dbt__cte__", ""));
}

class Judge {
 public:
  Judge(Trace trace, const Model& model) : trace_(std::move(trace)), terms_(trace_.terms), model_(model) {
    for (const std::string& name : model.key) {
      const auto column = trace_.columns.find(name);
      key_.insert(column != trace_.columns.end() ? column->second : terms_.add({Term::Kind::kColumn, name}));
    }
    told_ = terms_.told_by(key_);
    shown_ = terms_.reach(trace_.result);
    TermSet mixed = shown_;
    std::erase_if(mixed, [&](TermId id) { return !terms_[id].reads_stored; });
    carried_ = terms_.reach(mixed);
  }

  std::vector<Finding> findings() const {
    std::vector<Finding> out;
    for (const Step& step : trace_.steps) {
      const std::optional<Finding> finding = judge(step);
      if (finding && std::ranges::find(out, *finding) == out.end()) out.push_back(*finding);
    }
    return out;
  }

 private:
  std::optional<Finding> judge(const Step& step) const {
    if (step.kind == Step::Kind::kOrder) {
      return Finding{
          kOrderWithoutLimit,
          fmt::format(
              "The `order by`{} has no `limit`. It sorts each batch, but a table keeps no order across inserts.",
              place_of(step)),
          "Remove it, and sort where the table is read."};
    }
    // A value that is added to the table's own goes on from where the last batch stopped.
    if (step.merged || any_in(step.values, carried_)) return std::nullopt;
    if (step.kind == Step::Kind::kWindow) return window(step);
    return step.kind == Step::Kind::kSelfJoin ? self_join(step) : dedupe(step);
  }

  std::optional<Finding> window(const Step& step) const {
    if (!step.on_batch || selects_whole(step.filters, step.by)) return std::nullopt;
    if (step.first_kept && keeps_one_per_key(step)) return std::nullopt;
    const std::string why = fmt::format(
        "The window function `{}`{} sees only the rows of one batch, so it starts again on each run, where a full "
        "build "
        "takes in all of history.",
        step.name, place_of(step));
    if (step.first_kept)
      return Finding{kWindowOverHistory, why,
                     "To keep one row for each key, partition by the `unique_key` and put the latest row first."};
    return Finding{
        kWindowOverHistory, why,
        fmt::format("Work it out before the incremental filter or in a model downstream, or have the filter select "
                    "whole partitions, {}.",
                    kSelectWhole)};
  }

  std::optional<Finding> self_join(const Step& step) const {
    const bool joins_row_to_itself = step.plain && !key_.empty() && terms_.determine(step.by, key_);
    if (joins_row_to_itself || selects_whole(step.filters, step.by)) return std::nullopt;
    return Finding{kSelfJoin,
                   fmt::format("`{}` is joined to itself{}, and both sides have only the rows of one batch, so new "
                               "rows never meet old ones.",
                               step.name, place_of(step)),
                   "Filter one side only, and read the other whole."};
  }

  std::optional<Finding> dedupe(const Step& step) const {
    const bool is_group = step.kind == Step::Kind::kGroup;
    const std::string what =
        fmt::format("The {}{}",
                    is_group ? "`group by`"
                             : (step.kind == Step::Kind::kDistinct ? "`distinct`" : "choice of one row for each group"),
                    place_of(step));
    const bool replaces = !key_.empty() || model_.replaces;
    if ((is_group && model_.sums) || (!step.on_batch && (replaces || trace_.is_filtered))) return std::nullopt;
    const bool only_picks = step.values.empty() || (step.joined && !any_in(step.values, shown_));
    if (only_picks && (step.compared || (step.joined && replaces))) return std::nullopt;
    if (!replaces) {
      return Finding{kDedupeWithoutKey,
                     what +
                         " works on one batch, and no `unique_key` compares its rows with the table's, so a row that "
                         "comes in two runs is stored twice.",
                     "Set `unique_key` to the columns that tell its rows apart, with a strategy that replaces rows."};
    }
    const bool is_whole = step.by_all || selects_whole(step.filters, step.by);
    const bool is_covered = !key_.empty() && terms_.determine(told_, step.by);
    if (is_sound(step, only_picks, is_whole, is_covered)) return std::nullopt;
    if (!is_whole && (is_covered || key_.empty())) {
      return Finding{kDedupeWithoutKey,
                     what +
                         " sees only a part of each group, since the incremental filter cuts through them. That part "
                         "is stored as if it were the whole.",
                     fmt::format("Have the filter select whole groups, {}.", kSelectWhole)};
    }
    return Finding{
        kDedupeWithoutKey,
        what + " is not covered by the `unique_key`, so a batch replaces other rows than those that it works out anew.",
        "Set `unique_key` to the columns that tell its rows apart, and have the filter select whole groups."};
  }

  /// Of a step that drops or sums up rows, in a model whose batches replace rows.
  bool is_sound(const Step& step, bool only_picks, bool is_whole, bool is_covered) const {
    if (step.kind == Step::Kind::kFirstBy) return is_whole || keeps_one_per_key(step);
    if (is_whole && (step.kind == Step::Kind::kDistinct || is_replaced(step))) return true;
    return is_covered && (only_picks || (!is_whole && step.plain));
  }

  bool keeps_one_per_key(const Step& step) const {
    return step.compared ||
           (step.plain && !key_.empty() && terms_.determine(told_, step.by) && terms_.determine(step.by, key_));
  }

  /// Whether a batch of whole groups replaces just the rows that it works out anew.
  bool is_replaced(const Step& step) const {
    return model_.replaces || (!any_in(step.values, told_) && selects_whole(step.filters, told_));
  }

  /// Whether rows that agree in `by` all pass the filters, or none does.
  bool selects_whole(const TermSet& filters, const TermSet& by) const {
    return std::ranges::all_of(filters,
                               [&](TermId id) { return terms_.determine(by, {id}) || cuts_between_periods(id, by); });
  }

  /// As `time >= <a midnight>` does for groups by day.
  bool cuts_between_periods(TermId id, const TermSet& by) const {
    const Term& filter = terms_[id];
    const auto lies_within = [&](TermId time, Period bound) {
      const std::optional<Period> period = terms_.period_known(by, time);
      return period && *period <= bound;
    };
    if (model_.batch != Period::kNone && !filter.reads_stored) {
      return std::ranges::all_of(terms_.reach({id}), [&](TermId part) {
        return terms_[part].kind != Term::Kind::kColumn || lies_within(part, model_.batch);
      });
    }
    if (filter.name == "or" || filter.name == "and")
      return selects_whole({filter.arguments.begin(), filter.arguments.end()}, by);
    const bool time_first = filter.name == ">=" || filter.name == "<";
    if (filter.arguments.size() != 2 || (!time_first && filter.name != "<=" && filter.name != ">")) return false;
    const TermId bound = filter.arguments[time_first ? 1 : 0];
    return !terms_[bound].reads_row &&
           lies_within(filter.arguments[time_first ? 0 : 1], terms_.alignment(bound, trace_.columns));
  }

  static bool any_in(const TermSet& terms, const TermSet& among) {
    return std::ranges::any_of(terms, [&](TermId id) { return among.contains(id); });
  }

  Trace trace_;
  Terms& terms_;
  const Model& model_;
  TermSet key_;
  TermSet told_;     ///< What the key's values tell.
  TermSet shown_;    ///< All that goes into the result.
  TermSet carried_;  ///< All that goes into it together with a value from the table.
};

}  // namespace

std::vector<Finding> find_drift(const outline::Query& increment, const outline::Query* full, const Model& model) {
  const std::optional<Trace> whole = full != nullptr ? std::optional(trace(*full, model.table, nullptr)) : std::nullopt;
  return Judge(trace(increment, model.table, whole ? &*whole : nullptr), model).findings();
}

}  // namespace flowstone::check
