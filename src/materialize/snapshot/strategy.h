#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "materialize/build.h"

namespace flowstone::snapshot {

/// The names under which a strategy's `row_changed` finds a key's current version and its row in the query.
inline constexpr std::string_view kOld = "snapshotted_data";
inline constexpr std::string_view kNew = "source_data";

inline constexpr std::string_view kIntact = "The snapshot's history is unchanged.";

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

MetaNames read_meta_names(Build& build);
/// From what a strategy's macro returned.
Strategy to_strategy(Build& build, const Value& fields);
/// Calls the macro that the snapshot's `strategy` names.
Strategy read_strategy(Build& build, bool table_exists);

/// Whether the project overrides any of the macros with which dbt finds a snapshot's changes and applies them.
bool has_own_steps(const Build& build);
/// Whether it overrides the one that writes to the snapshot's table.
bool has_own_merge(const Build& build);

/// True under `--empty` and `--sample`. The rows that are left out would then pass for deleted, and what is computed
/// from the rest for changed.
bool sees_part_of_input(const Build& build);

/// The type that the database gives an expression which reads no table.
std::string type_of(Database& db, std::string_view expression);

}  // namespace flowstone::snapshot
