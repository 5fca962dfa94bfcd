#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "materialize/build.h"

namespace flowstone::snapshot {

/// The names under which a strategy's `row_changed` finds a key's current version and its row in the query.
inline constexpr std::string_view kOld = "snapshotted_data";
inline constexpr std::string_view kNew = "source_data";

enum class HardDeletes : std::uint8_t { kIgnore, kInvalidate, kNewRecord };

/// The names of the columns that a snapshot adds, without quotes.
struct MetaNames {
  std::string scd_id;
  std::string updated_at;
  std::string valid_from;
  std::string valid_to;
  std::string is_deleted;
};

/// What a snapshot's configs and its `snapshot_<name>_strategy` macro ask for.
struct Strategy {
  Value fields;  ///< As the macro gave them.
  HardDeletes hard_deletes = HardDeletes::kIgnore;
  MetaNames meta;
  // As SQL.
  std::string row_changed;
  std::string clock;
  std::string open_end;  ///< `dbt_valid_to_current`, or "".
};

Strategy read_strategy(Build& build, bool table_exists);

/// Whether the project overrides one of the macros with which dbt finds changes, and one with which it applies them.
bool has_own_staging(const Build& build);
bool has_own_merge(const Build& build);

}  // namespace flowstone::snapshot
