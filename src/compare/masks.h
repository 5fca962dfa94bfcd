#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "compare/evaluations.h"

namespace flowstone::compare {

/// Why a cell is left out that reads the clock or random numbers.
inline constexpr std::string_view kVolatile = "changes on each evaluation";
/// Each column that is compared only in part adds two joins to every statement.
inline constexpr std::size_t kMostMasks = 64;

/// Leaves single cells out of a layout's comparison, where leaving out the whole column would hide drift.
class Masks {
 public:
  Masks(Layout& layout, const Store& store) : layout_(layout), store_(store), comparer_(layout.comparer) {}

  /// Leaves out the cells of these fields that are not the same in all the sources. Gives the reason if nothing can be
  /// compared after that.
  std::string leave_out(const Unsteady& found, const Strings& sources, std::string_view why);
  /// Compares the field only in the rows for which the condition holds.
  void compare_where(Field& field, std::string_view condition) const;
  /// A hash that tells the rows apart, whatever these columns hold.
  std::string anchor(const Strings& names) const;
  /// Gives a source with the query's rows, which it keeps in a temporary table of its own if the user may make one.
  std::string hold(std::string_view query) {
    return comparer_.hold(layout_.db, fmt::format("_flowstone_mask_{}", ++tables_), query);
  }

  Strings notes;  ///< They say what is compared only in part.

 private:
  Layout& layout_;
  const Store& store_;
  const Comparer& comparer_;
  int tables_ = 0;
};

}  // namespace flowstone::compare
