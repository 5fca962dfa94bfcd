#include "engine/clickhouse/table_engine.h"

#include <algorithm>

#include "engine/clickhouse/dialect.h"
#include "sql/tokens.h"

namespace flowstone::clickhouse {
namespace {

constexpr SqlSyntax kSyntax = SqlSyntax::kBackslashes;

std::string_view without_family(std::string_view name) {
  for (const std::string_view prefix : {"Replicated", "Shared"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  return name;
}

}  // namespace

TableEngine::TableEngine(std::string_view text) {
  const std::vector<SqlToken> tokens = tokenize_sql(text, kSyntax);
  if (tokens.empty()) return;
  name = tokens[0].text;
  const char* end = tokens[0].end();
  if (tokens.size() > 2 && tokens[1].is_symbol('(')) {
    const auto close = std::find_if(tokens.begin() + 2, tokens.end() - 1, [](const auto& t) { return t.depth == 0; });
    arguments = split_list({tokens[1].end(), close->text.data()}, kSyntax);
    end = close->end();
  }
  rest.assign(end, text.data() + text.size());
}

TableEngine TableEngine::of_definition(std::string_view definition) {
  const std::vector<SqlToken> tokens = tokenize_sql(definition, kSyntax);
  const auto found = std::ranges::adjacent_find(tokens, [](const SqlToken& word, const SqlToken& sign) {
    return word.depth == 0 && word.is_word("engine") && sign.is_symbol('=');
  });
  return TableEngine(found == tokens.end() ? "" : definition.substr(found[1].end() - definition.data()));
}

Strings TableEngine::texts() const {
  Strings found;
  for (const std::string& sql : arguments) found.push_back(sql.starts_with('\'') ? sql.substr(1, sql.size() - 2) : sql);
  return found;
}

std::string TableEngine::replica_path() const {
  const bool has_path = without_family(name) != name && !arguments.empty() && arguments[0].starts_with('\'');
  return has_path ? texts()[0] : "";
}

std::string TableEngine::unreplicated() const {
  const std::size_t skipped = replica_path().empty() ? 0 : std::min<std::size_t>(2, arguments.size());
  return fmt::format("{}({})", without_family(name),
                     join({arguments.begin() + static_cast<std::ptrdiff_t>(skipped), arguments.end()}, ", "));
}

std::string_view TableEngine::keys() const {
  for (const SqlToken& token : tokenize_sql(rest, kSyntax)) {
    if (token.depth == 0 && (token.text == "TTL" || token.text == "SETTINGS")) return {rest.data(), token.text.data()};
  }
  return rest;
}

std::string with_macros(std::string_view text) {
  Strings pieces = {"''"};
  for (std::size_t open = 0, close = 0;
       (open = text.find('{')) != std::string_view::npos && (close = text.find('}', open)) != std::string_view::npos;
       text.remove_prefix(close + 1)) {
    pieces.push_back(literal(text.substr(0, open)));
    pieces.push_back(fmt::format("getMacro({})", literal(text.substr(open + 1, close - open - 1))));
  }
  pieces.push_back(literal(text));
  return pieces.size() == 2 ? pieces.back() : fmt::format("concat({})", join(pieces, ", "));
}

}  // namespace flowstone::clickhouse
