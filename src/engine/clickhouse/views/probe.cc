#include "engine/clickhouse/views/probe.h"

#include <algorithm>
#include <set>

#include "engine/clickhouse/formatted_query.h"
#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/tables.h"
#include "engine/clickhouse/views/fill.h"
#include "engine/clickhouse/views/hosts.h"

namespace flowstone::clickhouse::views {
namespace {

/// Errs on the side of more. `*` gives only the ordinary columns.
Columns columns_read(Server& server, std::string_view query, const TableName& source) {
  std::set<std::string> words;
  bool reads_all = false;
  const std::vector<SqlToken> tokens = tokenize_sql(query, SqlSyntax::kBackslashes);
  for (const SqlToken& token : tokens) {
    if (token.is_name()) words.insert(spelling(token));
    reads_all |= token.is_symbol('*') || token.is_word("columns") || token.is_word("natural");
  }
  // Only a queue gives its views virtual columns.
  const bool is_stream = server.table(source).value_or(Table{}).is_stream();
  Columns read;
  Columns ordinary;
  for (const jinja::Values& row : server.db.lookup(fmt::format(
           "describe table {} settings describe_include_virtual_columns = {:d}", source.sql(), is_stream))) {
    const Column column{std::string(row[0].as_string()), std::string(row[1].as_string())};
    const std::string_view kind = row[2].as_string();
    const bool is_ordinary = (kind.empty() || kind == "DEFAULT") && !(is_stream && row.back().truthy());
    const bool is_named = words.contains(column.name) || words.contains(column.name.substr(0, column.name.find('.')));
    if (is_ordinary) ordinary.push_back(column);
    if (kind != "EPHEMERAL" && (is_named || (is_ordinary && reads_all))) read.push_back(column);
  }
  if (read.empty() && !ordinary.empty()) read.push_back(ordinary.front());
  return read;
}

}  // namespace

std::string fault_in(Server& server, std::string_view query) {
  try {
    server.describe(query);
    return "";
  } catch (const Error& error) {
    if (!is_refusal(error)) throw;
    return error.cause;
  }
}

Columns probe(Server& server, const Change& change, std::size_t index) {
  const Feed& feed = change.feeds[index];
  if (feed.sources.size() > 1) return {};
  const TableName stand_in = work_name(change.target, fmt::format("probe{}", index));
  const TableName view = work_name(change.target, fmt::format("trial{}", index));
  const auto try_view = [&](std::string_view query, const TableName& target) {
    run_here(server, create_sql({view, narrowed(feed, query) + " where 0", feed.view.refresh}, target));
    run_here(server, "drop table " + view.sql());
  };

  Columns read;
  if (feed.sources.empty()) {
    // A refresh replaces the rows of its target, so here the stand-in takes the target's place.
    run_here(server,
             fmt::format("create table {} ({}) engine = {}MergeTree order by tuple()", stand_in.sql(),
                         column_definitions(feed.columns), server.replicates(stand_in.database) ? "Replicated" : ""));
    try_view(feed.view.query, stand_in);
  } else {
    const auto reading = [&](std::string_view substitute) {
      return with_table(feed.view.query, feed.sources.front(), substitute, server.default_database());
    };
    read = columns_read(server, feed.view.query, feed.sources.front());
    run_here(server, fmt::format("create table {} ({}) engine = Null", stand_in.sql(), column_definitions(read)));
    const std::string query = reading(fmt::format("(select * from {})", stand_in.sql()));
    if (query != feed.view.query && fault_in(server, query).empty()) {
      try_view(reading(stand_in.sql()), change.rebuilds ? change.draft() : change.target);
    } else {
      read.clear();
    }
  }
  run_here(server, "drop table " + stand_in.sql());
  return read;
}

}  // namespace flowstone::clickhouse::views
