#include "base/source.h"

#include <string_view>

namespace flowstone {

Place Source::place_at(std::size_t offset) const {
  const std::string_view all = text;
  const std::string_view before = all.substr(0, offset);
  std::size_t start = 0;
  int number = first_line;
  for (std::size_t end = 0; (end = before.find('\n', start)) != std::string_view::npos; start = end + 1) ++number;
  std::string_view line = all.substr(start, all.find('\n', before.size()) - start);
  if (line.ends_with('\r')) line.remove_suffix(1);
  return {path, first_line == 0 ? 0 : number, static_cast<int>(before.size() - start) + 1, std::string(line)};
}

Place Source::place_at_line(int line, int column) const {
  std::size_t offset = 0;
  for (int i = 1; i < line; ++i) {
    const std::size_t end = text.find('\n', offset);
    if (end == std::string::npos) break;
    offset = end + 1;
  }
  Place place = place_at(offset);
  place.column = column;
  return place;
}

SourcePtr make_source(std::string path, std::string text, int first_line) {
  return std::make_shared<const Source>(Source{std::move(path), std::move(text), first_line});
}

}  // namespace flowstone
