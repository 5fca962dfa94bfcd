#pragma once

#include <functional>
#include <string>

#include "base/text.h"
#include "materialize/seed/csv.h"

namespace flowstone {

inline constexpr std::size_t kMostSeedColumns = 20'000;

/// A seed's file as a header and rows, whatever program saved it.
class SeedFile {
 public:
  /// `delimiter` is the configured one. If it is the comma and the header has none, `;`, tab and `|` are tried.
  /// With `short_rows`, a row may end before the header does, and gets blank cells.
  SeedFile(SeedText source, std::string delimiter, bool short_rows = false);

  const SeedText& source() const { return source_; }
  const std::string& delimiter() const { return delimiter_; }
  /// As written: some may be blank or the same.
  const Strings& header() const { return header_; }
  bool has_double_quotes() const { return has_double_quotes_; }
  Place header_place() const { return source_.place_at(header_offset_); }

  /// Calls `visit` for each row, with one cell for each name of the header. Empty lines are no rows, and neither are
  /// rows of blank cells unless `blank_rows`. Throws for a row of another width.
  void each_row(bool blank_rows, const std::function<void(const CsvRecord&)>& visit) const;
  /// Whether the row has no value. In a file of one column, `""` is how programs write a row with an empty value.
  bool is_blank(const CsvRecord& row) const;

 private:
  void scan_bytes();
  void read_header();
  void check_width(CsvRecord& row, bool first) const;

  SeedText source_;
  std::string delimiter_;
  bool short_rows_;
  Strings header_;
  std::size_t header_offset_ = 0;
  std::size_t rows_offset_ = 0;
  bool crlf_ = false;
  bool has_double_quotes_ = false;
};

}  // namespace flowstone
