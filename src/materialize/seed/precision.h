#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/dialect.h"

// Databases round `2.6` to an integer and cut the time off a date without a word. To find out whether a column's type
// does, only the cell that has the most of each detail need be cast and printed again.
namespace flowstone {

enum class Detail : std::uint8_t { kPlaces, kTimeOfDay, kDay, kMagnitude };

/// The cells of one column that its type is the most likely to change.
class FinestCells {
 public:
  struct Cell {
    Detail detail = Detail::kPlaces;
    int amount = 0;
    std::string text;
    std::size_t offset = 0;

    /// `stored` is the text of the value that the type made of this cell.
    bool is_kept_in(std::string_view stored) const;
  };

  void add(std::string_view cell, std::size_t offset);
  /// The cells that a column of this type could cut. A float is approximate by design, so it must only stay finite.
  std::vector<Cell> at_risk(std::string_view type, const Dialect& dialect) const;
  /// A decimal type, as the database spells it, with enough decimal places for every cell and as many whole digits as
  /// it had. "" if it has enough already, or cannot have.
  std::string with_enough_places(std::string_view type) const;

 private:
  std::array<Cell, 4> cells_{{{Detail::kPlaces}, {Detail::kTimeOfDay}, {Detail::kDay}, {Detail::kMagnitude}}};
};

}  // namespace flowstone
