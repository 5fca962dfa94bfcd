#pragma once

#include <cstddef>
#include <vector>

#include "base/source.h"

namespace flowstone {

/// Where the lines of a source start, for a caller that keeps many places in it. Each then costs little time and
/// memory, however long the text or its lines are.
class Lines {
 public:
  explicit Lines(SourcePtr source);

  std::size_t size() const { return starts_.size(); }
  /// `row` counts from 0. The place has no column, and no excerpt if the line is too long to show.
  Place place_of_row(std::size_t row) const;
  /// As Source::place_at(), but for such lines.
  Place place_at(std::size_t offset) const;

 private:
  SourcePtr source_;
  std::vector<std::size_t> starts_ = {0};
};

}  // namespace flowstone
