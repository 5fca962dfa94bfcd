#include "engine/clickhouse/views/joins.h"

#include <algorithm>
#include <set>
#include <utility>

#include "engine/clickhouse/cluster.h"
#include "engine/clickhouse/tables.h"
#include "engine/clickhouse/views/hosts.h"
#include "engine/clickhouse/views/prepare.h"
#include "engine/clickhouse/views/probe.h"
#include "engine/clickhouse/views/readers.h"
#include "engine/clickhouse/views/rehearsal.h"

namespace flowstone::clickhouse::views {
namespace {

constexpr std::string_view kCopyPrefix = "_flowstone_joined";
constexpr int kDeepestView = 20;

/// The view's query with `substitute` in the table's place, also in the plain views that it reads.
std::string reading(const Deployment& deployment, const Table& view, const TableName& table,
                    std::string_view substitute, int depth = 0) {
  std::string query = view.query;
  if (names_table(query, table, view.name.database)) query = with_table(query, table, substitute, view.name.database);
  for (const auto& [name, inner] : deployment.tables) {
    if (inner.engine != "View" || name == table || depth == kDeepestView ||
        !names_table(view.query, name, view.name.database))
      continue;
    const std::string changed = reading(deployment, inner, table, substitute, depth + 1);
    if (changed != inner.query) query = with_table(query, name, in_brackets(changed), view.name.database);
  }
  return query;
}

/// Whether inserts of other programs may fire the view. The project's own wait for it to be mended.
bool is_live(const Server& server, const Deployment& deployment, const Table& view) {
  return std::ranges::any_of(deployment.upstream({deployment.source_of(view.name)}), [&](const TableName& name) {
    const Table* table = deployment.find(name);
    return server.node_at(name) == nullptr || (table != nullptr && !table->keeps_history());
  });
}

TableName copy_of(Server& server, const TableName& table) {
  const Reaching reaching(server.db, reach_for(server, table));
  TableName copy = table.sibling(fmt::format("{}{}_{}", kCopyPrefix, server.milliseconds(), table.table));
  server.db.run(
      fmt::format("create table {0} ({1}) engine = MergeTree order by tuple();\ninsert into {0} select * from {2}",
                  copy.sql(), column_definitions(server.db.describe(table.sql())), table.sql()));
  if (is_on_cluster(server)) HouseCluster::of(server.db).broadcast(server.db, server.relation(copy));
  return copy;
}

}  // namespace

bool is_joined(const Deployment& deployment, const TableName& table) {
  if (std::ranges::none_of(deployment.tables, [](const auto& entry) { return entry.second.is_view(); })) return false;
  std::set<TableName> found = {table};
  for (TableNames open = {table}; !open.empty();) {
    const TableName next = std::move(open.back());
    open.pop_back();
    for (const auto& [name, reader] : deployment.tables) {
      if (reader.query.empty() || !names_table(reader.query, next, name.database)) continue;
      if (reader.is_view()) return true;
      if (found.insert(name).second) open.push_back(name);
    }
  }
  return false;
}

void protect_joins(Server& server, const TableName& table, std::string_view successor) {
  if (server.is_embedded()) return;
  const std::shared_ptr<const Deployment> known = server.known();
  std::vector<const Table*> broken;
  for (const auto& [name, view] : known->tables) {
    if (!view.is_view() || !view.view.refresh.empty() || view.view.target == table ||
        name.table.starts_with("_flowstone_"))
      continue;
    const std::string query = reading(*known, view, table, successor);
    if (query == view.query || known->source_of(name) == table || !is_live(server, *known, view)) continue;
    // It may read a table that this user has no grant on, or have failed before.
    const std::string fault = fault_in(server, query);
    if (fault.empty() || !fault_in(server, view.query).empty()) continue;
    const Node* model = model_of(server, *known, view);
    if (model == nullptr || !server.is_selected(*model) || server.was_built(*model)) {
      throw runtime_error(
          "The view {} could not read the new {}, so every insert into {} would fail. {} was not changed.\n{}",
          name.display(), table.display(), known->source_of(name).display(), table.display(), fault)
          .hint(model == nullptr ? "Keep the old column until that view no longer reads it."
                                 : fmt::format("Change {} too, and select both in one run.", model->describe()));
    }
    broken.push_back(&view);
  }
  if (broken.empty()) return;
  if (server.rehearsal != nullptr) {
    return server.rehearsal->steps.push_back(fmt::format(
        "Have the views that join {} read a copy of it, until they get their new queries.", table.display()));
  }

  const TableName copy = copy_of(server, table);
  for (const Table* view : broken) {
    server.build.inform(fmt::format("Until it gets its new query, the view {} reads a copy of the old {}.",
                                    view->name.display(), table.display()));
    server.db.run(
        fmt::format("alter table {} modify query\n{}", view->name.sql(), reading(*known, *view, table, copy.sql())));
    if (can_see_inserts(server)) server.await_inserts(known->entrances({known->source_of(view->name)}));
  }
  server.forget();
}

void protect_joins(Server& server, const TableName& table, const Columns& dropped) {
  if (!dropped.empty())
    protect_joins(server, table, fmt::format("(select * except ({}) from {})", column_list(dropped), table.sql()));
}

void drop_joined_copies(Server& server, const Deployment& before, const TableName& target) {
  for (const auto& entry : before.tables) {
    const TableName& copy = entry.first;
    if (!copy.table.starts_with(kCopyPrefix)) continue;
    const auto reads_it = [&](const Table& view) { return names_table(view.query, copy, view.name.database); };
    if (std::ranges::none_of(before.writers(target), [&](const Table* view) { return reads_it(*view); })) continue;
    const Deployment now = server.read({});
    if (std::ranges::any_of(now.tables, [&](const auto& other) { return reads_it(other.second); })) continue;
    if (can_see_inserts(server)) server.await_inserts(now.entrances({target}));
    server.db.run("drop table if exists " + copy.sql());
  }
}

}  // namespace flowstone::clickhouse::views
