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
  kUnlikely,      ///< Probably nothing.
  kUnseen,        ///< It misses rows, which is warned of.
  kCountedTwice,  ///< It counts rows twice, which is refused.
};

/// Before a rewrite: notes which of the targets are owed a refill.
void expect_rewrite(Server& server, const TableNames& targets, Rewrite rewrite);
/// Notes it with no comparison, for a target that is known to equal its queries.
void owe_refill(Server& server, const Table& target);

/// False if pay_refill() would have nothing to do. It goes by what the run has already read.
bool may_owe_refill(Server& server, const TableName& target);
/// Refills the target if that is owed, and its rows now differ from those of its queries.
void pay_refill(Server& server, const TableName& target);
/// Refills the target at once, into a table where these columns have other types. False if it would lose history.
/// Call it inside with_each_copy().
bool refill_with_types(Server& server, const TableName& target, const Columns& retyped);

/// Finishes or undoes the refills that a killed run was in the middle of. Their views may be missing until then.
void finish_refills(Server& server);

/// Runs `work` for the target on each shard, while no other run can change it. The claim lasts as long as the node's.
void with_each_copy(Server& server, const TableName& target, const std::function<void()>& work);

}  // namespace flowstone::clickhouse::views
