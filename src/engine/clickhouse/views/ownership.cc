#include "engine/clickhouse/views/ownership.h"

#include <algorithm>

#include "base/error.h"

namespace flowstone::clickhouse::views {

std::vector<const Table*> implicit_views(const Deployment& deployment, const TableName& target,
                                         const TableNames& wanted, const IsModel& is_model) {
  std::vector<const Table*> views = deployment.writers(target);
  std::erase_if(views, [&](const Table* view) {
    if (is_model(view->name)) return true;
    if (std::ranges::count(wanted, view->name) > 0) return false;
    const Record* record = deployment.record(view->name, target);
    return record == nullptr || !record->implicit;
  });
  return views;
}

std::vector<const Table*> possible_sections(const Deployment& deployment, const TableName& target,
                                            const TableNames& wanted, const IsModel& is_model) {
  if (deployment.has_records(target)) return {};
  const std::vector<const Table*> own = implicit_views(deployment, target, wanted, is_model);
  std::vector<const Table*> views = deployment.writers(target);
  std::erase_if(views, [&](const Table* view) {
    return view->name.database != target.database || !view->name.table.starts_with(target.table + "_") ||
           is_model(view->name) || std::ranges::count(own, view) > 0;
  });
  return views;
}

const Table* migrated_view(const Deployment& deployment, const TableName& target, const TableName& model,
                           const IsModel& is_model) {
  const std::string prefix = target.table + "_mv_";
  if (!model.table.starts_with(prefix)) return nullptr;
  const Table* view = deployment.find(target.sibling(target.table + "_" + model.table.substr(prefix.size())));
  if (view == nullptr || view->view.target != target || is_model(view->name)) return nullptr;
  // Where the old model's views were recorded, one with no record was none of them.
  const auto is_section = [&](const auto& entry) { return entry.second.target == target && entry.second.implicit; };
  return deployment.record(view->name, target) != nullptr || std::ranges::none_of(deployment.records, is_section)
             ? view
             : nullptr;
}

bool contributes(std::optional<bool> repopulate, bool catchup, bool is_rebuilt) {
  return repopulate ? *repopulate || (catchup && is_rebuilt) : catchup;
}

Trigger trigger_of(const View& view) {
  if (view.refresh.empty()) return Trigger::kInsert;
  return lower(view.refresh).ends_with(" append") ? Trigger::kAppendingRefresh : Trigger::kReplacingRefresh;
}

View view_of(const Table& deployed) { return {deployed.name, deployed.query, deployed.view.refresh}; }

void check_sharing(const Deployment& deployment, const TableName& target, const std::vector<View>& wanted,
                   const std::vector<Retired>& retired) {
  std::vector<View> views = wanted;
  if (std::ranges::all_of(views, &std::string::empty, &View::refresh)) return;
  for (const Table* view : deployment.writers(target)) {
    if (std::ranges::count(wanted, view->name, &View::name) + std::ranges::count(retired, view->name, &Retired::name) ==
        0)
      views.push_back(view_of(*view));
  }
  std::erase_if(views, [](const View& view) { return view.refresh.empty(); });
  const auto replacing = std::ranges::find(views, Trigger::kReplacingRefresh, trigger_of);
  if (views.size() < 2 || replacing == views.end()) return;
  throw compilation_error(
      "The refreshable views {} and {} cannot share {}: each refresh of the first would erase the other's rows.",
      replacing->name.display(), views[replacing == views.begin() ? 1 : 0].name.display(), target.display())
      .hint("Set \"append\": true in the `refreshable` of both, or give each a target of its own.");
}

}  // namespace flowstone::clickhouse::views
