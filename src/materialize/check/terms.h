#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

// The values of a query, traced through its aliases back to the columns of tables. Those are known by name alone.
namespace flowstone::check {

using TermId = std::size_t;
using TermSet = std::set<TermId>;

enum class Period : std::uint8_t { kNone, kMinute, kHour, kDay, kWeek, kMonth, kQuarter, kYear };

/// The period that the text names somewhere, as `toStartOfDay` and `1 day` do.
Period period_in(std::string_view text);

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
};

class Terms {
 public:
  /// Equal terms get one id, except for subqueries and summaries.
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
  /// The shortest period by which `known` has this time; nothing if it has it by none, kNone if exactly.
  std::optional<Period> period_known(const TermSet& known, TermId time) const;
  /// The period at whose start a value lies. `stored` gives what the model writes to each of its columns.
  Period alignment(TermId id, const std::map<std::string, TermId>& stored) const;

 private:
  /// The time that a term rounds down, and to what; the term itself and kNone if it rounds nothing.
  std::pair<TermId, Period> rounding(TermId id) const;
  TermSet with_equals(const TermSet& terms) const;

  std::vector<Term> terms_;  ///< Each after its arguments.
  std::map<std::tuple<Term::Kind, std::string, std::vector<TermId>>, TermId> ids_;
  std::multimap<TermId, TermId> equals_;
};

}  // namespace flowstone::check
