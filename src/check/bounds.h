#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "check/trace.h"

// Reads a comparison, however it is spelled, as a bound on one value of the row.
namespace flowstone::check {

/// What is known of a value that is the same for all rows.
struct Point {
  enum class Anchor : std::uint8_t {
    kUnknown,
    kFixed,
    kClock,
    kNewest,  ///< The greatest value in a column of the model's table.
    kOldest,  ///< The least value in a column of the model's table.
    kInput,   ///< A value in a column of another table.
  };

  Anchor anchor = Anchor::kUnknown;
  TermId column = 0;        ///< If the anchor is in a column, the value that the query writes to it or reads.
  bool is_fetched = false;  ///< Whether the template read it, and so before any hook ran.
  double offset = 0;        ///< The distance from the anchor, in microseconds. For a number, only the sign counts.
  Grid grid;                ///< A grid on which the point lies.
  std::optional<Instant> instant;  ///< The value of a fixed time.
  bool is_date = false;            ///< Whether a number that is added to it counts days.

  bool lies_on(const Grid& periods) const { return instant ? periods.has(*instant) : periods.nests_in(grid); }
  bool operator==(const Point&) const = default;
};

struct Bound {
  TermId value = 0;
  bool is_lower = false;
  bool is_inclusive = false;
  Point point;
};

class Bounds {
 public:
  explicit Bounds(Trace& trace) : trace_(trace), terms_(trace.terms) {}

  /// One for an inequality, two for an equality, and none for any other condition.
  std::vector<Bound> of(TermId condition);
  /// The instant that parts the rows which pass from those which do not. Nothing if that lies within a period of the
  /// compared value, as for `time > <a midnight>`. `own` is the grid of that value.
  static std::optional<Point> edge(const Bound& bound, const Grid& own);

 private:
  /// A sum, as its terms with their signs and the amount that its constants add up to.
  struct Sum {
    std::vector<std::pair<TermId, int>> parts;
    Amount amount;
  };

  void add_to(Sum& sum, TermId id, int sign, int depth) const;
  TermId as_comparison(TermId condition);
  Point point(TermId id);
  Point new_point(const Term& term, TermId id);
  Point point_of(const Sum& sum);
  Point rounded(const Term& call, TermId time, const Grid& grid);
  Point chosen(const Term& call);

  Trace& trace_;
  Terms& terms_;
  std::map<TermId, Point> points_;
};

}  // namespace flowstone::check
