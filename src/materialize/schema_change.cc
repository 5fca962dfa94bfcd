#include "materialize/schema_change.h"

#include <algorithm>

#include "base/error.h"
#include "engine/inspector.h"
#include "materialize/build.h"

namespace flowstone {
namespace {

/// Decides the type of one column that the table and the batch type differently. It goes by the values, not the types:
/// a batch of whole DOUBLEs fits an INTEGER, and 2^53 + 1 does not fit a DOUBLE.
class TypeFitter {
 public:
  TypeFitter(Build& build, const Relation& batch, const Column& old, const Column& fresh)
      : build_(build), dialect_(build.dialect), batch_(batch), old_(old), fresh_(fresh) {}

  std::string choose(bool sync) {
    if (dialect_.family(fresh_.type) == TypeFamily::kNull) return old_.type;
    try {
      if (build_.config().enforces_contract) return declared_type();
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
    return !has_rows(build_.db,
                     fmt::format("{} where {} is not null", build_.relation.render(), dialect_.quote(old_.name)));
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

Fit fit_table(Build& build, const Relation& batch, const Columns& batch_columns, OnSchemaChange policy) {
  const Dialect& dialect = build.dialect;
  const Columns table_columns = build.session.describe(build.relation);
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
    if (!build.config().enforces_contract) column.type = dialect.nullable(column.type);
    fit.written.push_back(column);
  }
  return fit;
}

void announce_types(const Build& build, const Fit& fit) {
  for (const Column& column : fit.changes.retype) {
    build.inform(fmt::format("Changing the type of column {} of {} to {}; no value changes.", column.name,
                             build.relation.display(), column.type));
  }
}

}  // namespace flowstone
