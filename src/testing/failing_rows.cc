#include "testing/failing_rows.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "base/secrets.h"
#include "compile/compile.h"
#include "context/table.h"
#include "jinja/ops.h"
#include "jinja/utf8.h"
#include "materialize/build.h"
#include "testing/data_test.h"

namespace flowstone {
namespace {

constexpr std::int64_t kMostRows = 5;
// In characters.
constexpr std::size_t kWidestCell = 36;
constexpr std::size_t kWidestTable = 116;

/// Whether the character could move the cursor, start an escape sequence, or reorder the line.
bool is_control(char32_t code) {
  return code < ' ' || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

/// One short line of printable text. It is scrubbed first, since a secret could not be found once it is cut.
std::string tidy(std::string_view cell) {
  const std::string scrubbed = scrub_secrets(cell);
  std::string text;
  std::size_t width = 0;
  for (std::string_view rest = scrubbed; !rest.empty();) {
    const auto [code, size] = jinja::utf8::first(rest);
    std::string piece(rest.substr(0, size));
    if (code == '\n' || code == '\t') {
      piece = code == '\n' ? "\\n" : "\\t";
    } else if (size == 1 && (is_control(code) || code == jinja::utf8::kReplacement)) {
      piece = fmt::format("\\x{:02x}", static_cast<unsigned char>(rest.front()));
    } else if (is_control(code)) {
      piece = fmt::format("\\u{:04x}", static_cast<std::uint32_t>(code));
    }
    width += jinja::utf8::count(piece);
    if (width > kWidestCell) return text.append("...");
    text += piece;
    rest.remove_prefix(size);
  }
  return text;
}

/// Columns that do not fit are left out, but never the one that is tested.
std::string lay_out(const QueryResult& result, std::string_view tested) {
  TableData table{.rows = std::vector<jinja::Values>(result.rows.size())};
  std::size_t used = 0;
  for (std::size_t column = 0; column < result.names.size(); ++column) {
    Strings cells = {tidy(result.names[column])};
    for (const jinja::Values& row : result.rows)
      cells.push_back(row[column].is_none() ? "NULL" : tidy(jinja::to_string(row[column])));
    std::size_t width = 0;
    for (const std::string& cell : cells) width = std::max(width, jinja::utf8::count(cell));
    used += width + 3;
    if (used > kWidestTable && !equal_ignoring_case(result.names[column], tested)) continue;
    table.names.push_back(cells.front());
    table.types.push_back(CellType::kText);
    for (std::size_t row = 0; row < table.rows.size(); ++row) table.rows[row].emplace_back(cells[row + 1]);
  }
  std::string text = format_table(table, {.max_columns = std::nullopt, .max_column_width = std::nullopt});
  if (const std::size_t hidden = result.names.size() - table.names.size(); hidden > 0)
    text += fmt::format("and {}", count_of(hidden, "more column"));
  return std::string(trim(text));
}

/// `not_null` selects only its column, which is NULL in every row, unless its failures are to be stored.
std::string query_for_whole_rows(Session& session, const Node& test) {
  const Session::TemplateScope scope(&session);
  Node copy = test;
  copy.config = jinja::to_dict(test.config);
  copy.config.as_dict().set("store_failures", true);
  copy.compiled = render(session, copy, Mode::kAsDeployed);
  return failures_query(session, copy);
}

}  // namespace

std::string failing_rows(Session& session, Node& test, bool stored) {
  try {
    const Session::Bookkeeping unrecorded(session);
    Build build(session, test);
    const bool is_not_null = jinja::to_string(test.fields["test_metadata"]["name"]) == "not_null";
    const std::string query = stored        ? "select * from " + build.relation.render()
                              : is_not_null ? query_for_whole_rows(session, test)
                                            : failures_query(session, test);
    QueryResult result = session.execute(build.macro_sql("get_limit_subquery_sql", {query, kMostRows}), Fetch::kRows);
    if (std::ssize(result.rows) > kMostRows) result.rows.resize(kMostRows);
    return result.rows.empty() ? "" : lay_out(result, jinja::to_string(test.fields["column_name"]));
  } catch (const Error&) {
    return "";  // The error is not logged, since it may quote a row.
  }
}

}  // namespace flowstone
