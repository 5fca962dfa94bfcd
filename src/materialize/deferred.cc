#include "materialize/deferred.h"

#include "context/defer.h"
#include "engine/column_changes.h"
#include "manifest/model_config.h"
#include "manifest/views.h"
#include "materialize/build.h"
#include "materialize/incremental.h"
#include "materialize/snapshot/snapshot.h"
#include "sql/sections.h"

namespace flowstone {
namespace {

/// Throws what the other environment's run would.
void fit_to(Build& build, const Relation& other, std::string_view query) {
  Node there = [&] {
    const Session::TemplateScope scope(&build.session);
    return build.node;
  }();
  there.database = other.database;
  there.schema = other.schema;
  there.alias = other.identifier;
  Build production(build.session, there);
  production.context.set("_header_has_run", true);
  if (there.type == ResourceType::kSnapshot) {
    foresee_snapshot(production, /*exists=*/true, /*counts=*/false);
  } else if (there.is_incremental()) {
    foresee_increment(production, std::string(query), /*reads_rows=*/false);
  } else {
    const ModelConfig& config = build.config();
    const OnSchemaChange policy =
        is_view_model(there) ? *config.on_schema_change : config.view.on_schema_change->value_or(OnSchemaChange::kFail);
    plan_columns(policy, build.db.describe(other), build.db.describe(in_brackets(query)), build.dialect,
                 there.materialized());
  }
}

/// Whether a plain run keeps the node's table, and so its columns.
bool keeps_table(Build& build) {
  const Node& node = build.node;
  if (build.is_custom()) return false;
  if (node.type == ResourceType::kSnapshot) return true;
  if (build.config().full_refresh == FullRefresh::kAlways) return false;
  if (is_view_model(node)) return !target_comment(node.compiled.body);
  return node.is_incremental() || (node.materialized() == "table" && build.writer().is_filled_by_engine());
}

}  // namespace

std::string clash_with_deferred(Build& build, std::string_view query) {
  const std::optional<Relation> other = defer_relation(build.session.runtime(), build.node);
  if (!other || build.dialect.same_relation(*other, build.relation) || !keeps_table(build)) return "";
  try {
    const Session::Bookkeeping bookkeeping(build.session);
    if (build.session.type_of(*other) == "table") fit_to(build, *other, query);
  } catch (const Error& error) {
    if (error.kind == ErrorKind::kInterrupted) throw;
    // This user may have no right to read that table.
    if (error.kind == ErrorKind::kDatabase) return "";
    return fmt::format("With this change, the next run on {} would stop.\n{}{}{}", other->display(), trim(error.cause),
                       error.next_step.empty() ? "" : "\n", error.next_step);
  }
  return "";
}

void warn_of_deferred(Build& build) {
  if (!build.node.fields[kDeferRelation].is_dict() || !build.node.compiled.done || build.session.in_transaction())
    return;
  const std::string clash = clash_with_deferred(build, build.query());
  if (!clash.empty())
    build.events().warn(
        {"DeferredTableMismatch", Level::kWarn, fmt::format("In {}: {}", build.node.describe(), clash), &build.node});
}

}  // namespace flowstone
