#include "engine/write_settings.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "jinja/ops.h"
#include "sql/tokens.h"

namespace flowstone {
namespace {

using jinja::Value;

constexpr SqlSyntax kSyntax = SqlSyntax::kBackslashes;

bool changes_rows(std::string_view name) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"limit", "offset", "final", "apply_deleted_mask", "apply_patch_parts", "use_query_cache", "max_result_rows",
       "max_result_bytes", "empty_result_for_aggregation_by_empty_set", "aggregate_functions_null_for_empty",
       "async_insert", "wait_for_async_insert", "mutations_sync", "lightweight_deletes_sync"});
  return std::ranges::count(kNames, name) > 0 || name.starts_with("additional_") || name.starts_with("force_") ||
         name.starts_with("asterisk_") || contains(name, "overflow_mode");
}

/// A limit that suits the query's new rows would stop a statement that reads the whole table.
bool limits_reading(std::string_view name) {
  return name.starts_with("max_rows_") || name.starts_with("max_bytes_in_") || name.starts_with("max_bytes_to_") ||
         name.ends_with("_to_read");
}

/// What follows the last `settings name =` outside brackets; "" if there is no such clause.
std::string_view own_clause(std::string_view query) {
  query = without_terminator(query, kSyntax);
  const std::vector<SqlToken> tokens = tokenize_sql(query, kSyntax);
  if (tokens.size() > 2 && tokens[0].is_symbol('(') &&
      std::all_of(tokens.begin() + 1, tokens.end() - 1, [](const SqlToken& token) { return token.depth > 0; }))
    return own_clause({tokens[1].text.data(), tokens.back().text.data()});
  for (std::size_t i = tokens.size(); i-- > 2;) {
    if (tokens[i].depth == 0 && tokens[i].is_symbol('=') && tokens[i - 2].is_word("settings"))
      return {tokens[i - 1].text.data(), query.data() + query.size()};
  }
  return {};
}

}  // namespace

Value write_settings(std::string_view query, const Value& query_settings) {
  Value settings = Value::dict();
  if (query_settings.is_dict()) {
    for (const auto& [name, value] : query_settings.as_dict()) {
      if (!changes_rows(jinja::to_string(name))) settings.as_dict().set(jinja::to_string(name), value);
    }
  }
  for (const std::string& pair : split_list(own_clause(query), kSyntax)) {
    const std::vector<SqlToken> tokens = tokenize_sql(pair, kSyntax);
    if (tokens.size() < 3 || changes_rows(tokens[0].name()) || tokens[2].is_word("default")) continue;
    if (limits_reading(tokens[0].name()) && tokens[2].text != "0") continue;
    // Every setting takes its value as a string too. A clause that another branch of a union follows is not the
    // query's.
    const std::string_view value(tokens[2].text.data(), pair.data() + pair.size());
    if (tokens.size() == 3 || value.find_first_of(" \t\r\n{") == std::string_view::npos)
      settings.as_dict().set(tokens[0].name(), value);
  }
  return settings;
}

}  // namespace flowstone
