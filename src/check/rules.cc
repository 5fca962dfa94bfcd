#include "check/rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <span>

#include "check/batch.h"
#include "check/spelling.h"
#include "check/trace.h"

namespace flowstone::check {
namespace {

constexpr std::string_view kSelectWhole = "as in `where id in (select id from ... where <the row is new>)`";

std::string place_of(const Step& step) {
  return step.cte.empty() ? "" : fmt::format(" in `{}`", replace_all(step.cte, "__dbt__cte__", ""));
}

class Judge {
 public:
  Judge(Trace trace, const Model& model)
      : trace_(std::move(trace)), terms_(trace_.terms), model_(model), batch_(trace_, model) {
    for (const std::string& name : model.key) {
      const auto column = trace_.columns.find(name);
      key_.insert(column != trace_.columns.end() ? column->second : terms_.add({Term::Kind::kColumn, name}));
    }
    told_ = terms_.told_by(key_);
    shown_ = terms_.reach(trace_.result);
    TermSet mixed = shown_;
    std::erase_if(mixed, [&](TermId id) { return !terms_[id].reads_stored; });
    carried_ = terms_.reach(mixed);
    const auto deletes = std::span(trace_.probes).first(model.deletes.size());
    is_cleared_ = std::ranges::any_of(deletes, [&](TermId deleted) { return batch_.is_replaced_by(deleted); });
  }

  std::vector<Finding> findings() {
    std::vector<Finding> out;
    for (const Step& step : trace_.steps) {
      const std::optional<Finding> finding = judge(step);
      if (finding && std::ranges::find(out, *finding) == out.end()) out.push_back(*finding);
    }
    // One fault is reported once, and a finding about groups already says that rows are doubled or cut.
    if (std::ranges::count(out, kDedupeWithoutKey, &Finding::rule) > 0) return out;
    if (std::optional<Finding> finding = key_.empty() && !model_.replaces ? overlap() : overwrite())
      out.push_back(std::move(*finding));
    if (model_.matchable && !is_cleared_ && batch_.reads_before(trace_.probes[model_.deletes.size()])) {
      out.push_back({kOverlapWithoutKey,
                     "The incremental filter reads rows again that are older than `incremental_predicates` lets the "
                     "`unique_key` match, so nothing replaces them, and each run adds them once more.",
                     "Have `incremental_predicates` reach back at least as far as the filter does, or remove them."});
    }
    return out;
  }

 private:
  std::optional<Finding> overlap() {
    if (is_cleared_ || !batch_.reads_again() || (model_.sums && absorbs_repeats())) return std::nullopt;
    return Finding{kOverlapWithoutKey,
                   "The incremental filter reads rows again that an earlier run has stored, and nothing replaces them, "
                   "so each run adds them once more." +
                       about_hooks(),
                   "Set `unique_key`, with a strategy that replaces rows, or read only the rows after the newest, as "
                   "in `where ts > (select max(ts) from {{ this }})`."};
  }

  /// Whether the table's engine merges only values that are the same however often a row comes.
  bool absorbs_repeats() const {
    const auto is_unmoved = [&](TermId id) {
      const std::string& name = terms_[terms_[id].arguments[0]].name;
      return std::ranges::any_of(std::initializer_list<std::string_view>{"min", "max", "any", "argm", "uniq"},
                                 [&](std::string_view start) { return name.starts_with(start); });
    };
    return std::ranges::any_of(trace_.steps, [&](const Step& step) {
      return step.kind == Step::Kind::kGroup && std::ranges::all_of(step.values, is_unmoved);
    });
  }

  /// Says why a statement that deletes from the table does not settle a finding.
  std::string about_hooks() {
    if (model_.deletes.empty()) return "";
    return batch_.follows_deletes()
               ? " The delete before it does not help: the query reads its watermark afterwards, and so starts earlier."
               : " The delete before it takes other rows than those that the filter reads.";
  }

  std::optional<Finding> overwrite() {
    const auto finding = [](std::string_view part) {
      return Finding{kPartialOverwrite,
                     fmt::format("A batch replaces all the rows of each {0} that it has a row in, but the incremental "
                                 "filter reads only a part of that {0}, so the rest is lost.",
                                 part),
                     "Have the filter start where a period starts, as in `where ts >= date_trunc('month', ...)` for "
                     "months, and look back by whole periods."};
    };
    if (model_.partition) {
      const Term& tuple = terms_[trace_.probes.back()];
      TermSet parts(tuple.arguments.begin(), tuple.arguments.end());
      for (const TermId id : tuple.arguments) {
        if (is_one_of(terms_[id].name, {"tuple", "row"}))
          parts.insert(terms_[id].arguments.begin(), terms_[id].arguments.end());
      }
      return batch_.selects_whole_partitions(parts) ? std::nullopt : std::optional(finding("partition"));
    }
    const bool is_period = std::ranges::all_of(key_, [&](TermId id) { return !terms_[id].grid.is_exact(); });
    const bool keeps_all_rows =
        std::ranges::all_of(trace_.steps, [](const Step& step) { return step.kind == Step::Kind::kOrder; });
    const bool cuts_keys = model_.deletes_by_key && !key_.empty() && is_period && keeps_all_rows &&
                           batch_.reads_again() && !batch_.selects_whole(trace_.filters, key_);
    return cuts_keys ? std::optional(finding("`unique_key`")) : std::nullopt;
  }

  std::optional<Finding> judge(const Step& step) {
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

  std::optional<Finding> window(const Step& step) {
    if (!step.on_batch || batch_.selects_whole(step.filters, step.by)) return std::nullopt;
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

  std::optional<Finding> self_join(const Step& step) {
    const bool joins_row_to_itself = step.plain && !key_.empty() && terms_.determine(step.by, key_);
    if (joins_row_to_itself || batch_.selects_whole(step.filters, step.by)) return std::nullopt;
    return Finding{kSelfJoin,
                   fmt::format("`{}` is joined to itself{}, and both sides have only the rows of one batch, so new "
                               "rows never meet old ones.",
                               step.name, place_of(step)),
                   "Filter one side only, and read the other whole."};
  }

  std::optional<Finding> dedupe(const Step& step) {
    const bool is_group = step.kind == Step::Kind::kGroup;
    const std::string what =
        fmt::format("The {}{}",
                    is_group ? "`group by`"
                             : (step.kind == Step::Kind::kDistinct ? "`distinct`" : "choice of one row for each group"),
                    place_of(step));
    const bool replaces = !key_.empty() || model_.replaces || is_cleared_;
    if ((is_group && model_.sums) || (!step.on_batch && (replaces || trace_.is_filtered))) return std::nullopt;
    const bool only_picks = step.values.empty() || (step.joined && !any_in(step.values, shown_));
    if (only_picks && (step.compared || (step.joined && replaces))) return std::nullopt;
    if (!replaces) {
      return Finding{kDedupeWithoutKey,
                     what +
                         " works on one batch, and no `unique_key` compares its rows with the table's, so a row that "
                         "comes in two runs is stored twice." +
                         about_hooks(),
                     "Set `unique_key` to the columns that tell its rows apart, with a strategy that replaces rows."};
    }
    const bool is_whole = step.by_all || batch_.selects_whole(step.filters, step.by);
    const bool is_covered = !key_.empty() && terms_.determine(told_, step.by);
    if (is_group && !only_picks && !is_cleared_ && batch_.skips_open_period(step.filters, step.by)) {
      return Finding{kDedupeWithoutKey,
                     what +
                         " stores the newest period before it is over, and the incremental filter starts after that "
                         "period, so the rest of its rows are never read.",
                     "Read the newest period again, with `>=`, or leave out the period that is not over."};
    }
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

  /// Whether a step that drops or sums up rows is safe, in a model whose batches replace rows.
  bool is_sound(const Step& step, bool only_picks, bool is_whole, bool is_covered) {
    if (step.kind == Step::Kind::kFirstBy) return is_whole || keeps_one_per_key(step);
    if (is_whole && (step.kind == Step::Kind::kDistinct || is_replaced(step))) return true;
    return is_covered && (only_picks || (!is_whole && step.plain));
  }

  bool keeps_one_per_key(const Step& step) const {
    return step.compared ||
           (step.plain && !key_.empty() && terms_.determine(told_, step.by) && terms_.determine(step.by, key_));
  }

  /// Whether a batch of whole groups replaces just the rows that it works out anew.
  bool is_replaced(const Step& step) {
    return model_.replaces || is_cleared_ || (!any_in(step.values, told_) && batch_.selects_whole(step.filters, told_));
  }

  static bool any_in(const TermSet& terms, const TermSet& among) {
    return std::ranges::any_of(terms, [&](TermId id) { return among.contains(id); });
  }

  Trace trace_;
  Terms& terms_;
  const Model& model_;
  Batch batch_;
  bool is_cleared_ = false;  ///< Whether a statement before the query deletes the rows that the batch brings again.
  TermSet key_;
  TermSet told_;     ///< What the key's values tell.
  TermSet shown_;    ///< All that goes into the result.
  TermSet carried_;  ///< All that goes into it together with a value from the table.
};

}  // namespace

std::vector<Finding> find_drift(const sql::Query& increment, const sql::Query* full, const Model& model) {
  std::optional<Trace> whole;
  if (full != nullptr) whole = trace(*full, model.table, model.case_sensitive, nullptr);
  std::vector<const sql::Query*> probes;
  for (const sql::Query& deleted : model.deletes) probes.push_back(&deleted);
  if (model.matchable) probes.push_back(&*model.matchable);
  if (model.partition) probes.push_back(&*model.partition);
  return Judge(trace(increment, model.table, model.case_sensitive, whole ? &*whole : nullptr, probes), model)
      .findings();
}

}  // namespace flowstone::check
