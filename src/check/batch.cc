#include "check/batch.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "check/spelling.h"

namespace flowstone::check {
namespace {

using Anchor = Point::Anchor;
using Kind = Term::Kind;
using std::ranges::all_of;
using std::ranges::any_of;

/// Rows beyond such a bound are read by a later run.
bool is_present(const Bound& bound) { return !bound.is_lower && bound.point.anchor == Anchor::kClock; }

bool is_live(const Bound& bound) {
  return bound.is_lower && bound.point.anchor == Anchor::kNewest && !bound.point.is_fetched;
}

}  // namespace

bool Batch::selects_whole(const TermSet& filters, const TermSet& by) {
  return all_of(filters, [&](TermId id) { return terms_.determine(by, {id}) || keeps_together(id, by); });
}

std::optional<bool> Batch::is_date(TermId id) const {
  return terms_[id].kind == Kind::kColumn ? model_.is_date(terms_[id].name) : std::nullopt;
}

std::optional<Point> Batch::edge_of(const Bound& bound) const {
  const std::optional<Point> edge = Bounds::edge(bound, terms_[bound.value].grid);
  const bool needs_type = !edge && bound.point.lies_on(Grid::days());
  return needs_type && is_date(bound.value).value_or(false) ? Bounds::edge(bound, Grid::days()) : edge;
}

/// As `time >= <a midnight>` does for groups by day.
bool Batch::keeps_together(TermId condition, const TermSet& by) {
  const Term& filter = terms_[condition];
  if (!model_.batch.is_exact() && !filter.reads_stored) {
    return all_of(terms_.reach({condition}), [&](TermId part) {
      return terms_[part].kind != Kind::kColumn || terms_.confine(by, part, model_.batch);
    });
  }
  if (is_one_of(filter.name, {"and", "or"}))
    return selects_whole({filter.arguments.begin(), filter.arguments.end()}, by);
  if (const std::vector<TermId> choices = choices_of(filter); !choices.empty())
    return selects_whole({choices.begin(), choices.end()}, by);
  const std::vector<Bound> bounds = bounds_.of(condition);
  return !bounds.empty() && all_of(bounds, [&](const Bound& bound) {
    if (bounds.size() == 1 && is_present(bound)) return true;
    const std::optional<Point> edge = edge_of(bound);
    return any_of(terms_.grids_known(by, terms_[bound.value].base),
                  [&](const Grid& grid) { return grid.is_exact() || (edge && edge->lies_on(grid)); });
  });
}

bool Batch::selects_whole_partitions(const TermSet& by) {
  return all_of(terms_.conjuncts(trace_.filters), [&](TermId condition) {
    if (selects_whole({condition}, by)) return true;
    const std::vector<Bound> bounds = bounds_.of(condition);
    if (bounds.size() != 1) return false;
    const std::optional<Point> edge = edge_of(bounds[0]);
    const TermId time = terms_[bounds[0].value].base;
    const auto follows = [&](TermId id) {
      const Term& part = terms_[id];
      const bool starts_there = edge->anchor == Anchor::kNewest && edge->column == id;
      return part.base != time && terms_[part.base].kind == Kind::kColumn &&
             (part.grid.is_exact() ? starts_there || edge->lies_on(Grid::days()) : edge->lies_on(part.grid));
    };
    return edge && any_of(by, follows);
  });
}

bool Batch::skips_open_period(const TermSet& filters, const TermSet& by) {
  TermSet conditions = trace_.standing;
  conditions.insert(filters.begin(), filters.end());
  std::vector<Bound> bounds;
  for (const TermId condition : terms_.conjuncts(conditions)) {
    for (const Bound& bound : bounds_.of(condition)) bounds.push_back(bound);
  }
  return any_of(bounds, [&](const Bound& bound) {
    const TermId time = terms_[bound.value].base;
    const auto closes = [&](const Bound& other) { return !other.is_lower && terms_[other.value].base == time; };
    const std::vector<Grid> grids = terms_.grids_known(by, time);
    return bound.is_lower && overlap(bound) == Overlap::kNone && !bound.point.grid.is_exact() && !grids.empty() &&
           std::ranges::none_of(grids, &Grid::is_exact) && std::ranges::none_of(bounds, closes);
  });
}

bool Batch::reads_again() {
  if (trace_.compared) return false;
  if (trace_.origin.passed) return overlap(*trace_.origin.passed) == Overlap::kSome;
  // A query with no filter for increments may be meant to add a dated copy of its rows on each run.
  const bool is_plain_copy = !trace_.is_filtered && trace_.steps.empty() &&
                             std::ranges::none_of(trace_.result, [&](TermId id) { return terms_[id].reads_clock; });
  return is_plain_copy && any_of(trace_.standing, [&](TermId id) { return overlap(id) == Overlap::kSome; });
}

bool Batch::reads_before(TermId condition) {
  if (!trace_.origin.passed || !reads_again()) return false;
  const auto lower_bounds = [&](TermId id) {
    std::vector<Bound> found;
    for (const TermId conjunct : terms_.conjuncts({id})) {
      const std::vector<Bound> bounds = bounds_.of(conjunct);
      if (!bounds.empty() && bounds[0].is_lower) found.push_back(bounds[0]);
    }
    return found;
  };
  const std::vector<Bound> filters = lower_bounds(*trace_.origin.passed);
  return any_of(lower_bounds(condition), [&](const Bound& limit) {
    std::vector<Bound> own = filters;
    std::erase_if(own, [&](const Bound& bound) {
      return terms_[bound.value].base != terms_[limit.value].base || bound.point.anchor == Anchor::kFixed;
    });
    return !own.empty() && all_of(own, [&](const Bound& bound) { return starts_later(limit, bound); });
  });
}

/// Whether the first lower bound shuts out, on some run, a row that the other passes. The table's newest row is taken
/// to be of the present.
bool Batch::starts_later(const Bound& bound, const Bound& other) const {
  const auto start = [&](const Bound& each) {
    Point point = edge_of(each).value_or(each.point);
    // A rounded value first passes in the period after the one that the point lies within.
    const Grid& own = terms_[each.value].grid;
    if (!own.is_exact() && !each.point.lies_on(own)) point.offset += own.length();
    return point;
  };
  const auto moves = [](const Point& point) {
    return point.anchor == Anchor::kClock || point.anchor == Anchor::kNewest;
  };
  const Point limit = start(bound);
  const Point read = start(other);
  if (!moves(limit) || !moves(read)) return false;
  // A point that is rounded down lies up to one period further back.
  const double gap = limit.offset - read.offset + std::max(read.grid.length() - limit.grid.length(), 0.0);
  const bool can_be_met = limit.anchor == Anchor::kNewest || !limit.grid.is_exact();
  return gap > 0 || (gap == 0 && can_be_met && !edge_of(bound) && edge_of(other));
}

bool Batch::follows_deletes() {
  const auto is_watermark = [&](TermId id) { return any_of(bounds_.of(id), is_live); };
  return trace_.origin.passed && reads_again() && any_of(terms_.reach({*trace_.origin.passed}), is_watermark);
}

Batch::Overlap Batch::overlap(TermId condition) {
  if (const auto known = overlaps_.find(condition); known != overlaps_.end()) return known->second;
  const Overlap found = new_overlap(terms_[condition], condition);
  return overlaps_[condition] = found;
}

Batch::Overlap Batch::new_overlap(const Term& term, TermId condition) {
  if (term.kind != Kind::kCall) return Overlap::kUnknown;
  const auto has = [&](Overlap wanted) {
    return any_of(term.arguments, [&](TermId id) { return overlap(id) == wanted; });
  };
  if (term.name == "or") {
    // No watermark ever gets past the rows that have no value to compare with it.
    const auto passes_nulls = [&](TermId id) {
      const Term& test = terms_[id];
      return test.name == "isnull" && any_of(term.arguments, [&](TermId other) {
               return any_of(bounds_.of(other), [&](const Bound& bound) {
                 return bound.point.anchor == Anchor::kNewest && test.arguments == std::vector{bound.value};
               });
             });
    };
    if (has(Overlap::kSome) || any_of(term.arguments, passes_nulls)) return Overlap::kSome;
    return has(Overlap::kUnknown) ? Overlap::kUnknown : Overlap::kNone;
  }
  if (term.name == "and") {
    // A condition that looks into the table in some other way may be what keeps its rows out.
    const auto may_exclude = [&](TermId id) {
      return overlap(id) == Overlap::kUnknown && terms_[id].reads_stored && bounds_.of(id).empty();
    };
    if (has(Overlap::kNone)) return Overlap::kNone;
    return has(Overlap::kSome) && !any_of(term.arguments, may_exclude) ? Overlap::kSome : Overlap::kUnknown;
  }
  if (std::vector<TermId> choices = choices_of(term); !choices.empty()) {
    // As in `coalesce(<a comparison>, true)`, a constant is there for a table that has no rows yet.
    std::erase_if(choices, [&](TermId id) { return !terms_[id].reads_row; });
    return choices.empty() ? Overlap::kUnknown : overlap(terms_.add({Kind::kCall, "or", choices}));
  }
  if (is_one_of(term.name, {"not", "notin"})) return term.reads_stored ? Overlap::kNone : Overlap::kUnknown;
  const Origin* asked = asked_by(condition);
  if (asked != nullptr && asked->passed && overlap(*asked->passed) == Overlap::kSome) return Overlap::kSome;
  const std::vector<Bound> bounds = bounds_.of(condition);
  return !bounds.empty() && bounds[0].is_lower ? overlap(bounds[0]) : Overlap::kUnknown;
}

Batch::Overlap Batch::overlap(const Bound& bound) const {
  const Point& point = bound.point;
  const Term& value = terms_[bound.value];
  if (point.anchor == Anchor::kClock || point.anchor == Anchor::kOldest) return Overlap::kSome;
  if (point.anchor == Anchor::kInput && point.column == value.base && point.offset < 0) return Overlap::kSome;
  if (point.anchor != Anchor::kNewest) return Overlap::kUnknown;
  if (point.offset < 0) return Overlap::kSome;
  // The last day of a month is rounded up, and has rows after it only in that day.
  const Grid rounding = point.grid.months > 0 && point.grid.phase < 0 ? Grid::days() : point.grid;
  const bool is_rounded = !rounding.nests_in(value.grid) && point.offset < rounding.length();
  // No input has the very time at which the last run wrote its rows.
  const bool has_equal = point.offset == 0 && !(terms_[point.column].reads_clock && point.grid.is_exact());
  if (bound.is_inclusive && has_equal) return Overlap::kSome;
  if (!is_rounded) return Overlap::kNone;
  if (rounding != Grid::days()) return Overlap::kSome;
  // Rounding a date to its day changes nothing. Where the type is not known, only the name of a time says it is none.
  const std::string& name = terms_[value.base].name;
  const bool is_named_time = name == "ts" || name.ends_with("_ts") || name.ends_with("_at") || contains(name, "time");
  return is_date(value.base).value_or(!is_named_time) ? Overlap::kNone : Overlap::kSome;
}

const Origin* Batch::asked_by(TermId condition) const {
  const Term& test = terms_[condition];
  if (!is_one_of(test.name, {"in", "exists"}) || test.arguments.empty()) return nullptr;
  TermId asked = test.arguments.back();
  if (terms_[asked].kind == Kind::kCall && terms_[asked].name.empty() && !terms_[asked].arguments.empty())
    asked = terms_[asked].arguments.back();
  const auto found = trace_.subqueries.find(asked);
  return found == trace_.subqueries.end() ? nullptr : &found->second;
}

TermSet Batch::limits(const TermSet& conditions) {
  TermSet out = terms_.conjuncts(conditions);
  std::erase_if(out, [&](TermId id) {
    const Term& term = terms_[id];
    if (term.kind == Kind::kConstant) return is_one_of(term.name, {"true", "1"});
    return term.name == "=" && term.arguments.size() == 2 && term.arguments[0] == term.arguments[1];
  });
  if (out.size() < 2) return out;
  std::erase_if(out, [&](TermId id) {
    const std::vector<Bound> bounds = bounds_.of(id);
    return bounds.size() == 1 && is_present(bounds[0]) && bounds[0].point.offset >= 0;
  });
  return out;
}

TermSet Batch::filters_of(const Origin& origin) { return origin.passed ? limits({*origin.passed}) : TermSet(); }

bool Batch::is_replaced_by(TermId deleted) {
  TermSet conditions = limits({deleted});
  if (conditions.empty()) return true;
  if (follows_deletes()) return false;
  const TermSet read = filters_of(trace_.origin);
  // The query's own conditions hold for every row that it writes.
  std::erase_if(conditions, [&](TermId id) {
    return !read.contains(id) && any_of(trace_.standing, [&](TermId own) { return is_same(id, own); });
  });
  if (is_same(conditions, read)) return true;
  if (conditions.size() != 1) return false;

  if (const Origin* asked = asked_by(*conditions.begin())) {
    const bool asks_input =
        any_of(asked->tables, [&](const auto& name) { return trace_.origin.tables.contains(name); });
    const TermSet picked = filters_of(*asked);
    return asks_input && (picked.empty() || is_same(picked, read));
  }
  // A watermark goes back to wherever the table now ends, and so reads again any tail that was deleted.
  const std::vector<Bound> tail = bounds_.of(*conditions.begin());
  const bool is_tail = !tail.empty() && tail[0].is_lower && tail[0].point.anchor != Anchor::kUnknown;
  return is_tail && any_of(read, [&](TermId id) {
           return any_of(bounds_.of(id), [&](const Bound& own) {
             return is_live(own) && terms_[own.value].base == terms_[tail[0].value].base;
           });
         });
}

bool Batch::is_same(const TermSet& deleted, const TermSet& read) {
  return all_of(deleted, [&](TermId a) { return any_of(read, [&](TermId b) { return is_same(a, b); }); }) &&
         all_of(read, [&](TermId b) { return any_of(deleted, [&](TermId a) { return is_same(a, b); }); });
}

bool Batch::is_same(TermId deleted, TermId read) {
  if (deleted == read) return true;
  const Origin* asked = asked_by(deleted);
  if (const Origin* own = asked_by(read); asked != nullptr && own != nullptr)
    return asked->tables == own->tables && is_same(filters_of(*asked), filters_of(*own));
  const std::vector<Bound> theirs = bounds_.of(deleted);
  const std::vector<Bound> ours = bounds_.of(read);
  if (theirs.empty() || ours.empty()) return false;
  // Which rows a partition has is not in the statement that drops it.
  if (terms_[theirs[0].value].name == kDroppedPartition) {
    const Point& named = theirs[0].point;
    return named.anchor == ours[0].point.anchor && named.offset + named.grid.length() >= ours[0].point.offset;
  }
  return std::ranges::equal(theirs, ours, [&](const Bound& a, const Bound& b) {
    const std::optional<Point> edge = edge_of(a);
    const std::optional<Point> own = edge_of(b);
    if (a.is_lower != b.is_lower || edge.has_value() != own.has_value() || a.point.anchor == Anchor::kUnknown)
      return false;
    const Point& at = edge ? *edge : a.point;
    const Point& own_at = own ? *own : b.point;
    const bool is_one_time = terms_[a.value].base == terms_[b.value].base || (edge && at.lies_on(Grid::days()));
    const bool is_one_point = at.instant ? at.instant == own_at.instant
                                         : at.anchor != Anchor::kFixed && at.anchor == own_at.anchor &&
                                               at.column == own_at.column && at.offset == own_at.offset &&
                                               at.grid == own_at.grid;
    return is_one_time && is_one_point;
  });
}

}  // namespace flowstone::check
