#include "materialize/snapshot/strategy.h"

#include <algorithm>
#include <initializer_list>

#include "base/error.h"
#include "context/adapter.h"
#include "jinja/ops.h"

namespace flowstone::snapshot {
namespace {

HardDeletes read_hard_deletes(const Value& fields) {
  const std::string name = jinja::to_string(fields["hard_deletes"]);
  if (name == "new_record") return HardDeletes::kNewRecord;
  // Strategies written before dbt 1.9 give only the flag.
  return name == "invalidate" || fields["invalidate_hard_deletes"].truthy() ? HardDeletes::kInvalidate
                                                                            : HardDeletes::kIgnore;
}

bool overrides_any(const Build& build, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(names, [&](std::string_view name) {
    return has_override(build.session.runtime(), name, build.node.package_name);
  });
}

}  // namespace

MetaNames read_meta_names(Build& build) {
  const Value names = build.context.call_macro("_configured_meta_names", {});
  const auto name = [&](std::string_view usual) {
    const std::string written = jinja::to_string(names[usual]);
    const std::vector<SqlToken> tokens = tokenize_sql(written, build.dialect.traits().syntax);
    if (tokens.size() != 1) {
      throw compilation_error("`snapshot_meta_column_names` gives {} the name '{}', which is not one name.", usual,
                              written)
          .hint("Use letters, digits and underscores, or put it in the database's quotes.");
    }
    return tokens[0].name();
  };
  return {name("dbt_scd_id"), name("dbt_updated_at"), name("dbt_valid_from"), name("dbt_valid_to"),
          name("dbt_is_deleted")};
}

Strategy to_strategy(Build& build, const Value& fields) {
  const ModelConfig::Snapshot& config = build.config().snapshot;
  for (const std::string_view field : {"unique_key", "updated_at", "row_changed", "scd_id"}) {
    if (fields.is_dict() && fields[field].truthy()) continue;
    throw compilation_error("The snapshot strategy '{}' gave no `{}`.", config.strategy, field)
        .hint("Its macro must return a dictionary with unique_key, updated_at, row_changed and scd_id.");
  }
  return {fields,
          read_hard_deletes(fields),
          read_meta_names(build),
          jinja::to_string(fields["row_changed"]),
          std::string(trim(build.macro_sql("snapshot_get_time", {}))),
          config.valid_to_current};
}

Strategy read_strategy(Build& build, bool table_exists) {
  Context& context = build.context;
  const Value macro = context.call_macro("strategy_dispatch", {build.config().snapshot.strategy});
  const Value model = context.lookup(Value::interned("model"));
  const jinja::Values arguments = {model, kOld, kNew, jinja::deep_copy(build.node.config), table_exists};
  return to_strategy(build, context.call(macro, {arguments}));
}

bool has_own_steps(const Build& build) {
  return has_own_merge(build) ||
         overrides_any(build, {"snapshot_staging_table", "snapshot_staging_table_check_strategy",
                               "snapshot_staging_table_timestamp_strategy", "build_snapshot_staging_table",
                               "unique_key_fields", "unique_key_join_on", "post_snapshot"});
}

bool has_own_merge(const Build& build) { return overrides_any(build, {"snapshot_merge_sql"}); }

bool sees_part_of_input(const Build& build) {
  return build.invocation().empty || build.invocation().args["sample"].truthy();
}

std::string type_of(Database& db, std::string_view expression) {
  return db.describe(fmt::format("(select {} as _flowstone_value)", expression)).at(0).type;
}

}  // namespace flowstone::snapshot
