#include "engine/clickhouse/views/query.h"

#include <algorithm>
#include <span>
#include <utility>

#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/formatted_query.h"
#include "manifest/relation.h"
#include "sql/tokens.h"

namespace flowstone::clickhouse::views {
namespace {

using Tokens = std::span<const SqlToken>;

std::vector<SqlToken> tokenize(std::string_view sql) { return tokenize_sql(sql, SqlSyntax::kBackslashes); }

/// The table that the tokens start with, and how many of them name it; 0 if they start with something else.
std::pair<TableName, std::size_t> leading_name(Tokens tokens, std::string_view database) {
  if (tokens.empty() || !tokens[0].is_name()) return {};
  if (tokens.size() > 2 && tokens[1].is_symbol('.') && tokens[2].is_name())
    return {{spelling(tokens[0]), spelling(tokens[2])}, 3};
  return {{std::string(database), spelling(tokens[0])}, 1};
}

/// Whether a set operator joins two queries outside all brackets. `* except (a)` is no such operator.
bool has_branches(Tokens tokens) {
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const SqlToken& token = tokens[at];
    if (token.depth > 0 || !(token.is_word("union") || token.is_word("intersect") || token.is_word("except"))) continue;
    const Tokens rest = tokens.subspan(at + 1);
    const auto first = std::ranges::find_if(
        rest, [](const SqlToken& t) { return !t.is_symbol('(') && !t.is_word("all") && !t.is_word("distinct"); });
    if (first != rest.end() && (first->is_word("select") || first->is_word("with"))) return true;
  }
  return false;
}

}  // namespace

std::string TableName::sql() const { return quote_name(database, '`') + "." + quote_name(table, '`'); }

std::string TableName::located(std::string_view name_column) const {
  return clickhouse::located({"", database, table}, name_column);
}

std::optional<TableName> parse_name(std::string_view sql, std::string_view default_database) {
  const std::vector<SqlToken> tokens = tokenize(sql);
  auto [name, length] = leading_name(tokens, default_database);
  if (length == 0 || length != tokens.size()) return std::nullopt;
  return std::move(name);
}

std::string with_table(std::string_view query, const TableName& table, std::string_view substitute,
                       std::string_view default_database) {
  const std::vector<SqlToken> all = tokenize(query);
  const Tokens tokens = all;
  // Where a CTE has the table's name, the bare name is taken to mean the CTE.
  bool shadowed = false;
  for (std::size_t i = 0; i + 2 < tokens.size(); ++i)
    shadowed |= tokens[i + 1].is_word("as") && tokens[i + 2].is_symbol('(') && spelling(tokens[i]) == table.table;

  Splice result(query);
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    const auto [name, length] = leading_name(tokens.subspan(i), default_database);
    const bool is_read = tokens[i - 1].is_word("from") || tokens[i - 1].is_word("join");
    if (length == 0 || name != table || (length == 1 && (!is_read || shadowed))) continue;
    const std::size_t next = i + length;
    const std::string alias = quote_name(table.table, '`');
    const bool qualifies_column = next < tokens.size() && tokens[next].is_symbol('.');
    const bool needs_alias = is_read && (next == tokens.size() || !tokens[next].starts_alias());
    result.replace({tokens[i].text.data(), tokens[next - 1].end()},
                   qualifies_column ? alias : std::string(substitute) + (needs_alias ? " as " + alias : ""));
    i = next - 1;
  }
  return result.text();
}

bool names_table(std::string_view query, const TableName& table, std::string_view default_database) {
  return (!is_plain_name(table.table) || contains(query, table.table)) &&
         with_table(query, table, "()", default_database) != query;
}

std::string no_rows_of(const TableName& table) { return fmt::format("(select * from {} where 0)", table.sql()); }

std::string under_settings(std::string_view query, std::string_view assignments) {
  const std::vector<SqlToken> tokens = tokenize(query);
  if (assignments.empty() || tokens.empty()) return std::string(query);
  // In a subquery, a clause at the end of a union is that of its last branch alone.
  if (tokens.front().is_symbol('(') || has_branches(tokens))
    return fmt::format("select * from (\n{}\n)\nsettings {}", query, assignments);
  for (std::size_t i = 0; i + 2 < tokens.size(); ++i) {
    if (tokens[i].depth > 0 || !tokens[i].is_word("settings") || !tokens[i + 1].is_name() ||
        !tokens[i + 2].is_symbol('='))
      continue;
    const auto at = static_cast<std::size_t>(tokens[i + 1].text.data() - query.data());
    return fmt::format("{}{}, {}", query.substr(0, at), assignments, query.substr(at));
  }
  return fmt::format("{}\nsettings {}", query, assignments);
}

ViewDefinition parse_definition(std::string_view definition) {
  const std::vector<SqlToken> all = tokenize(definition);
  const Tokens tokens = all;
  ViewDefinition view;
  const char* refresh = nullptr;
  // After `CREATE MATERIALIZED VIEW database.name`. The server prints keywords in capitals.
  for (std::size_t i = 6; i < tokens.size() && !tokens[i].is_symbol('('); ++i) {
    if (tokens[i - 1].is_symbol('.')) continue;
    if (tokens[i].text == "AS") break;
    if (tokens[i].text == "REFRESH" && refresh == nullptr) refresh = tokens[i].text.data();
    if (refresh != nullptr) view.refresh = trim({refresh, tokens[i].text.data()});
    if (tokens[i].text != "TO") continue;
    view.target = leading_name(tokens.subspan(i + 1), "").first;
    break;
  }
  return view;
}

bool has_words(std::string_view sql, const Strings& words, int max_depth) {
  const std::vector<SqlToken> tokens = tokenize(sql);
  const auto is = [&](const SqlToken& token, const std::string& word) {
    return token.depth <= max_depth && token.is_word(word);
  };
  return std::search(tokens.begin(), tokens.end(), words.begin(), words.end(), is) != tokens.end();
}

}  // namespace flowstone::clickhouse::views
