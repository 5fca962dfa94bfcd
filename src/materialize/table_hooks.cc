#include "materialize/table_hooks.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>

#include "base/text.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

/// As plain_text() gives them.
constexpr auto kStarts = std::to_array<std::string_view>(
    {"optimizetable{{this}}", "deletefrom{{this}}", "update{{this}}", "altertable{{this}}delete",
     "altertable{{this}}update", "altertable{{this}}droppartition", "truncatetable{{this}}", "truncate{{this}}"});

/// The hook's template in lower case, without spaces, and without an `if` around all of it. "" if it may give several
/// statements.
std::string plain_text(const jinja::Value& hook) {
  constexpr std::string_view kEnd = "{%endif%}";
  std::string text = lower(jinja::to_string(hook["sql"]));
  std::erase_if(text, [](unsigned char c) { return std::isspace(c) != 0; });
  text = replace_all(replace_all(text, "{%-", "{%"), "-%}", "%}");
  if (text.starts_with("{%if") && text.ends_with(kEnd) && text.find("{%e") == text.size() - kEnd.size()) {
    text.resize(text.size() - kEnd.size());
    text.erase(0, text.find("%}") + 2);
  }
  return text.find(';') < text.size() - 1 ? "" : text;
}

}  // namespace

bool changes_own_rows(const jinja::Value& hook) {
  const std::string text = plain_text(hook);
  return hook["transaction"].truthy() &&
         std::ranges::any_of(kStarts, [&](std::string_view start) { return text.starts_with(start); });
}

std::vector<std::size_t> hooks_on_own_rows(const jinja::Values& hooks) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < hooks.size(); ++i) {
    if (!hooks[i]["transaction"].truthy() || plain_text(hooks[i]).starts_with("grant")) continue;
    if (!changes_own_rows(hooks[i])) break;
    found.push_back(i);
  }
  return found;
}

std::size_t find_exposure(std::string_view sql, SqlSyntax syntax, bool mends_later) {
  std::size_t commit = std::string_view::npos;
  for (const std::string_view statement : split_statements(sql, syntax)) {
    const std::vector<SqlToken> tokens = tokenize_sql(statement, syntax);
    const std::string verb = lower(tokens.front().text);
    const auto start = static_cast<std::size_t>(statement.data() - sql.data());
    const auto is_to = [](const SqlToken& token) { return token.depth == 0 && token.is_word("to"); };
    if (verb == "export" || (verb == "copy" && std::ranges::any_of(tokens, is_to))) return std::min(commit, start);
    if (verb == "delete" || verb == "update") commit = std::string_view::npos;
    if (verb == "commit" || verb == "end") commit = std::min(commit, start);
  }
  return mends_later ? std::string_view::npos : commit;
}

}  // namespace flowstone
