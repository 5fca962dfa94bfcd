#pragma once

#include <cstdint>
#include <functional>

#include "engine/clickhouse/views/server.h"

// Filling a target again after a table that its views read has been rewritten. That is done only if the target equalled
// its views' queries before, so that it loses no history. The table `_flowstone_refill_<target>` says that it did, from
// before the rewrite until the refill is over, so any later run can do what a killed one did not.
namespace flowstone::clickhouse::views {

/// What a rewrite does to a target that cannot be refilled.
enum class Rewrite : std::uint8_t {
  kUnlikely,      ///< It probably leaves the target right, so nothing is said.
  kUnseen,        ///< The target misses the rewritten rows, and the run warns.
  kCountedTwice,  ///< The target would count rows twice, so the rewrite is refused.
};

/// Before a rewrite: notes which of the targets are due for a refill. Warns of or refuses the others, as `rewrite`
/// says.
void expect_rewrite(Server& server, const TableNames& targets, Rewrite rewrite);
/// Notes with no comparison that a refill is due, for a target that is known to equal its queries.
void schedule_refill(Server& server, const Table& target);

/// Whether each view that the table's inserts reach, at any depth, writes to a target that is due for a refill.
bool are_readers_due(const Server& server, const Deployment& deployment, const TableName& table);

/// False if refill_if_due() would have nothing to do. It goes by what the run has already read.
bool may_need_refill(Server& server, const TableName& target);
/// Refills the target if that is due, and its rows now differ from those of its queries.
void refill_if_due(Server& server, const TableName& target);
/// Refills the target at once, into a table where these columns have other types. False if it would lose history.
/// Call it inside with_each_copy().
bool refill_with_types(Server& server, const TableName& target, const Columns& retyped);

/// Finishes or undoes the refills that a killed run was in the middle of. Their views may be missing until then.
/// It does the same for any change that has left a Kafka table stopped.
void finish_refills(Server& server);

/// Runs `work` for the target on each shard, while no other run can change it. The claim lasts as long as the node's.
void with_each_copy(Server& server, const TableName& target, const std::function<void()>& work);

}  // namespace flowstone::clickhouse::views
