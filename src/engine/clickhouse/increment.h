#pragma once

#include <string>
#include <string_view>

#include "engine/dialect.h"

// Incremental models on ClickHouse. See Dialect for the contracts.
namespace flowstone::clickhouse {

/// "append", "legacy", "delete_insert", "insert_overwrite" or "microbatch".
std::string choose_strategy(const jinja::Value& config, bool use_lw_deletes);

Relation stage_batch(Executor& db, const Relation& target, std::string_view query, const jinja::Value& config);
void apply_batch(Executor& db, const Dialect& dialect, std::string_view strategy, const Relation& target,
                 const Columns& columns, const jinja::Value& config);

}  // namespace flowstone::clickhouse
