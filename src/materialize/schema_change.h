#pragma once

#include <cstdint>

#include "engine/dialect.h"

namespace flowstone {

class Build;

enum class OnSchemaChange : std::uint8_t { kFail, kIgnore, kAppendNewColumns, kSyncAllColumns };

/// Reads the config. Unset is kFail.
OnSchemaChange parse_on_schema_change(const jinja::Value& config);

/// The columns to add to the table and to drop from it. Throws where the policy is to fail.
ColumnChanges plan_columns(OnSchemaChange policy, const Columns& table, const Columns& batch);

/// Makes the model's table able to hold the batch with no value changed, or throws and names the column.
/// Returns the columns to write, with the types that they then have on both sides.
Columns fit_table(Build& build, const Relation& batch, const Columns& batch_columns, OnSchemaChange policy);

}  // namespace flowstone
