#include "engine/clickhouse/strategy.h"

#include <cstddef>

#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/tables.h"
#include "engine/clickhouse/types.h"
#include "engine/unique_key.h"

namespace flowstone::clickhouse {
namespace {

/// The condition that a row of the target has the key of a new row.
std::string has_new_key(Executor& db, const Dialect& dialect, const Relation& target, const Increase& increase) {
  const Key key = parse_key(*increase.config.unique_key, increase.columns, dialect);
  Strings aliased;
  for (const KeyPart& part : key) aliased.push_back(fmt::format("{} as _flowstone_key_{}", part.sql, aliased.size()));
  const Columns types = describe_source(db, fmt::format("(select {} from {})", join(aliased, ", "), target.render()));
  // IN matches no NULL, and inside a tuple not even with `transform_null_in`. So NULL is spelled out as values.
  Strings parts;
  for (std::size_t i = 0; i < key.size(); ++i) {
    const std::string& type = types.at(i).type;
    if (is_nullable(type)) {
      parts.push_back(
          fmt::format("isNull({0}), ifNull({0}, defaultValueOfTypeName({1}))", key[i].sql, literal(base_type(type))));
    } else {
      parts.push_back(contains(type, "Nullable(") ? fmt::format("toString({})", key[i].sql) : key[i].sql);
    }
  }
  return fmt::format("({0}) in (select {0} from ({1}))", join(parts, ", "), increase.rows);
}

}  // namespace

Strategy choose_strategy(const ModelConfig& config, bool use_lw_deletes) {
  const Strategy usual = use_lw_deletes ? Strategy::kDeleteInsert : Strategy::kLegacy;
  const Strategy strategy = config.strategy == Strategy::kDefault ? usual : config.strategy;
  if (strategy == Strategy::kMicrobatch) return strategy;
  if (strategy == Strategy::kMerge || strategy == Strategy::kCustom) {
    throw compilation_error("The incremental strategy '{}' is not valid for ClickHouse.", config.strategy_name)
        .hint("Use 'legacy', 'delete+insert', 'append', 'insert_overwrite' or 'microbatch'.");
  }
  const bool keyed = !config.unique_key->empty();
  if (config.dict["inserts_only"].truthy()) return Strategy::kAppend;
  if (strategy != Strategy::kInsertOverwrite) return keyed ? strategy : Strategy::kAppend;
  if (config.partition_by->empty())
    throw compilation_error("The strategy 'insert_overwrite' requires a non-empty `partition_by`.");
  if (keyed || !config.predicates->empty()) {
    throw compilation_error("The strategy 'insert_overwrite' replaces whole partitions, and does not support `{}`.",
                            keyed ? "unique_key" : "incremental_predicates");
  }
  return strategy;
}

std::string replaced_rows(Executor& db, const Dialect& dialect, const Relation& target, const Increase& increase) {
  if (increase.strategy == Strategy::kAppend) return "false";
  if (increase.strategy == Strategy::kInsertOverwrite) {
    return fmt::format("toString(tuple({0})) in (select toString(tuple({0})) from ({1}))",
                       join(*increase.config.partition_by, ", "), increase.rows);
  }
  std::string condition = increase.strategy == Strategy::kMicrobatch ? fmt::format("({})", increase.window)
                                                                     : has_new_key(db, dialect, target, increase);
  // A predicate may end in a comment.
  for (const std::string& predicate : *increase.config.predicates)
    condition += fmt::format("\n  and ({}\n  )", predicate);
  return condition;
}

}  // namespace flowstone::clickhouse
