#include "engine/clickhouse/replica_path.h"

#include <algorithm>
#include <span>

#include "base/hash.h"
#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/formatted_query.h"
#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/table_engine.h"
#include "sql/tokens.h"

namespace flowstone::clickhouse {
namespace {

/// No slash comes first, since ClickHouse removes all that is below a table's path when it drops the table.
constexpr std::string_view kMark = "_flowstone.";

std::string server_setting(std::string_view name, const Ask& ask) {
  for (const std::string& query : {fmt::format("select getServerSetting('{}')", name),
                                   fmt::format("select value from system.server_settings where name = '{}'", name)}) {
    try {
      return ask(query);
    } catch (const Error& error) {
      if (!is_refusal(error)) throw;
    }
  }
  return "";
}

/// `text` starts with an engine. "" if that needs no other path.
std::string with_own_path(std::string_view text, const Ask& ask) {
  TableEngine engine(text);
  if (!engine.name.starts_with("Replicated")) return "";
  if (engine.replica_path().empty()) {
    const std::string path = server_setting("default_replica_path", ask);
    if (path.empty() || contains(path, "{uuid}")) return "";
    engine.arguments.insert(engine.arguments.begin(),
                            {literal(path), literal(server_setting("default_replica_name", ask))});
  }
  std::string path = engine.replica_path();
  if (contains(path, "{uuid}")) return "";
  path.erase(std::min(path.rfind(kMark), path.find_last_not_of('/') + 1));
  engine.arguments[0] = fmt::format("'{}{}{}'", path, kMark, random_uuid());
  return fmt::format("{}({}){}", engine.name, join(engine.arguments, ", "), engine.rest);
}

}  // namespace

std::string with_own_replica_path(std::string_view sql, const Ask& ask) {
  if (!contains(sql.substr(0, sql.find('(')), "_flowstone_")) return "";
  std::vector<SqlToken> all = tokenize_sql(sql, SqlSyntax::kBackslashes);
  std::erase_if(all, [](const SqlToken& token) { return token.depth > 0; });
  const auto is_keyword = [](const SqlToken& token) {
    return token.is_one_of("create or replace table if not exists");
  };
  const std::span<const SqlToken> tokens(std::ranges::find_if_not(all, is_keyword), all.end());
  if (tokens.size() < 5 || !all[0].is_word("create") || !tokens[1].is_symbol('.') ||
      !contains(tokens[2].text, "_flowstone_"))
    return "";
  const auto up_to = [&](const SqlToken& token) { return sql.substr(0, token.end() - sql.data()); };

  const auto engine = std::ranges::find_if(tokens.subspan(3), [](const SqlToken& t) { return t.is_word("engine"); });
  if (tokens.end() - engine > 1) {
    const std::string_view head = up_to(engine[engine[1].is_symbol('=') ? 1 : 0]);
    const std::string rest = with_own_path(sql.substr(head.size()), ask);
    return rest.empty() ? "" : fmt::format("{} {}", head, rest);
  }
  if (tokens.size() < 7 || !tokens[3].is_word("as") || !tokens[5].is_symbol('.')) return "";
  const std::string own = with_own_path(
      ask("select engine_full from system.tables where " + located({"", spelling(tokens[4]), spelling(tokens[6])})),
      ask);
  const std::string_view head = up_to(tokens[6]);
  return own.empty() ? "" : fmt::format("{} engine = {}{}", head, own, sql.substr(head.size()));
}

}  // namespace flowstone::clickhouse
