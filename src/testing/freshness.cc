#include "testing/freshness.h"

#include "compile/errors.h"
#include "context/refs.h"
#include "context/relation_object.h"
#include "context/table.h"
#include "jinja/modules.h"
#include "jinja/ops.h"
#include "materialize/build.h"

namespace flowstone {
namespace {

constexpr Instant kYearOne = -62'135'596'800'000'000;

bool is_set(const Value& threshold) { return threshold["count"].is_int() && threshold["period"].is_string(); }

Instant instant_in(const Value& cell, std::string_view column) {
  if (const std::optional<Instant> instant = jinja::instant_of(cell)) return *instant;
  throw Error(ErrorKind::kDatabase, fmt::format("Expected a timestamp value for {}, but received {} of type '{}'.",
                                                column, jinja::repr(cell), jinja::type_name(cell)))
      .hint("Cast it to a timestamp in loaded_at_field or loaded_at_query.");
}

/// What the macro, which projects may override, gives: a statement's result, or only its table.
Value collect(Session& session, const Node& source) {
  const Runtime& runtime = session.runtime();
  Context context(session, &source, source.package_name);
  load_source(session, source);
  const Value relation = relation_value(runtime.relation_of(source));
  if (const Value& query = source.fields["loaded_at_query"]; query.is_string()) {
    context.set("source_node", node_value(source));
    const std::string sql = context.render_text(query.as_string(), "loaded_at_query");
    return context.call_macro("collect_freshness_custom_sql", {relation, session.dialect().trim_query(sql)});
  }
  const Value& field = source.fields["loaded_at_field"];
  if (!field.is_string()) {
    throw runtime_error("Could not compute freshness for source {}: no 'loaded_at_field' provided.", source.name)
        .hint("Give it a loaded_at_field or a loaded_at_query.");
  }
  const Value& filter = source.fields["freshness"]["filter"];
  return context.call_macro("collect_freshness", {relation, field, filter.is_string() ? filter : Value()});
}

}  // namespace

bool Freshness::exceeds(const Value& threshold) const {
  if (!is_set(threshold)) return false;
  const std::string_view period = threshold["period"].as_string();
  const double minutes = period == "day" ? 24 * 60 : period == "hour" ? 60 : 1;
  return age_seconds() > static_cast<double>(threshold["count"].as_int()) * minutes * 60;
}

bool has_freshness(const Node& source) {
  return is_set(source.fields["freshness"]["warn_after"]) || is_set(source.fields["freshness"]["error_after"]);
}

Freshness measure_freshness(Session& session, const Node& source) {
  Freshness freshness;
  on_node(session, source, [&] {
    const Session::TemplateScope scope(&session);
    const Value result = collect(session, source);
    session.rollback();
    const TableData* table = table_data(result.is_dict() ? result["table"] : result);
    if (table == nullptr || table->rows.size() != 1 || table->names.size() != 2) {
      throw compilation_error("The macro collect_freshness must give one row of max_loaded_at and snapshotted_at.");
    }
    const jinja::Values& row = table->rows.front();
    freshness = {row[0].is_none() ? kYearOne : instant_in(row[0], "max_loaded_at"),
                 instant_in(row[1], "snapshotted_at"),
                 result.is_dict() ? to_response(result["response"]) : Response{"OK"}};
  });
  return freshness;
}

}  // namespace flowstone
