#include "materialize/seed/plan.h"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "base/error.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

using namespace reading;

struct Sample {
  std::string text;
  std::size_t offset = 0;
};

bool has_too_many_digits(std::string_view number) {
  constexpr std::ptrdiff_t kFloatDigits = 17;
  if (std::ssize(number) <= kFloatDigits) return false;
  number = number.substr(0, number.find_first_of("eE"));
  number = number.substr(0, number.find_last_of("123456789") + 1);
  number.remove_prefix(std::min(number.find_first_of("123456789"), number.size()));
  return std::ranges::count_if(number, [](char c) { return c >= '0' && c <= '9'; }) > kFloatDigits;
}

/// What all the cells of one column have shown.
struct Survey {
  Readings shared = kAll;
  Readings ungrouped = kAll;  ///< Those that the cells share without their thousands separators.
  std::size_t filled = 0;
  bool has_blank = false;
  bool has_point = false;
  bool has_comma = false;
  bool has_digit = false;
  Sample first;
  Sample not_plain;    ///< The first cell that ruled out a plain number.
  Sample plus;         ///< The first cell that starts with a plus sign, as a telephone number does.
  Sample long_number;  ///< The first cell with more digits than a float has.
  Sample short_year;   ///< SQL would read `01/02/24` as a date in the year 1.

  bool can_be(Readings readings) const { return (shared & readings) != 0; }

  void add(std::string_view cell, std::size_t offset) {
    if (filled++ == 0) first = {std::string(cell), offset};
    // Once a column is text, only a date with a short year can still matter.
    if (shared == 0 && (cell[0] < '0' || cell[0] > '9')) return;
    const Readings readings = readings_of(cell);
    constexpr Readings kPlain = kInt128 | kFloat;
    if (can_be(kPlain) && (shared & readings & kPlain) == 0) not_plain = {std::string(cell), offset};
    if (readings == kShortYear && short_year.text.empty()) short_year = {std::string(cell), offset};
    shared &= readings;
    if (!can_be(kNumberLike)) return;
    std::string buffer;
    if (can_be(kGrouped)) ungrouped &= contains(cell, ",") ? readings_of(respell(cell, kGrouped, buffer)) : readings;
    if (cell[0] == '+' && plus.text.empty()) plus = {std::string(cell), offset};
    if (long_number.text.empty() && has_too_many_digits(cell)) long_number = {std::string(cell), offset};
    has_point = has_point || contains(cell, ".");
    has_comma = has_comma || contains(cell, ",");
    has_digit = has_digit || cell.find_first_of("0123456789") != std::string_view::npos;
  }
};

/// In a text column only these exact spellings are NULL, as in dbt's loader.
bool is_null(std::string_view cell, bool is_text) {
  if (is_text) return cell.empty() || cell == "null" || cell == "NULL" || cell == "Null";
  return cell.empty() || equal_ignoring_case(cell, "null");
}

/// For SeedHabits::trimmed_text. Such a loader of dbt's writes the cell as CSV again, with quotes only where it must,
/// and the server trims a cell that has none.
std::string_view as_trimmed_text(std::string_view cell) {
  if (cell == "\\N" || is_null(trim(cell), false)) return {};
  return cell.find_first_of(",\"\r\n") == std::string_view::npos ? trim(cell) : cell;
}

/// Whether the cell stands between single quotes, and has no other single quote inside.
bool is_quoted(std::string_view cell) { return cell.starts_with('\'') && cell.find('\'', 1) == cell.size() - 1; }

/// dbt's name for a column that has none: `a` to `z`, then `aa`, `bb` and so on.
std::string letter_name(std::size_t position) {
  return std::string(position / 26 + 1, static_cast<char>('a' + position % 26));
}

SeedType narrowest(SeedType type, const Survey& survey) {
  if (type == SeedType::kFloat && survey.can_be(kShortFloat)) return SeedType::kShortFloat;
  if (type == SeedType::kDate && survey.can_be(kShortTime)) return SeedType::kShortDate;
  if (type != SeedType::kTimestamp) return type;
  if (survey.can_be(kShortTime)) return SeedType::kShortTimestamp;
  return survey.can_be(kMicroseconds) ? type : SeedType::kFineTimestamp;
}

class Planner {
 public:
  Planner(const SeedFile& file, const ModelConfig::Seed& config, const Dialect& dialect)
      : file_(file), config_(config), dialect_(dialect), surveys_(file.header().size()) {}

  SeedPlan plan(SeedHabits habits) {
    survey();
    plan_.trimmed_text = habits.trimmed_text;
    if (short_rows_ > 0) {
      plan_.warnings.push_back(fmt::format("the cells missing from {}, the first on line {}, are loaded as blanks.",
                                           count_of(short_rows_, "short row"),
                                           file_.source().place_at(first_short_row_).line));
    }
    plan_.single_quotes = habits.single_quotes && quoted_ > 0 && !stray_quote_ && !file_.has_double_quotes();
    if (plan_.single_quotes)
      plan_.notes.push_back(fmt::format("the single quotes around {} are dropped.", count_of(quoted_, "cell")));
    if (gaps_ > 0) {
      plan_.notes.push_back(fmt::format("{} between its rows loaded as NULL, since it has only one column.",
                                        count_of(gaps_, "empty line")));
    }
    name_columns();
    declare_types();
    decide_blank_rows();
    for (SeedColumn& column : plan_.columns) {
      column.has_null = surveys_[column.position].filled < filled_rows_ || plan_.blank_rows;
      infer(column, surveys_[column.position]);
      if (!column.declared.empty()) follow_declaration(column, surveys_[column.position]);
    }
    warn_of_ambiguous_points();
    return std::move(plan_);
  }

 private:
  void survey() {
    file_.each_row(true, [&](const CsvRecord& row) {
      if (file_.is_blank(row)) {
        ++blank_rows_;
        return;
      }
      ++filled_rows_;
      if (row.is_gap) ++gaps_;
      if (row.is_short && short_rows_++ == 0) first_short_row_ = row.offset;
      for (std::size_t i = 0; i < surveys_.size(); ++i) {
        const std::string_view cell = trim(row.cells[i]);
        surveys_[i].has_blank = surveys_[i].has_blank || cell.empty();
        if (is_quoted(row.cells[i])) {
          ++quoted_;
        } else if (row.cells[i].starts_with('\'')) {
          stray_quote_ = true;
        }
        if (!is_null(cell, false)) surveys_[i].add(cell, row.offset);
      }
    });
  }

  void name_columns() {
    const bool quoted = config_.quote_columns;
    std::unordered_set<std::string> taken;
    for (std::size_t i = 0; i < surveys_.size(); ++i) {
      const std::string& written = file_.header()[i];
      const bool unnamed = trim(written).empty();
      if (unnamed && surveys_[i].filled == 0) continue;
      const std::string base = unnamed ? letter_name(i) : std::string(quoted ? written : trim(written));
      std::string name = base;
      for (int copy = 2; !taken.insert(lower(name)).second; ++copy) name = fmt::format("{}_{}", base, copy);
      if (unnamed || name != base) {
        plan_.warnings.push_back(fmt::format("column {} has {} in the header, and is loaded as '{}'.", i + 1,
                                             unnamed ? "no name" : "a repeated name", name));
      } else if (name != trim(name)) {
        plan_.notes.push_back(fmt::format(
            "the name of column '{}' has a space at one end, which is kept. Set `quote_columns: false` to trim it.",
            name));
      }
      plan_.columns.push_back({i, std::move(name)});
    }
  }

  void declare_types() {
    for (const auto& entry : config_.column_types.as_dict()) {
      const std::string name = jinja::to_string(entry.key);
      const auto column = std::ranges::find_if(
          plan_.columns, [&](const SeedColumn& c) { return equal_ignoring_case(trim(c.name), trim(name)); });
      if (column != plan_.columns.end()) {
        column->declared = jinja::to_string(entry.value);
      } else {
        plan_.warnings.emplace_back(trim(fmt::format("`column_types` names '{}', which is not in the header. {}", name,
                                                     suggest(name, file_.header()))));
      }
    }
  }

  /// Spreadsheets save an empty row as a line of separators. Where the first column is filled in every other row, as a
  /// key is, such a line cannot be a record. Otherwise it may well be one, and dbt loads it.
  void decide_blank_rows() {
    if (blank_rows_ == 0) return;
    plan_.blank_rows = surveys_[plan_.columns.front().position].has_blank;
    plan_.notes.push_back(fmt::format(
        fmt::runtime(plan_.blank_rows ? "{} loaded as NULLs, since the first column is blank in other rows too."
                                      : "{} left out. To load such a row as NULLs, write null in its first cell."),
        count_of(blank_rows_, "blank row")));
  }

  void infer(SeedColumn& column, const Survey& survey) {
    constexpr std::array<std::pair<Readings, SeedType>, 7> kTypes = {{
        {kInt32, SeedType::kInteger},
        {kInt64, SeedType::kBigInteger},
        {kInt128, SeedType::kHugeInteger},
        {kFloat, SeedType::kFloat},
        {kBoolean, SeedType::kBoolean},
        {kDate, SeedType::kDate},
        {kTimestamp | kIsoTimestamp, SeedType::kTimestamp},
    }};
    // `NaN` and `Inf` are numbers only among numbers.
    if (survey.filled > 0 && survey.can_be(kNumberLike) && !survey.has_digit) return;
    const bool plain = survey.can_be(kInt128 | kFloat);
    if (survey.can_be(kNumberLike) && !survey.plus.text.empty() && column.declared.empty()) {
      plan_.notes.push_back(fmt::format("column '{}' is kept as text: {} as a number would lose its leading plus.",
                                        column.name, describe(survey.plus)));
    } else if (file_.delimiter() != "," && survey.can_be(kDecimalComma) && !plain && !survey.can_be(kGrouped) &&
               survey.has_comma) {
      column.spelling = kDecimalComma;
      column.inferred = SeedType::kFloat;
      plan_.notes.push_back(
          fmt::format("column '{}' is read with a decimal comma, as in {}.", column.name, describe(survey.not_plain)));
    } else if (!plain && survey.can_be(kGrouped) && has_thousands(survey)) {
      column.spelling = kGrouped;
      const auto* whole =
          std::ranges::find_if(kTypes, [&](const auto& t) { return (survey.ungrouped & t.first) != 0; });
      column.inferred = survey.has_point || whole == kTypes.end() ? SeedType::kFloat : whole->second;
      if (survey.can_be(kDecimalComma)) {
        plan_.notes.push_back(fmt::format("the comma in column '{}' is read as a thousands separator, as in {}.",
                                          column.name, describe(survey.not_plain)));
      }
    } else if (const auto* type = std::ranges::find_if(kTypes, [&](const auto& t) { return survey.can_be(t.first); });
               type != kTypes.end()) {
      column.inferred = narrowest(type->second, survey);
      if (type->second == SeedType::kTimestamp) column.spelling = kIsoTimestamp;
      if (survey.can_be(kInt128)) column.spelling = kInt64;
    } else if (column.declared.empty()) {
      explain_text(column, survey);
    }
    column.is_text = column.inferred == SeedType::kText;
    if (column.inferred == SeedType::kFloat && column.declared.empty() && !survey.long_number.text.empty()) {
      plan_.notes.push_back(fmt::format(
          "column '{}' is a float, which rounds {}. Declare a decimal in `column_types` to keep each digit.",
          column.name, describe(survey.long_number)));
    }
  }

  /// In `12,400` the comma could be a decimal mark too. A loader of dbt's that reads such a cell takes it for
  /// thousands.
  bool has_thousands(const Survey& survey) const {
    return contains(survey.not_plain.text, ",") &&
           (!survey.can_be(kDecimalComma) || (plan_.trimmed_text && file_.delimiter() == ","));
  }

  /// Each column is read by its own cells alone. But beside a decimal comma, `1.234` may well mean 1234.
  void warn_of_ambiguous_points() {
    if (std::ranges::count(plan_.columns, kDecimalComma, &SeedColumn::spelling) == 0) return;
    for (const SeedColumn& column : plan_.columns) {
      const Survey& survey = surveys_[column.position];
      if (column.is_text || !survey.has_point || survey.has_comma || !survey.can_be(kDecimalComma)) continue;
      plan_.warnings.push_back(fmt::format(
          "the points in column '{}' are read as decimal points, though another column has a decimal comma. If they "
          "mark thousands, remove them.",
          column.name));
    }
  }

  void explain_text(const SeedColumn& column, const Survey& survey) {
    std::string reason;
    if (survey.can_be(kDayFirst | kMonthFirst | kShortYear)) {
      reason = describe(survey.first) + " is not spelled YYYY-MM-DD. If it is a date, declare that in `column_types`";
    } else if (survey.can_be(kNumberLike)) {
      const std::string& text = survey.not_plain.text;
      const std::size_t digit = text.find_first_of("0123456789");
      const bool padded = text.size() > digit + 1 && text[digit] == '0' &&
                          std::isdigit(static_cast<unsigned char>(text[digit + 1])) != 0;
      reason = describe(survey.not_plain) + " as a number ";
      if (padded || contains(text, "_")) {
        reason += padded ? "would lose its leading zero" : "would lose its underscore";
      } else {
        reason += contains(text, ",") ? "is ambiguous: its comma may mark thousands or decimals"
                                      : "would lose a sign or a digit";
      }
    } else if (survey.not_plain.offset > survey.first.offset) {
      // A single cell, such as a total, a note or `n/a`, can keep a column from being numbers.
      reason = describe(survey.not_plain) + " is no number, though the cells above it are";
    }
    if (!reason.empty()) plan_.notes.push_back(fmt::format("column '{}' is kept as text: {}.", column.name, reason));
  }

  void follow_declaration(SeedColumn& column, const Survey& survey) const {
    const TypeFamily family = dialect_.family(column.declared);
    const bool numeric =
        family == TypeFamily::kInteger || family == TypeFamily::kFloat || family == TypeFamily::kDecimal;
    column.is_text = family == TypeFamily::kText;
    if (!numeric) column.spelling = family == TypeFamily::kTimestamp ? kIsoTimestamp : 0;
    if (family == TypeFamily::kInteger && column.spelling == 0) column.spelling = kInt64;
    if (family != TypeFamily::kDate && family != TypeFamily::kTimestamp) return;

    const Readings orders = survey.filled == 0 ? 0 : survey.shared & (kDayFirst | kMonthFirst);
    if (orders == kDayFirst || orders == kMonthFirst) column.spelling = orders;
    if (orders != (kDayFirst | kMonthFirst) && survey.short_year.text.empty()) return;
    const Sample& sample = survey.short_year.text.empty() ? survey.first : survey.short_year;
    throw compilation_error("The date '{}' in column '{}' is ambiguous: {}.", sample.text, column.name,
                            survey.short_year.text.empty() ? "no row shows whether the day or the month comes first"
                                                           : "its year has two digits")
        .at(file_.source().place_at(sample.offset))
        .hint("Write the dates as YYYY-MM-DD, or declare the column as text and parse it in a model.");
  }

  std::string describe(const Sample& sample) const {
    return fmt::format("'{}' (line {})", sample.text, file_.source().place_at(sample.offset).line);
  }

  const SeedFile& file_;
  const ModelConfig::Seed& config_;
  const Dialect& dialect_;
  std::vector<Survey> surveys_;
  std::size_t blank_rows_ = 0;
  std::size_t filled_rows_ = 0;
  std::size_t gaps_ = 0;
  std::size_t short_rows_ = 0;
  std::size_t first_short_row_ = 0;
  std::size_t quoted_ = 0;  ///< Cells in single quotes.
  bool stray_quote_ = false;
  SeedPlan plan_;
};

}  // namespace

SeedPlan plan_seed(const SeedFile& file, const ModelConfig::Seed& config, const Dialect& dialect, SeedHabits habits) {
  return Planner(file, config, dialect).plan(habits);
}

void SeedPlan::each_row(const SeedFile& file, const std::function<void(std::size_t, TextRow)>& visit) const {
  std::vector<std::optional<std::string_view>> cells(columns.size());
  Strings buffers(columns.size());
  file.each_row(blank_rows, [&](const CsvRecord& row) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const SeedColumn& column = columns[i];
      std::string_view cell = column.is_text ? row.cells[column.position] : trim(row.cells[column.position]);
      if (trimmed_text && column.is_text) cell = as_trimmed_text(cell);
      if (single_quotes && is_quoted(cell)) cell = cell.substr(1, cell.size() - 2);
      cells[i] =
          is_null(cell, column.is_text) ? std::nullopt : std::optional(respell(cell, column.spelling, buffers[i]));
    }
    visit(row.offset, cells);
  });
}

}  // namespace flowstone
