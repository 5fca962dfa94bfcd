#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "check/bounds.h"
#include "check/rules.h"

// How the rows that an increment's filter picks lie to the groups of the query, and to the rows of the table.
namespace flowstone::check {

class Batch {
 public:
  Batch(Trace& trace, const Model& model) : trace_(trace), terms_(trace.terms), model_(model), bounds_(trace) {}

  /// Whether rows that agree in `by` all pass the filters, or none does.
  bool selects_whole(const TermSet& filters, const TermSet& by);
  /// Whether the filters select whole partitions, of which `by` is the key. A plain column in it is taken to follow the
  /// time that is filtered on, since it is often that time's date.
  bool selects_whole_partitions(const TermSet& by);
  /// Whether the filter starts after the newest period in `by`, though that may have been stored before it was over.
  bool skips_open_period(const TermSet& filters, const TermSet& by);
  /// Whether the filter passes rows that an earlier run has written.
  bool reads_again();
  /// Whether the filter passes rows that an earlier run has written, and that lie before a lower bound in this
  /// condition.
  bool reads_before(TermId condition);
  /// Whether the filter passes written rows by a watermark that a pre-hook's delete would move back.
  bool follows_deletes();
  /// Whether deleting the rows for which this holds makes way for the batch, and for no more than that.
  bool is_replaced_by(TermId deleted);

 private:
  enum class Overlap : std::uint8_t { kUnknown, kNone, kSome };

  Overlap overlap(TermId condition);
  Overlap new_overlap(const Term& term, TermId condition);
  Overlap overlap(const Bound& bound) const;
  std::optional<Point> edge_of(const Bound& bound) const;
  bool starts_later(const Bound& bound, const Bound& other) const;
  std::optional<bool> is_date(TermId id) const;
  bool keeps_together(TermId condition, const TermSet& by);
  bool is_same(TermId deleted, TermId read);
  bool is_same(const TermSet& deleted, const TermSet& read);
  /// The conjuncts, without those that always hold, or only end a window at the present.
  TermSet limits(const TermSet& conditions);
  TermSet filters_of(const Origin& origin);
  /// The origin of the subquery that `in` or `exists` asks; null for any other condition.
  const Origin* asked_by(TermId condition) const;

  Trace& trace_;
  Terms& terms_;
  const Model& model_;
  Bounds bounds_;
  std::map<TermId, Overlap> overlaps_;
};

}  // namespace flowstone::check
