#include "materialize/schema_change.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "engine/inspector.h"
#include "jinja/ops.h"
#include "materialize/build.h"

namespace flowstone {
namespace {

Columns missing_from(Columns columns, const Columns& other, const Dialect& dialect) {
  std::erase_if(columns, [&](const Column& column) { return dialect.find_column(other, column.name) != nullptr; });
  return columns;
}

/// In dbt's words, for those who search logs. For an incremental model the "source" is the query and the "target" the
/// table. dbt-clickhouse has the two the other way round in its message for materialized views.
std::string summary(const Columns& added, const Columns& removed, const Columns& retyped, std::string_view kind) {
  const auto listed = [](const Columns& columns) {
    Strings items;
    for (const Column& column : columns) items.push_back(column.name + " " + column.type);
    return jinja::repr(Value::list_of(items));
  };
  const bool source_is_query = kind == "incremental";
  return fmt::format(
      "The source and target schemas on this {} model are out of sync, so nothing was written. Source columns not in "
      "target: {}. Target columns not in source: {}. New column types: {}.",
      replace_all(kind, "_", " "), listed(source_is_query ? added : removed), listed(source_is_query ? removed : added),
      listed(retyped));
}

Error mismatch(const Columns& added, const Columns& removed, const Columns& retyped, std::string_view kind) {
  std::string cause;
  for (const Column& column : added)
    cause += fmt::format("Schema mismatch: column {} exists in model but not in target table\n", column.name);
  for (const Column& column : removed)
    cause += fmt::format("Schema mismatch: column {} exists in target table but not in model\n", column.name);
  return Error(ErrorKind::kCompilation, cause + summary(added, removed, retyped, kind))
      .hint(
          "Do one of these:\n"
          "  - run with --full-refresh, to rebuild the table;\n"
          "  - set on_schema_change='append_new_columns', to add new columns and keep removed ones;\n"
          "  - set on_schema_change='sync_all_columns', to add new columns and drop removed ones;\n"
          "  - set on_schema_change='ignore', to write only the columns that both have.");
}

/// Decides the type of one column that the table and the batch type differently. It goes by the values, not the types:
/// a batch of whole DOUBLEs fits an INTEGER, and 2^53 + 1 does not fit a DOUBLE.
class TypeFitter {
 public:
  TypeFitter(Build& build, const Relation& batch, const Column& old, const Column& fresh)
      : build_(build), dialect_(build.dialect), batch_(batch), old_(old), fresh_(fresh) {}

  std::string choose(bool sync) {
    if (dialect_.family(fresh_.type) == TypeFamily::kNull) return old_.type;
    try {
      if (build_.node.config["contract"]["enforced"].truthy()) return declared_type();
      // A column that can hold NULL goes on doing so.
      std::string taken = dialect_.nullable(old_.type) == old_.type ? dialect_.nullable(fresh_.type) : fresh_.type;
      if (sync && !is_narrowing() && !changed_in_table(taken)) return taken;
      misfit_ = dialect_.inspector().changed_value(build_.session, batch_, fresh_, old_.type);
      if (!misfit_) return old_.type;
      if (table_has_only_nulls() && !changed_in_table(taken)) return taken;
      for (const std::string& type : dialect_.inspector().wider_types(build_.session, old_.type, fresh_.type)) {
        if (!dialect_.inspector().changed_value(build_.session, batch_, fresh_, type) && !changed_in_table(type))
          return type;
      }
    } catch (const Error& error) {
      // The database has no cast between the two types at all.
      if (error.kind != ErrorKind::kDatabase) throw;
      throw refusal(error.cause);
    }
    throw refusal("");
  }

 private:
  /// The batch has been checked against the contract, which lets any text stand for plain text.
  std::string declared_type() {
    const bool plain_text = dialect_.bare_type(old_.type) == dialect_.type_name(SeedType::kText);
    const bool sized_text =
        dialect_.family(fresh_.type) == TypeFamily::kText && dialect_.bare_type(fresh_.type).ends_with(')');
    if (plain_text && sized_text && !dialect_.inspector().changed_value(build_.session, batch_, fresh_, old_.type))
      return old_.type;
    misfit_ = dialect_.inspector().changed_value(build_.session, build_.relation, old_, fresh_.type);
    if (misfit_) throw refusal("The enforced contract fixes the type.");
    return fresh_.type;
  }

  bool changed_in_table(const std::string& type) const {
    return dialect_.inspector().changed_value(build_.session, build_.relation, old_, type).has_value();
  }

  bool is_narrowing() const {
    const Strings wider = dialect_.inspector().wider_types(build_.session, old_.type, fresh_.type);
    return !wider.empty() && wider.front() == old_.type;
  }

  bool table_has_only_nulls() const {
    return build_.session
        .lookup(fmt::format("select 1 from {} where {} is not null limit 1", build_.relation.render(),
                            dialect_.quote(old_.name)))
        .empty();
  }

  Error refusal(const std::string& detail) const {
    constexpr std::size_t kLongestValue = 200;
    const bool shown = misfit_ && !misfit_->empty() && misfit_->size() <= kLongestValue;
    return compilation_error(
               "Type mismatch: column {} is {} in the target table and {} in the model. {} would be changed to fit, "
               "and no wider "
               "type holds both the old and the new values, so nothing was written.\n{}",
               old_.name, old_.type, fresh_.type, shown ? "The value " + *misfit_ : "A value", detail)
        .hint(fmt::format("Cast {} to {} in the model, or run with --full-refresh to rebuild the table.", old_.name,
                          old_.type));
  }

  Build& build_;
  const Dialect& dialect_;
  const Relation& batch_;
  const Column& old_;
  const Column& fresh_;
  std::optional<std::string> misfit_;
};

}  // namespace

ColumnChanges plan_columns(OnSchemaChange policy, const Columns& table, const Columns& batch, const Dialect& dialect,
                           std::string_view kind) {
  const Columns added = missing_from(batch, table, dialect);
  const Columns removed = missing_from(table, batch, dialect);
  switch (policy) {
    case OnSchemaChange::kAppendNewColumns:
      return {.add = added};
    case OnSchemaChange::kSyncAllColumns:
      return {.add = added, .drop = removed};
    case OnSchemaChange::kIgnore:
      if (added.size() < batch.size()) return {};
      break;  // No column is shared, so there is nothing to write.
    case OnSchemaChange::kFail:
      if (added.empty() && removed.empty()) return {};
      break;
  }
  Columns retyped = batch;
  std::erase_if(retyped, [&](const Column& column) {
    const Column* old = dialect.find_column(table, column.name);
    return old == nullptr || old->type == column.type;
  });
  throw mismatch(added, removed, retyped, kind);
}

Fit fit_table(Build& build, const Relation& batch, const Columns& batch_columns, OnSchemaChange policy) {
  const Dialect& dialect = build.dialect;
  const Columns table_columns = dialect.inspector().describe(build.session, build.relation.render());
  Fit fit{plan_columns(policy, table_columns, batch_columns, dialect)};
  for (const Column& old : table_columns) {
    const Column* fresh = dialect.find_column(batch_columns, old.name);
    if (fresh == nullptr) continue;
    Column& column = fit.written.emplace_back(old);
    if (fresh->type != old.type)
      column.type = TypeFitter(build, batch, old, *fresh).choose(policy == OnSchemaChange::kSyncAllColumns);
    if (column.type != old.type) fit.changes.retype.push_back(column);
    if (column.type != fresh->type) fit.converted.push_back(column);
  }
  for (Column& column : fit.changes.add) {
    // Old rows get NULL, unless a contract says what the column is.
    if (!build.node.config["contract"]["enforced"].truthy()) column.type = dialect.nullable(column.type);
    fit.written.push_back(column);
  }
  return fit;
}

}  // namespace flowstone
