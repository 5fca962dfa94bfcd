#include "base/lines.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

namespace flowstone {

Lines::Lines(SourcePtr source) : source_(std::move(source)) {
  const std::string& text = source_->text;
  for (std::size_t at = text.find('\n'); at != std::string::npos; at = text.find('\n', at + 1))
    starts_.push_back(at + 1);
}

Place Lines::place_of_row(std::size_t row) const {
  constexpr std::size_t kLongestExcerpt = 2000;
  row = std::min(row, size() - 1);
  const std::size_t end = row + 1 < size() ? starts_[row + 1] - 1 : source_->text.size();
  std::string_view line = std::string_view(source_->text).substr(starts_[row], end - starts_[row]);
  if (line.ends_with('\r')) line.remove_suffix(1);
  const int number = source_->first_line == 0 ? 0 : source_->first_line + static_cast<int>(row);
  return {source_->path, number, 0, line.size() > kLongestExcerpt ? "" : std::string(line)};
}

Place Lines::place_at(std::size_t offset) const {
  const auto start = std::ranges::upper_bound(starts_, offset) - 1;
  Place place = place_of_row(start - starts_.begin());
  place.column = static_cast<int>(offset - *start) + 1;
  return place;
}

}  // namespace flowstone
