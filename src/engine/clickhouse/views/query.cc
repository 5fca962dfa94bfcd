#include "engine/clickhouse/views/query.h"

#include <algorithm>
#include <span>
#include <utility>

#include "base/error.h"
#include "engine/clickhouse/dialect.h"
#include "manifest/relation.h"
#include "sql/tokens.h"

namespace flowstone::clickhouse::views {
namespace {

using Tokens = std::span<const SqlToken>;

/// Of subqueries and CTEs on the way to a source. The server's own limit is 100.
constexpr int kMaxNesting = 500;

std::vector<SqlToken> tokenize(std::string_view sql) { return tokenize_sql(sql, SqlSyntax::kBackslashes); }
bool is_name(const SqlToken& token) {
  return token.kind == SqlToken::Kind::kWord || token.kind == SqlToken::Kind::kQuotedName;
}

/// The server escapes with backslashes where we double the quote.
std::string spelling(const SqlToken& token) {
  if (token.kind != SqlToken::Kind::kQuotedName) return std::string(token.text);
  constexpr std::string_view kEscapes = "bfnrt";
  constexpr std::string_view kEscaped = "\b\f\n\r\t";
  std::string name;
  for (std::size_t at = 1; at + 1 < token.text.size(); ++at) {
    const bool escapes = token.text[at] == '\\';
    if (escapes || token.text[at] == token.text[0]) ++at;
    const std::size_t special = escapes ? kEscapes.find(token.text[at]) : std::string_view::npos;
    name += special == std::string_view::npos ? token.text[at] : kEscaped[special];
  }
  return name;
}

/// The table that the tokens start with, and how many of them name it; 0 if they start with something else.
std::pair<TableName, std::size_t> leading_name(Tokens tokens, std::string_view database) {
  if (tokens.empty() || !is_name(tokens[0])) return {};
  if (tokens.size() > 2 && tokens[1].is_symbol('.') && is_name(tokens[2]))
    return {{spelling(tokens[0]), spelling(tokens[2])}, 3};
  return {{std::string(database), spelling(tokens[0])}, 1};
}

/// What the bracket at the start holds.
Tokens inside(Tokens tokens) {
  const auto close =
      std::find_if(tokens.begin() + 1, tokens.end(), [&](const SqlToken& t) { return t.depth <= tokens[0].depth; });
  return {tokens.begin() + 1, close};
}

class SourceFinder {
 public:
  explicit SourceFinder(std::string_view database) : database_(database) {}

  void read_query(Tokens tokens, bool outermost) {
    if (tokens.empty()) return add({});
    if (++nesting_ > kMaxNesting) throw compilation_error("The query is nested more than {} deep.", kMaxNesting);
    const std::size_t known = ctes_.size();
    std::size_t start = 0;
    for (std::size_t i = 0; i <= tokens.size(); ++i) {
      const std::size_t next = i < tokens.size() ? after_set_operator(tokens, i) : i;
      if (next == 0) continue;
      if (outermost && i < tokens.size()) found.outer_union = true;
      read_branch(tokens.subspan(start, i - start), outermost);
      start = next;
    }
    ctes_.resize(known);
    --nesting_;
  }

  Sources found;

 private:
  /// Where the next branch starts; 0 if no operator stands at `at`. `* except (a)` is none.
  static std::size_t after_set_operator(Tokens tokens, std::size_t at) {
    const SqlToken& token = tokens[at];
    if (token.depth != tokens[0].depth ||
        !(token.is_word("union") || token.is_word("intersect") || token.is_word("except")))
      return 0;
    std::size_t next = at + 1;
    if (next < tokens.size() && (tokens[next].is_word("all") || tokens[next].is_word("distinct"))) ++next;
    const auto first = std::ranges::find_if(tokens.subspan(next), [](const SqlToken& t) { return !t.is_symbol('('); });
    return first != tokens.end() && (first->is_word("select") || first->is_word("with")) ? next : 0;
  }

  void read_branch(Tokens tokens, bool outermost) {
    if (!tokens.empty() && tokens[0].is_symbol('(')) return read_query(inside(tokens), outermost);
    bool in_with = !tokens.empty() && tokens[0].is_word("with");
    for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
      if (tokens[i].depth != tokens[0].depth) continue;
      if (tokens[i].is_word("select")) in_with = false;
      if (in_with && i > 1 && tokens[i].is_word("as") && tokens[i + 1].is_symbol('('))
        ctes_.emplace_back(spelling(tokens[i - 1]), inside(tokens.subspan(i + 1)));
      // Not that of `is distinct from`, nor a column of that name.
      const bool other =
          i > 0 && (tokens[i - 1].is_word("distinct") || tokens[i - 1].is_word("as") || tokens[i - 1].is_symbol('.'));
      if (tokens[i].is_word("from") && !other) return read_table(tokens.subspan(i + 1));
    }
    add({});
  }

  void read_table(Tokens tokens) {
    if (tokens[0].is_symbol('(')) return read_query(inside(tokens), false);
    const auto [name, length] = leading_name(tokens, database_);
    if (length < tokens.size() && tokens[length].is_symbol('(')) return add({});
    for (std::size_t i = length == 1 ? ctes_.size() : 0; i-- > 0;) {
      if (ctes_[i].first != name.table) continue;
      if (std::ranges::count(visited_, ctes_[i].second.data()) > 0) return;
      visited_.push_back(ctes_[i].second.data());
      // A CTE sees only those before it.
      const auto all = ctes_;
      ctes_.resize(i);
      read_query(all[i].second, false);
      ctes_ = all;
      return;
    }
    add(name);
  }

  void add(const TableName& name) {
    if (std::ranges::count(found.tables, name) == 0) found.tables.push_back(name);
  }

  std::string_view database_;
  std::vector<std::pair<std::string, Tokens>> ctes_;
  std::vector<const SqlToken*> visited_;
  int nesting_ = 0;
};

/// Whether the token after a table's name is, or starts, its alias.
bool starts_alias(const SqlToken& token) {
  constexpr std::string_view kClauses =
      "|final|sample|where|prewhere|group|order|limit|having|window|qualify|settings|union|intersect|except|array|join|"
      "left|right|inner|full|cross|any|all|asof|semi|anti|global|paste|on|using|select|format|offset|with|";
  return is_name(token) && !contains(kClauses, "|" + lower(token.text) + "|");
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

Sources find_sources(std::string_view query, std::string_view default_database) {
  SourceFinder finder(default_database);
  const std::vector<SqlToken> tokens = tokenize(query);
  finder.read_query(tokens, true);
  return std::move(finder.found);
}

std::string with_table(std::string_view query, const TableName& table, std::string_view substitute,
                       std::string_view default_database) {
  const std::vector<SqlToken> all = tokenize(query);
  const Tokens tokens = all;
  // Where a CTE has the table's name, the bare name is taken to mean the CTE.
  bool shadowed = false;
  for (std::size_t i = 0; i + 2 < tokens.size(); ++i)
    shadowed |= tokens[i + 1].is_word("as") && tokens[i + 2].is_symbol('(') && spelling(tokens[i]) == table.table;

  std::string result;
  const char* copied = query.data();
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    const auto [name, length] = leading_name(tokens.subspan(i), default_database);
    const bool is_read = tokens[i - 1].is_word("from") || tokens[i - 1].is_word("join");
    if (length == 0 || name != table || (length == 1 && (!is_read || shadowed))) continue;
    const std::size_t next = i + length;
    const std::string alias = quote_name(table.table, '`');
    result.append(copied, tokens[i].text.data());
    if (next < tokens.size() && tokens[next].is_symbol('.')) {
      result += alias;
    } else {
      const bool needs_alias = is_read && (next == tokens.size() || !starts_alias(tokens[next]));
      result += std::string(substitute) + (needs_alias ? " as " + alias : "");
    }
    copied = tokens[next - 1].text.data() + tokens[next - 1].text.size();
    i = next - 1;
  }
  return result.append(copied, query.data() + query.size());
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
  if (tokens.front().is_symbol('(') || find_sources(query, "").outer_union)
    return fmt::format("select * from (\n{}\n)\nsettings {}", query, assignments);
  for (std::size_t i = 0; i + 2 < tokens.size(); ++i) {
    if (tokens[i].depth > 0 || !tokens[i].is_word("settings") || !is_name(tokens[i + 1]) ||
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
