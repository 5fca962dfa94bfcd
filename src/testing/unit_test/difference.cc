#include "testing/unit_test/difference.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <iterator>

#include "base/secrets.h"
#include "jinja/ops.h"

namespace flowstone::unit {
namespace {

/// The most rows to show for each side. It also bounds the search for rows that nearly match.
constexpr std::size_t kShownRows = 100;
constexpr std::size_t kWidestColumn = 40;

using Lines = std::vector<Strings>;

/// Different values of one type give different texts.
std::string cell_text(const jinja::Value& cell) {
  if (cell.is_none()) return "null";
  if (cell.is_float() && cell.as_float() == 0) return "0.0";
  if (!cell.is_string()) return jinja::to_string(cell);
  const std::string_view text = cell.as_string();
  const bool is_plain = !text.empty() && text != "null" && trim(text) == text &&
                        text.find_first_of("'\",") == std::string_view::npos &&
                        std::ranges::none_of(text, [](unsigned char c) { return c < ' '; });
  return is_plain ? std::string(text) : jinja::repr(cell);
}

Lines sorted_lines(const Rows& rows) {
  Lines lines;
  lines.reserve(rows.size());
  for (const jinja::Values& row : rows)
    std::ranges::transform(row, std::back_inserter(lines.emplace_back()), cell_text);
  std::ranges::sort(lines);
  return lines;
}

Lines surplus(const Lines& of, const Lines& over) {
  Lines lines;
  std::ranges::set_difference(of, over, std::back_inserter(lines));
  return lines;
}

std::size_t shared_cells(const Strings& a, const Strings& b) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < a.size(); ++i) count += a[i] == b[i] ? 1 : 0;
  return count;
}

Strings marked(std::string mark, Strings cells) {
  cells.insert(cells.begin(), std::move(mark));
  return cells;
}

/// An expected row and an actual one that agree in half their cells or more are shown as one that changed.
Lines changes(const Lines& missing, Lines unexpected) {
  Lines lines;
  for (const Strings& row : missing) {
    const auto nearest =
        std::ranges::max_element(unexpected, {}, [&](const Strings& other) { return shared_cells(row, other); });
    if (nearest == unexpected.end() || 2 * shared_cells(row, *nearest) < row.size()) {
      lines.push_back(marked("---", row));
      continue;
    }
    Strings cells = row;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (cells[i] != (*nearest)[i]) cells[i] += "→" + (*nearest)[i];
    }
    lines.push_back(marked("→", std::move(cells)));
    unexpected.erase(nearest);
  }
  for (Strings& row : unexpected) lines.push_back(marked("+++", std::move(row)));
  return lines;
}

std::size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char c) { return (c & 0xC0U) != 0x80U; });
}

std::string aligned(const Lines& lines) {
  std::vector<std::size_t> widths(lines.front().size());
  for (const Strings& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i)
      widths[i] = std::max(widths[i], std::min(width_of(line[i]), kWidestColumn));
  }
  std::string text;
  for (const Strings& line : lines) {
    for (std::size_t i = 0; i + 1 < line.size(); ++i)
      text.append(line[i]).append(widths[i] - std::min(widths[i], width_of(line[i])), ' ').append(",");
    text.append(line.back()).append("\n");
  }
  return text;
}

}  // namespace

std::string difference(const Strings& names, const Rows& expected, const Rows& actual) {
  const Lines wanted = sorted_lines(expected);
  const Lines found = sorted_lines(actual);
  Lines missing = surplus(wanted, found);
  Lines unexpected = surplus(found, wanted);
  if (missing.empty() && unexpected.empty()) return "";

  std::string summary =
      fmt::format("{} matched, {} missing (---) and {} not expected (+++). A changed cell reads expected→actual.",
                  count_of(wanted.size() - missing.size(), "row"), missing.size(), unexpected.size());
  if (std::max(missing.size(), unexpected.size()) > kShownRows)
    summary += fmt::format(" The first {} of each kind are shown.", kShownRows);
  missing.resize(std::min(missing.size(), kShownRows));
  unexpected.resize(std::min(unexpected.size(), kShownRows));
  Lines lines = changes(missing, std::move(unexpected));
  lines.insert(lines.begin(), marked("@@", names));
  return scrub_secrets(fmt::format("\n\nactual differs from expected:\n\n{}\n{}\n", aligned(lines), summary));
}

}  // namespace flowstone::unit
