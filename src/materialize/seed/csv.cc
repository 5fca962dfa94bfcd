#include "materialize/seed/csv.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace flowstone {

std::size_t CsvRecord::filled() const {
  return std::ranges::count_if(cells, [](std::string_view cell) { return !trim(cell).empty(); });
}

CsvReader::CsvReader(const SeedText& file, std::size_t offset, std::string_view delimiter, bool unix_breaks)
    : file_(file), start_(offset), delimiter_(delimiter), unix_breaks_(unix_breaks) {}

inline bool CsvReader::ends_cell(std::size_t at) const {
  return at == text_.size() || text_[at] == '\n' || text_[at] == '\r' ||
         (text_[at] == delimiter_[0] &&
          (delimiter_.size() == 1 || text_.compare(at, delimiter_.size(), delimiter_) == 0));
}

std::size_t CsvReader::after_spaces(std::size_t at) const {
  while (!ends_cell(at) && text_[at] == ' ') ++at;
  return at;
}

bool CsvReader::can_see_past(std::size_t at) const {
  return start_ + text_.size() == file_.size() || (at < text_.size() && text_.size() - at > delimiter_.size());
}

bool CsvReader::next(CsvRecord& record) {
  if (offset() >= file_.size()) return false;
  record.offset = offset();
  while (!read_record(record)) {
    const std::size_t seen = start_ + text_.size() - record.offset;
    file_.read(record.offset, std::max(file_.window(), 2 * seen), text_);
    start_ = record.offset;
    at_ = 0;
  }
  return true;
}

bool CsvReader::read_record(CsvRecord& record) {
  const std::string_view text = text_;
  record.cells.clear();
  record.unescaped.clear();
  record.has_quotes = false;
  record.is_short = false;
  for (;; at_ += delimiter_.size()) {
    const std::size_t start = at_;
    std::size_t end = after_spaces(start);
    if (end < text.size() && text[end] == '"') {
      at_ = end;
      if (!read_quoted(record)) return false;
    } else {
      while (!ends_cell(end)) ++end;
      record.cells.emplace_back(text.data() + start, end - start);
      at_ = end;
    }
    if (at_ == text.size() || text[at_] == '\n' || text[at_] == '\r') break;
  }
  if (!can_see_past(at_)) return false;
  at_ += text.substr(at_).starts_with("\r\n") ? 2 : 1;
  return true;
}

bool CsvReader::read_quoted(CsvRecord& record) {
  const std::string_view text = text_;
  const std::size_t open = at_;
  std::size_t close = text.find('"', open + 1);
  while (close != std::string_view::npos && text.substr(close).starts_with("\"\"")) close = text.find('"', close + 2);
  const bool closed = close != std::string_view::npos;
  at_ = closed ? after_spaces(close + 1) : text.size();
  if (!can_see_past(at_)) return false;
  if (!closed || !ends_cell(at_)) {
    throw compilation_error(
        "{}", closed ? "This quoted cell goes on after its closing quote." : "This quote is never closed.")
        .at(file_.place_at(start_ + open))
        .hint("Put the whole cell in quotes, and write each quote inside it twice.");
  }
  std::string_view cell = text.substr(open + 1, close - open - 1);
  if (std::ranges::any_of(cell, [](char c) { return c == '"' || c == '\r'; }))
    cell =
        record.unescaped.emplace_back(replace_all(unix_breaks_ ? replace_all(cell, "\r\n", "\n") : cell, "\"\"", "\""));
  record.cells.push_back(cell);
  record.has_quotes = true;
  return true;
}

}  // namespace flowstone
