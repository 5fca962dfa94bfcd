#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "check/grid.h"

// The values of a query, traced through its aliases back to the columns of tables. Those are known by name alone.
namespace flowstone::check {

using TermId = std::size_t;
using TermSet = std::set<TermId>;

struct Term {
  enum class Kind : std::uint8_t {
    kConstant,
    kColumn,
    kStored,  ///< A column of the model's own table.
    kCall,
    kSubquery,  ///< Its argument is its first column.
    kSummary,   ///< An aggregate or a window function: a value made of several rows.
  };

  Kind kind = Kind::kConstant;
  std::string name;
  std::vector<TermId> arguments;
  // Each also holds if it does for an argument.
  bool reads_stored = false;
  bool reads_batch = false;  ///< Through a subquery.
  bool reads_row = false;    ///< Whether it depends on the input row at hand.
  bool reads_clock = false;

  // Terms::add() works these out.
  std::optional<Amount> amount;  ///< Its value, if that is a fixed number or interval.
  TermId base = 0;               ///< The time that it rounds down, or else itself.
  Grid grid;                     ///< The periods to which it does so.
};

class Terms {
 public:
  /// Equal terms get one id, except for subqueries and summaries. References to terms stay valid.
  TermId add(Term term);
  const Term& operator[](TermId id) const { return terms_[id]; }
  /// Notes that a join makes the two equal.
  void equate(TermId a, TermId b);

  /// These terms and all that they are made of.
  TermSet reach(const TermSet& roots) const;
  /// What the values of a key tell: a key that is a hash of columns stands for those columns.
  TermSet told_by(const TermSet& key) const;
  /// Whether rows that agree in `known` agree in each of `wanted`.
  bool determine(const TermSet& known, const TermSet& wanted) const;
  /// Whether rows that agree in `known` have this time in one period of the grid.
  bool confine(const TermSet& known, TermId time, const Grid& grid) const;
  /// The grids by whose periods `known` has this time. An exact one means that it has the time itself.
  std::vector<Grid> grids_known(const TermSet& known, TermId time) const;
  /// The conditions between which there is an `and`.
  TermSet conjuncts(const TermSet& conditions) const;

 private:
  TermSet with_equals(const TermSet& terms) const;

  std::deque<Term> terms_;  ///< Each after its arguments.
  std::map<std::tuple<Term::Kind, std::string, std::vector<TermId>>, TermId> ids_;
  std::multimap<TermId, TermId> equals_;
};

}  // namespace flowstone::check
