#include "materialize/write_methods.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "context/adapter_text.h"
#include "context/column_object.h"
#include "context/draft_reading.h"
#include "jinja/ops.h"
#include "materialize/edits.h"
#include "materialize/incremental.h"
#include "materialize/repeated_keys.h"
#include "materialize/schema_change.h"
#include "materialize/snapshot/changes.h"
#include "materialize/snapshot/history.h"

namespace flowstone {
namespace {

using jinja::Args;
using jinja::Vm;

/// A relation, or the SQL that follows `from`.
Relation source_of(const Value& value) {
  const Relation* relation = as_relation(value);
  return relation != nullptr ? *relation : Relation{.external = argument_text(value)};
}

/// Where this is false, a macro that gives SQL must change nothing.
bool is_building(const Context& context) { return context.session() != nullptr && context.invocation().builds(); }

/// Runs `work` on a build whose relation is the one that a macro was given. It has the configs of the calling node, if
/// there is one, under `configs`. The contract and the header belong to the node's query, which the caller sees to.
Value on_table(Context& context, const Value& target, const Value& configs, const std::function<Value(Build&)>& work) {
  if (context.session() == nullptr) return {};
  const Relation table = draft_or_itself(context, expect_relation(target, "a macro that writes to a table"));
  Node node{.name = table.identifier,
            .package_name = context.package(),
            .database = table.include.database ? table.database : "",
            .schema = table.include.schema ? table.schema : "",
            .alias = table.identifier};
  if (const Node* caller = context.node()) {
    if (caller->schema == node.schema && caller->alias == node.alias) node.unique_id = caller->unique_id;
    node.config = jinja::to_dict(caller->config);
    node.fields = caller->fields;
    node.place = caller->place;
    node.original_file_path = caller->original_file_path;
  }
  const Value fixed = Value::dict({{"materialized", "table"},
                                   {"full_refresh", false},
                                   {"contract", Value::dict({{"enforced", false}})},
                                   {"sql_header", Value()}});
  node.config.as_dict().update(fixed.as_dict());
  node.config.as_dict().update(configs.as_dict());
  Value result;
  context.session()->outside_templates([&] {
    Build build(*context.session(), node);
    result = work(build);
  });
  return result;
}

/// Makes the changes to columns that lose nothing, in a transaction of their own if none is open.
void widen(Build& build, const Fit& fit, const Columns& added = {}) {
  if (fit.changes.retype.empty() && added.empty()) return;
  announce_types(build, fit);
  const bool is_own = !build.db.in_transaction();
  build.db.begin();
  build.dialect.alter_columns(build.db, build.relation, {.add = added, .retype = fit.changes.retype});
  if (is_own) build.db.commit();
}

/// Widens the table until it holds these columns of the batch with no value changed, or throws.
void widen_for(Build& build, const Relation& batch, const Columns& columns) {
  if (columns.empty() || build.session.columns_of(build.relation).empty()) return;
  const bool syncs = build.config().on_schema_change.is(OnSchemaChange::kSyncAllColumns);
  widen(build,
        fit_table(build, batch, columns, syncs ? OnSchemaChange::kSyncAllColumns : OnSchemaChange::kAppendNewColumns));
}

Value expand_target_column_types(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto bound = args.bind("expand_target_column_types", {"from_relation", "to_relation"});
  if (!is_building(Context::of(vm)) || bound[0].is_nothing() || as_relation(bound[1]) == nullptr) return {};
  const Relation batch = source_of(bound[0]);
  return on_table(Context::of(vm), bound[1], Value::dict(), [&](Build& build) {
    widen_for(build, batch, batch.external.empty() ? build.session.columns_of(batch) : build.db.describe(batch));
    return Value();
  });
}

/// The columns to `add`, `retype` and `drop` under an `on_schema_change`. It throws where that would fail the model.
Value fit_columns(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto bound = args.bind("fit_columns", {"on_schema_change", "source", "target"});
  const Relation batch = source_of(bound[1]);
  return on_table(Context::of(vm), bound[2], Value::dict({{"on_schema_change", bound[0]}}), [&](Build& build) {
    const Columns columns = build.db.describe(batch);
    const ColumnChanges changes = fit_table(build, batch, columns, *build.config().on_schema_change).changes;
    return Value::dict({{"add", build.value_of(changes.add)},
                        {"retype", build.value_of(changes.retype)},
                        {"drop", build.value_of(changes.drop)}});
  });
}

/// Does for the SQL of a strategy what the built-in `incremental` does before it runs that. A source that is no
/// relation yet cannot be checked.
Value check_batch(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto bound = args.bind("check_batch", {"strategy", "target", "source", "unique_key", "dest_columns"});
  Context& context = Context::of(vm);
  const Relation* batch = as_relation(bound[2]);
  if (!is_building(context) || batch == nullptr || as_relation(bound[1]) == nullptr) return {};
  if (argument_text(context.lookup(Value::interned(kCheckedBatch))) == batch->render()) return {};
  const Columns written = to_columns(bound[4]);
  return on_table(context, bound[1], Value::dict({{"unique_key", bound[3]}}), [&](Build& build) {
    const Columns columns = build.session.columns_of(*batch);
    if (columns.empty()) return Value();
    check_keys(build, parse_strategy(argument_text(bound[0])), *batch, columns);
    widen_for(build, *batch, shared_with(columns, written, build.dialect));
    return Value();
  });
}

/// Stages the query's rows and publishes them, by the strategy and the key in `configs`. Gives the number of rows.
Value add_rows(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto bound = args.bind("add_increment", {"target", "sql", "configs", "copy"}, 3);
  if (!is_building(Context::of(vm))) return 0;
  const Value configs = Value::dict({{"on_schema_change", "ignore"}});
  for (const std::string_view name : {"unique_key", "predicates", "incremental_predicates", "inserts_only"})
    configs.as_dict().set(name, Value());
  configs.as_dict().update(jinja::to_dict(bound[2]).as_dict());
  return on_table(Context::of(vm), bound[0], configs, [&](Build& build) {
    build.rewritten = argument_text(bound[1]);
    build.writer().open();
    return Value(add_increment(build, as_relation(bound[3])));
  });
}

Value snapshot_changes_sql(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto bound = args.bind("snapshot_changes_sql", {"strategy", "first_versions", "target"});
  return on_table(Context::of(vm), bound[2], Value::dict(), [&](Build& build) {
    return Value(snapshot::changes_sql(build, snapshot::to_strategy(build, bound[0]), argument_text(bound[1])));
  });
}

/// The statements that apply a table of changes in place. It first gives the snapshot's table the columns for that.
Value snapshot_merge_sql(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto bound = args.bind("snapshot_merge_sql", {"target", "source", "insert_cols"});
  const bool may_alter = is_building(Context::of(vm));
  return on_table(Context::of(vm), bound[0], Value::dict(), [&](Build& build) {
    const snapshot::Changes changes(build, source_of(bound[1]), text_list(bound[2], "insert_cols"));
    if (may_alter) widen(build, changes.fit(), changes.fit().changes.add);
    const Strings statements =
        edit_statements(changes.edits({.begun = 1, .ended = 1}), changes.fit().written, build.dialect);
    return Value(fmt::format("{};", join(statements, ";\n")));
  });
}

/// Publishes a table of changes.
Value merge_snapshot(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto bound = args.bind("merge_snapshot", {"target", "source", "insert_cols"});
  if (!is_building(Context::of(vm))) return {};
  return on_table(Context::of(vm), bound[0], Value::dict(), [&](Build& build) {
    build.writer().open();
    const snapshot::Changes changes(build, source_of(bound[1]), text_list(bound[2], "insert_cols"));
    publish_edits(build, changes.edits(changes.count()), changes.fit());
    return Value();
  });
}

Value check_snapshot_table(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto bound = args.bind("check_snapshot_table", {"relation", "column_names", "records_deletes"});
  return on_table(
      Context::of(vm), bound[0], Value::dict({{"snapshot_meta_column_names", bound[1]}}), [&](Build& build) {
        snapshot::expect_meta_columns(build.dialect, build.relation, build.session.columns_of(build.relation),
                                      snapshot::read_meta_names(build), bound[2].truthy());
        return Value();
      });
}

// Only the first is dbt's.
constexpr auto kMethods = std::to_array<jinja::NamedMethod>({
    {"expand_target_column_types", expand_target_column_types},
    {"fit_columns", fit_columns},
    {"check_batch", check_batch},
    {"add_increment", add_rows},
    {"snapshot_changes_sql", snapshot_changes_sql},
    {"snapshot_merge_sql", snapshot_merge_sql},
    {"merge_snapshot", merge_snapshot},
    {"check_snapshot_table", check_snapshot_table},
});

}  // namespace

std::span<const jinja::NamedMethod> write_methods() { return kMethods; }

}  // namespace flowstone
