#include "engine/clickhouse/views/deduplication.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <set>

#include "sql/tokens.h"

namespace flowstone::clickhouse::views {
namespace {

/// What a replicated table keeps unless it says otherwise.
constexpr std::int64_t kReplicatedWindow = 10000;

std::string_view setting_of(const Table& table) {
  return table.is_replicated() ? "replicated_deduplication_window" : "non_replicated_deduplication_window";
}

/// How many inserts the table remembers.
std::int64_t window_of(const Table& table) {
  const std::vector<SqlToken> tokens = tokenize_sql(table.definition, SqlSyntax::kBackslashes);
  std::int64_t window = table.is_replicated() ? kReplicatedWindow : 0;
  for (std::size_t i = 0; i + 2 < tokens.size(); ++i) {
    if (tokens[i].depth > 0 || !tokens[i].is_word(setting_of(table)) || !tokens[i + 1].is_symbol('=')) continue;
    const std::string_view value = tokens[i + 2].text.substr(tokens[i + 2].kind == SqlToken::Kind::kString ? 1 : 0);
    std::from_chars(value.data(), value.data() + value.size(), window);
  }
  return window;
}

struct Windows {
  std::int64_t total = 0;
  bool some_keep_all = false;  ///< Whether a source stores both of two equal inserts.
};

Windows windows_of(const Deployment& deployment, const TableNames& sources) {
  Windows windows;
  for (const TableName& name : sources) {
    const Table* source = deployment.find(name);
    if (source == nullptr || !source->keeps_history()) continue;
    const std::int64_t window = source->is_merge_tree() ? window_of(*source) : 0;
    windows.total += window;
    windows.some_keep_all |= window == 0;
  }
  return windows;
}

}  // namespace

std::string deduplication_for(const Server& server, const Deployment& deployment, const TableName& target,
                              const Table& table, const TableNames& sources) {
  const Node* owner = server.node_at(target);
  const Windows windows = windows_of(deployment, sources);
  if (owner == nullptr || !table.is_merge_tree() || !owner->config["settings"][setting_of(table)].is_nothing() ||
      (windows.total == 0 && !windows.some_keep_all))
    return "";
  const std::int64_t wanted = windows.some_keep_all ? 0 : windows.total;
  return wanted == window_of(table) ? "" : fmt::format("{} = {}", setting_of(table), wanted);
}

std::string deduplication_like(const Table& source) {
  const std::int64_t window = source.is_merge_tree() ? window_of(source) : 0;
  return window == 0 ? "" : fmt::format(" settings {} = {}", setting_of(Table{}), window);
}

TableNames sources_after(const Deployment& deployment, const Change& change) {
  std::set<TableName> sources;
  for (const Feed& feed : change.feeds) sources.insert(feed.sources.begin(), feed.sources.end());
  for (const Table* view : deployment.writers(change.target)) {
    if (std::ranges::count(change.retired, view->name, &Retired::name) == 0)
      sources.insert(deployment.source_of(view->name));
  }
  return {sources.begin(), sources.end()};
}

void match_deduplication(Server& server, const Deployment& deployment, const Change& change, const TableName& table) {
  const TableNames sources = sources_after(deployment, change);
  // A source that no view has read so far may be in a database that was not looked at.
  Deployment known;
  for (const TableName& name : sources) {
    const Table* source = deployment.find(name);
    if (source != nullptr || !name.table.empty())
      known.tables[name] = source != nullptr ? *source : server.table(name).value_or(Table{});
  }
  const Table found = server.table(table).value_or(Table{});
  const std::string setting = deduplication_for(server, known, change.target, found, sources);
  if (!setting.empty()) {
    server.db.run(fmt::format("alter table {} modify setting {}", table.sql(), setting));
    server.forget();
  }
  const Windows windows = windows_of(known, sources);
  const bool remembers = setting.empty() ? window_of(found) > 0 : !windows.some_keep_all;
  if (windows.total == 0 || remembers || table != change.target || contains(found.engine, "Replacing")) return;
  server.build.warn(fmt::format(
      "A source of {} drops an insert that is sent again, but that table counts it. It can drop it too only if it is a "
      "MergeTree with a {}, and all its sources have such a window.",
      change.target.display(), setting_of(found)));
}

}  // namespace flowstone::clickhouse::views
