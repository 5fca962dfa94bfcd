#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "materialize/seed/text.h"

namespace flowstone {

/// One row of a CSV file. The cells are valid until the next one is read into it.
struct CsvRecord {
  std::size_t offset = 0;  ///< The offset of its first byte in the file.
  std::vector<std::string_view> cells;
  std::deque<std::string> unescaped;
  bool has_quotes = false;
  bool is_gap = false;    ///< Whether it is an empty line that stands for a NULL.
  bool is_short = false;  ///< Whether blank cells were added to give it the header's width.

  /// How many cells hold more than space.
  std::size_t filled() const;
};

/// Reads RFC 4180 records, ended by LF, CRLF or CR. It guesses nothing, and knows the place of each record, so that
/// every message about a seed can name its line.
class CsvReader {
 public:
  /// If `unix_breaks`, a CRLF inside a cell is read as LF.
  CsvReader(const SeedText& file, std::size_t offset, std::string_view delimiter, bool unix_breaks);

  /// False at the end of the file. Throws for a quote that is out of place.
  bool next(CsvRecord& record);
  std::size_t offset() const { return start_ + at_; }

 private:
  // Each of these steps returns false if the window ends too soon to tell.
  bool read_record(CsvRecord& record);
  bool read_quoted(CsvRecord& record);
  bool can_see_past(std::size_t at) const;
  std::size_t after_spaces(std::size_t at) const;
  bool ends_cell(std::size_t at) const;

  const SeedText& file_;
  std::string text_;   ///< The window: the part of the file in memory.
  std::size_t start_;  ///< The window's offset in the file.
  std::size_t at_ = 0;
  std::string_view delimiter_;
  bool unix_breaks_;
};

}  // namespace flowstone
