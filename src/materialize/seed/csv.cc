#include "materialize/seed/csv.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace flowstone {

std::size_t CsvRecord::filled() const {
  return std::ranges::count_if(cells, [](std::string_view cell) { return !trim(cell).empty(); });
}

CsvReader::CsvReader(const Source& file, std::size_t offset, std::string_view delimiter, bool unix_breaks)
    : file_(file), text_(file.text), at_(offset), delimiter_(delimiter), unix_breaks_(unix_breaks) {}

bool CsvReader::ends_cell(std::size_t at) const {
  return at == text_.size() || text_[at] == '\n' || text_[at] == '\r' ||
         (text_[at] == delimiter_[0] && text_.substr(at).starts_with(delimiter_));
}

std::size_t CsvReader::after_spaces(std::size_t at) const {
  while (!ends_cell(at) && text_[at] == ' ') ++at;
  return at;
}

bool CsvReader::next(CsvRecord& record) {
  if (at_ >= text_.size()) return false;
  record.offset = at_;
  record.cells.clear();
  record.unescaped.clear();
  for (;; at_ += delimiter_.size()) {
    const std::size_t start = at_;
    at_ = after_spaces(at_);
    if (at_ < text_.size() && text_[at_] == '"') {
      record.cells.push_back(quoted_cell(record));
    } else {
      while (!ends_cell(at_)) ++at_;
      record.cells.push_back(text_.substr(start, at_ - start));
    }
    if (at_ == text_.size() || text_[at_] == '\n' || text_[at_] == '\r') break;
  }
  at_ += text_.substr(at_).starts_with("\r\n") ? 2 : 1;
  return true;
}

std::string_view CsvReader::quoted_cell(CsvRecord& record) {
  const std::size_t open = at_;
  std::size_t close = text_.find('"', open + 1);
  while (close != std::string_view::npos && text_.substr(close).starts_with("\"\"")) close = text_.find('"', close + 2);
  if (close == std::string_view::npos || !ends_cell(after_spaces(close + 1))) {
    throw compilation_error("{}", close == std::string_view::npos ? "This quote is never closed."
                                                                  : "This quoted cell goes on after its closing quote.")
        .at(file_.place_at(open))
        .hint("Put the whole cell in quotes, and write each quote inside it twice.");
  }
  at_ = after_spaces(close + 1);
  const std::string_view cell = text_.substr(open + 1, close - open - 1);
  if (cell.find_first_of("\"\r") == std::string_view::npos) return cell;
  return record.unescaped.emplace_back(
      replace_all(unix_breaks_ ? replace_all(cell, "\r\n", "\n") : cell, "\"\"", "\""));
}

}  // namespace flowstone
