#include "engine/clickhouse/views/readers.h"

#include <algorithm>
#include <set>

#include "manifest/views.h"

namespace flowstone::clickhouse::views {
namespace {

/// A view over a source keeps what it looked up when each row arrived, so a new lookup table changes no history.
bool joins(const Server& server, const Deployment& deployment, const Table& view, const TableName& table) {
  if (!view.view.refresh.empty() || !names_table(view.query, table, view.name.database)) return false;
  const TableName source = deployment.source_of(view.name);
  return source != table && server.node_at(source) != nullptr && deployment.writers(source).empty();
}

/// Adds each target after all those below it.
void descend(const Server& server, const Deployment& deployment, const TableName& table, Reading reading,
             std::set<TableName>& seen, TableNames& found) {
  std::vector<const Table*> views;
  if (const Table* read = deployment.find(table); read != nullptr && reading != Reading::kJoined) {
    for (const TableName& name : read->readers) views.push_back(deployment.find(name));
  }
  if (reading != Reading::kFired) {
    for (const auto& [name, other] : deployment.tables) {
      if (other.is_view() && joins(server, deployment, other, table)) views.push_back(&other);
    }
  }
  for (const Table* view : views) {
    if (view == nullptr || model_of(server, deployment, *view) == nullptr || !seen.insert(view->view.target).second)
      continue;
    descend(server, deployment, view->view.target, reading == Reading::kFired ? reading : Reading::kAny, seen, found);
    found.push_back(view->view.target);
  }
}

}  // namespace

const Node* model_of(const Server& server, const Deployment& deployment, const Table& view) {
  const TableName& target = view.view.target;
  if (target.table.empty()) return nullptr;
  if (const Node* own = server.node_at(view.name)) return is_view_model(*own) ? own : nullptr;
  const Node* owner = server.node_at(target);
  if (owner == nullptr || !is_view_model(*owner)) return nullptr;
  if (const Record* record = deployment.record(view.name, target)) return record->implicit ? owner : nullptr;
  // One that dbt deployed, which the model adopts on its turn.
  const std::string prefix = target.table + "_";
  if (view.name.database != target.database || !view.name.table.starts_with(prefix)) return nullptr;
  const std::string section = view.name.table.substr(prefix.size());
  const std::string& text = owner->source->text;
  return contains(text, section + ":begin") || (section == "mv" && !contains(text, ":begin")) ? owner : nullptr;
}

bool is_fed_by_project(const Server& server, const Deployment& deployment, const TableName& table) {
  return std::ranges::any_of(deployment.writers(table),
                             [&](const Table* view) { return model_of(server, deployment, *view) != nullptr; });
}

TableNames targets_below(const Server& server, const Deployment& deployment, const TableName& table, Reading reading) {
  std::set<TableName> seen = {table};
  TableNames found;
  descend(server, deployment, table, reading, seen, found);
  std::ranges::reverse(found);
  return found;
}

}  // namespace flowstone::clickhouse::views
