#pragma once

#include <string_view>

#include "base/text.h"
#include "engine/clickhouse/pins.h"

// What some releases of ClickHouse lack. The engine learns it from its first statement, and Executor::has() tells it.
namespace flowstone::clickhouse {

/// The oldest release that has all the syntax below. Some of it is older, but the tests run no release in between.
inline constexpr std::string_view kFullySupported = "25.8";

namespace feature {

inline constexpr std::string_view kInsertStart = "initialQueryStartTime";
inline constexpr std::string_view kSettingOrDefault = "getSettingOrDefault";
inline constexpr std::string_view kParallelWith = "PARALLEL WITH";
inline constexpr std::string_view kCheckGrant = "CHECK GRANT";
inline constexpr std::string_view kAttachAll = "ATTACH PARTITION ALL";

// The server has each of these if it knows the setting, and the user may change it.
inline constexpr std::string_view kAtomicPopulate = "materialized_views_populate_atomically";
inline constexpr std::string_view kUncheckedView = "allow_materialized_view_with_bad_select";
/// At 1, all reads of a table in one statement see the same rows.
inline constexpr std::string_view kOneSnapshot = "enable_shared_storage_snapshot_in_query";
/// At 0, joins run in the order in which they are written.
inline constexpr std::string_view kJoinOrder = "query_plan_optimize_join_order_limit";

}  // namespace feature

/// The settings that Pins::question() must ask about for features_of().
Settings feature_settings();

/// The features of a server whose `version()` is this.
Strings features_of(std::string_view version, const Pins& pins);

}  // namespace flowstone::clickhouse
