#include "materialize/seed/file.h"

#include <utf8proc.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/interrupt.h"

namespace flowstone {
namespace {

constexpr std::size_t kLongestHeader = std::size_t{1} << 20U;  ///< As far as a separator is looked for.
constexpr std::string_view kTitleAdvice = "The first line must name the columns: remove any title above it.";

/// The first of the usual separators that stands outside quotes in the line, with the comma before all; "" if none
/// does.
std::string detect_delimiter(std::string_view text) {
  std::string seen;
  bool quoted = false;
  for (const char c : text.substr(std::min(text.find_first_not_of("\r\n"), text.size()))) {
    if (c == '"') quoted = !quoted;
    if (!quoted && (c == '\n' || c == '\r')) break;
    if (!quoted) seen += c;
  }
  for (const char candidate : {',', ';', '\t', '|'}) {
    if (seen.find(candidate) != std::string::npos) return {candidate};
  }
  return "";
}

Error not_text(const SeedText& source, std::size_t offset, unsigned byte) {
  return compilation_error(
             "The seed is not UTF-8 text: it has the byte 0x{:02X} here, as a file in UTF-16 or Windows-1252 would.",
             byte)
      .at({source.shown(), source.place_at(offset).line})
      .hint("Save it with the UTF-8 encoding, which spreadsheets call \"CSV UTF-8\".");
}

}  // namespace

SeedFile::SeedFile(SeedText source, std::string delimiter, bool short_rows)
    : source_(std::move(source)), delimiter_(std::move(delimiter)), short_rows_(short_rows) {
  if (delimiter_.empty() || delimiter_.find_first_of("\"\r\n") != std::string::npos) {
    throw compilation_error("The seed's `delimiter` must be a character other than a quote or a line break.");
  }
  scan_bytes();
  read_header();
}

void SeedFile::scan_bytes() {
  constexpr std::size_t kLongestCharacter = 4;
  std::string window;
  for (std::size_t start = 0, at = 0; start < source_.size(); start += std::exchange(at, 0)) {
    source_.read(start, source_.window() + kLongestCharacter, window);
    has_double_quotes_ = has_double_quotes_ || contains(window, "\"");
    const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(window.data());
    for (const std::size_t end = std::min(source_.window(), window.size()); at < end;) {
      utf8proc_int32_t character = bytes[at];
      const auto rest = static_cast<utf8proc_ssize_t>(window.size() - at);
      const utf8proc_ssize_t length = character < 0x80 ? 1 : utf8proc_iterate(bytes + at, rest, &character);
      if (character <= 0) throw not_text(source_, start + at, bytes[at]);
      at += length;
    }
  }
}

void SeedFile::read_header() {
  std::string text;
  source_.read(0, kLongestHeader, text);
  // Excel reads, and some programs write, a first line that names the separator.
  const bool declared =
      text.size() > 5 && equal_ignoring_case(text.substr(0, 4), "sep=") && text.find_first_of("\r\n") == 5;
  const std::string detected = declared ? text.substr(4, 1) : detect_delimiter(text);
  if (declared || (delimiter_ == "," && !detected.empty())) delimiter_ = detected;
  CsvReader reader(source_, declared ? 5 : 0, delimiter_, true);
  CsvRecord record;
  do {
    if (!reader.next(record))
      throw compilation_error("The seed is empty.").at({source_.shown()}).hint("Its first line must name the columns.");
  } while (record.filled() == 0);
  if (record.cells.size() > kMostSeedColumns) {
    throw compilation_error("The seed has {} columns, and the limit is {}.", record.cells.size(), kMostSeedColumns)
        .at({source_.shown()});
  }
  if (record.cells.size() == 1 && !detected.empty() && detected != delimiter_) {
    throw compilation_error("CSV syntax error: the seed's `delimiter` is '{}', but its header is separated by '{}'.",
                            delimiter_, detected)
        .at(source_.place_at(record.offset))
        .hint("Correct the `delimiter`. If this is the name of one column, put it in quotes.");
  }
  header_.assign(record.cells.begin(), record.cells.end());
  header_offset_ = record.offset;
  rows_offset_ = reader.offset();
  source_.read(rows_offset_ - 2, 2, text);
  crlf_ = text == "\r\n";
}

void SeedFile::each_row(bool blank_rows, const std::function<void(const CsvRecord&)>& visit) const {
  CsvReader reader(source_, rows_offset_, delimiter_, crlf_);
  CsvRecord row;
  // In a file of one column, that is how a NULL is written. But any file may end in empty lines.
  CsvRecord gap{.cells = {""}, .has_quotes = true, .is_gap = true};
  std::size_t gaps = 0;
  for (bool first = true; reader.next(row);) {
    check_interrupt();
    const bool blank = is_blank(row);
    if (blank && header_.size() == 1 && row.cells.size() == 1 && gaps++ == 0) gap.offset = row.offset;
    for (; !blank && gaps > 0; --gaps) visit(gap);
    if (blank && (!blank_rows || row.cells.size() == 1)) continue;
    if (blank) row.cells.resize(header_.size());
    if (first || row.cells.size() != header_.size()) check_width(row, first);
    first = first && blank;
    visit(row);
  }
}

bool SeedFile::is_blank(const CsvRecord& row) const {
  return trim(row.cells[0]).empty() && row.filled() == 0 && !(row.has_quotes && header_.size() == 1);
}

void SeedFile::check_width(CsvRecord& row, bool first) const {
  const auto named = static_cast<std::size_t>(
      std::ranges::count_if(header_, [](const std::string& name) { return !trim(name).empty(); }));
  // A spreadsheet pads a title with separators, so it has the width of the table.
  if (first && named == 1 && !trim(header_[0]).empty() && header_.size() > 1 && row.filled() > 1) {
    throw compilation_error("This line names one column, but the rows below it have {}.", row.filled())
        .at(header_place())
        .hint(std::string(kTitleAdvice));
  }
  // Separators at the end of a line that nothing stands between, in the row or in the header, mean nothing.
  while (row.cells.size() > header_.size() && trim(row.cells.back()).empty()) row.cells.pop_back();
  while (row.cells.size() < header_.size() && trim(header_[row.cells.size()]).empty()) row.cells.emplace_back();
  row.is_short = short_rows_ && row.cells.size() < header_.size();
  if (row.is_short) row.cells.resize(header_.size());
  if (row.cells.size() == header_.size()) return;

  std::string advice = row.cells.size() > header_.size()
                           ? fmt::format("Put a cell in quotes if it holds the delimiter '{}'.", delimiter_)
                           : "Give the row a cell for each column, or remove it if it is a note or a total.";
  if (first) advice = fmt::format("{} Check the seed's `delimiter`. {}", kTitleAdvice, advice);
  throw compilation_error("This row has {}, but the header on line {} has {}.", count_of(row.cells.size(), "cell"),
                          header_place().line, header_.size())
      .at(source_.place_at(row.offset))
      .hint(std::move(advice));
}

}  // namespace flowstone
