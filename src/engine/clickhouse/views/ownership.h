#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "engine/clickhouse/views/change.h"

// Whose a deployed view is, and which new view goes on from which old one. Nothing here reaches a server.
namespace flowstone::clickhouse::views {

/// Whether the project has a model that is built under this name.
using IsModel = std::function<bool(const TableName&)>;

/// The views that are, or were, parts of the model that makes `target`: those recorded as such, and those that dbt
/// deployed under one of the `wanted` names. Each writes to the target.
std::vector<const Table*> implicit_views(const Deployment& deployment, const TableName& target,
                                         const TableNames& wanted, const IsModel& is_model);

/// If nothing is recorded of the target: the other views that write to it, and are named as its sections would be.
std::vector<const Table*> possible_sections(const Deployment& deployment, const TableName& target,
                                            const TableNames& wanted, const IsModel& is_model);

/// The section's view `<target>_<section>`, from which a new model `<target>_mv_<section>` takes over. Null if none.
const Table* migrated_view(const Deployment& deployment, const TableName& target, const TableName& model,
                           const IsModel& is_model);

/// Whether a managed view gives its history to a target that is being rebuilt. `repopulate` is the target's
/// `repopulate_from_mvs_on_full_refresh`.
bool contributes(std::optional<bool> repopulate, bool catchup, bool is_rebuilt);

enum class Trigger : std::uint8_t { kInsert, kAppendingRefresh, kReplacingRefresh };

Trigger trigger_of(const View& view);
View view_of(const Table& deployed);

/// Refuses a refreshable view that would erase another's rows, once `wanted` have replaced their namesakes and
/// `retired`.
void check_sharing(const Deployment& deployment, const TableName& target, const std::vector<View>& wanted,
                   const std::vector<Retired>& retired);

}  // namespace flowstone::clickhouse::views
