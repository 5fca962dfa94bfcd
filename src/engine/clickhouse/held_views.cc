#include "engine/clickhouse/held_views.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/files.h"
#include "engine/clickhouse/cells.h"
#include "engine/clickhouse/dialect.h"
#include "sql/tokens.h"

namespace flowstone::clickhouse {
namespace {

using Tokens = std::vector<SqlToken>;

constexpr std::string_view kConfigName = "flowstone.xml";
/// The server reads the setting from its default profile, and from no argument. The file is its own `users_config`.
constexpr std::string_view kConfig = R"(<clickhouse>
  <!-- Flowstone writes this file, so that opening the database does not make an appending view append again. -->
  <users_config>{}</users_config>
  <profiles><default>
    <stop_refreshable_materialized_views_on_startup>1</stop_refreshable_materialized_views_on_startup>
  </default></profiles>
  <users><default>
    <password/><profile>default</profile><quota>default</quota><named_collection_control>1</named_collection_control>
  </default></users>
  <quotas><default/></quotas>
</clickhouse>
)";

/// Whether a refreshable view appends. `definition` is as the server writes it, with keywords in upper case.
bool appends(std::string_view definition) {
  if (!contains(definition, "MATERIALIZED VIEW") || !contains(definition, "APPEND")) return false;
  const Tokens tokens = tokenize_sql(definition, SqlSyntax::kBackslashes);
  const auto query = std::ranges::find(tokens, "AS", &SqlToken::text);
  const auto refresh = std::ranges::find(tokens.begin(), query, "REFRESH", &SqlToken::text);
  return std::ranges::find(refresh, query, "APPEND", &SqlToken::text) != query;
}

}  // namespace

std::string config_that_holds_views(const std::string& folder) {
  const std::string metadata = join_path(folder, "metadata");
  const auto defines_one = [&](const std::string& file) {
    return file.ends_with(".sql") && appends(read_file(join_path(metadata, file)));
  };
  if (std::ranges::none_of(list_files(metadata), defines_one)) return "";
  std::string path = join_path(folder, kConfigName);
  replace_file(path, fmt::format(kConfig, replace_all(replace_all(path, "&", "&amp;"), "<", "&lt;")));
  return path;
}

HeldViews::HeldViews(Run run) : run_(std::move(run)) { start_new_views(false); }

void HeldViews::follow(std::string_view sql) {
  if (contains(lower(sql), "materialized")) start_new_views(true);
}

std::string HeldViews::start_after(std::string_view sql) {
  const Tokens tokens = tokenize_sql(sql, SqlSyntax::kBackslashes);
  if (tokens.size() < 4 || !tokens[0].is_word("system") || !tokens[1].is_word("refresh")) return "";
  return "system start " + std::string(sql.substr(tokens[2].text.data() - sql.data()));
}

void HeldViews::start_new_views(bool appending_too) {
  const std::string reply = run_(
      "select database, name, toString(uuid), create_table_query from system.tables where (database, name) in (select "
      "database, view from system.view_refreshes)");
  for (const jinja::Values& row : read_table(reply, "").rows) {
    if (!known_.emplace(row.at(2).as_string()).second || (!appending_too && appends(row.at(3).as_string()))) continue;
    run_(fmt::format("system start view {}.{}", quote(row[0].as_string()), quote(row[1].as_string())));
  }
}

}  // namespace flowstone::clickhouse
