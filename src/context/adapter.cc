#include "context/adapter.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "context/adapter_text.h"
#include "context/bindings.h"
#include "context/column_object.h"
#include "context/context.h"
#include "context/draft_reading.h"
#include "context/project_object.h"
#include "context/results.h"
#include "context/session.h"
#include "context/table/frame.h"
#include "engine/column_changes.h"
#include "engine/inspector.h"
#include "engine/ledger_store.h"
#include "jinja/ops.h"
#include "manifest/model_config.h"

namespace flowstone {
namespace {

using jinja::Args;
using jinja::Vm;

using DatabaseMethod = Value (*)(Context& context, Session& session, const Args& args);
enum class Idle { kNone, kList, kFalse, kResult };

template <DatabaseMethod Method, Idle WhileParsing>
Value with_session(Vm& vm, const Value& /*self*/, const Args& args) {
  Context& context = Context::of(vm);
  if (context.session() != nullptr) return Method(context, *context.session(), args);
  if (WhileParsing == Idle::kResult) return Value::tuple({"", result_table({}, context.events())});
  if (WhileParsing == Idle::kList) return Value::list();
  return WhileParsing == Idle::kFalse ? Value(false) : Value();
}

/// A render that has a mode knows of the model's table even without a database.
bool is_parsing(const Context& context) { return context.session() == nullptr && context.mode() == Mode::kAsDeployed; }

/// As in dbt, the root project may replace the macro behind a method, and a package may not. Packages have macros of
/// these names that call the method.
Value call_root_macro(Context& context, std::string_view name, std::initializer_list<Value> arguments) {
  const Runtime& runtime = context.runtime();
  return context.vm().call(runtime.macros.find(name, runtime.manifest.root().name)->callable(), arguments);
}

Value run_statement(Context& context, Session& session, const std::string& sql, bool begin, bool fetch,
                    const Value& limit) {
  if (begin) session.begin();
  QueryResult result = session.execute(reading_draft(context, sql), fetch ? Fetch::kRows : Fetch::kNothing);
  const std::int64_t count = result.rows_affected;
  const Value response = count < 0 ? response_value("OK", {}, {}, result.query_id)
                                   : response_value(fmt::format("OK {}", count), {}, count, result.query_id);
  if (!fetch) result = {};
  if (limit.is_int() && limit.as_int() > 0 && result.rows.size() > static_cast<std::size_t>(limit.as_int()))
    result.rows.resize(limit.as_int());
  return Value::tuple({response, result_table(std::move(result), context.events())});
}

Value execute(Context& context, Session& session, const Args& args) {
  const auto [sql, begin, fetch, limit] = args.bind("execute", {"sql", "auto_begin", "fetch", "limit"}, 1);
  return run_statement(context, session, argument_text(sql), begin.truthy(), fetch.truthy(), limit);
}

Value add_query(Context& context, Session& session, const Args& args) {
  const auto [sql, begin, bindings, abridge] =
      args.bind("add_query", {"sql", "auto_begin", "bindings", "abridge_sql_log"}, 1);
  std::string text = argument_text(sql);
  // Macros that write a seed's rows into the statement pass its table here, which dbt-clickhouse ignores.
  if (bindings.truthy() && table_data(bindings) == nullptr) {
    const std::string marker(trim(argument_text(call_root_macro(context, "get_binding_char", {}))));
    text = bind_values(text, marker, jinja::to_values(bindings), session.dialect());
  }
  return run_statement(context, session, text, begin.is_absent() || begin.truthy(), false, {});
}

Value commit(Context& /*context*/, Session& session, const Args& /*args*/) {
  session.commit();
  return "";
}

Value get_relation(Vm& vm, const Value& /*self*/, const Args& args) {
  Context& context = Context::of(vm);
  if (is_parsing(context)) return {};
  const auto [database, schema, identifier] = args.bind("get_relation", {"database", "schema", "identifier"});
  Relation relation =
      context.runtime().make_relation(argument_text(database), argument_text(schema), argument_text(identifier));
  if (relation.database.empty()) relation.database = context.runtime().engine.database();
  relation.type = relation.schema.empty() ? "" : context.type_of(relation);
  return relation.type.empty() ? Value() : found_relation_value(std::move(relation), context);
}

Value already_exists(Vm& vm, const Value& /*self*/, const Args& args) {
  const Context& context = Context::of(vm);
  if (is_parsing(context)) return false;
  const auto [schema, name] = args.bind("already_exists", {"schema", "name"});
  return !context.type_of({context.runtime().engine.database(), argument_text(schema), argument_text(name)}).empty();
}

Value list_relations(Context& context, Session& session, const Args& args) {
  const auto [given] = args.bind("list_relations_without_caching", {"schema_relation"});
  const Relation& schema = expect_relation(given, "list_relations_without_caching");
  jinja::Values relations;
  for (const Relation& found : session.inspector().list_relations(session, schema.database, schema.schema)) {
    // A macro that drops what no model builds would otherwise drop it.
    if (found.identifier == kLedgerName || found.identifier == "_flowstone_maintained") continue;
    Relation relation = context.runtime().make_relation(schema.database, schema.schema, found.identifier);
    relation.type = found.type;
    relations.push_back(found_relation_value(std::move(relation), context));
  }
  return Value::list(std::move(relations));
}

Value list_schemas(Context& /*context*/, Session& session, const Args& args) {
  return Value::list_of(
      session.inspector().list_schemas(session, argument_text(args.bind("list_schemas", {"database"})[0])));
}

Value check_schema_exists(Context& /*context*/, Session& session, const Args& args) {
  const auto bound = args.bind("check_schema_exists", {"database", "schema"});
  return std::ranges::any_of(
      session.inspector().list_schemas(session, argument_text(bound[0])),
      [&](const std::string& name) { return equal_ignoring_case(name, argument_text(bound[1])); });
}

Value get_columns_in_relation(Context& context, Session& /*session*/, const Args& args) {
  return call_root_macro(context, "get_columns_in_relation", {args.bind("get_columns_in_relation", {"relation"})[0]});
}

Value describe_relation(Context& context, Session& session, const Args& args) {
  const auto [relation] = args.bind("describe_relation", {"relation"});
  return columns_value(
      session.columns_of(draft_or_itself(context, expect_relation(relation, "get_columns_in_relation"))),
      session.dialect());
}

Value get_missing_columns(Context& /*context*/, Session& session, const Args& args) {
  const auto [from, to] = args.bind("get_missing_columns", {"from_relation", "to_relation"});
  const Columns wanted = session.columns_of(expect_relation(from, "get_missing_columns"));
  const Columns present = session.columns_of(expect_relation(to, "get_missing_columns"));
  return columns_value(missing_from(wanted, present, session.dialect()), session.dialect());
}

Value describe_query(Context& context, Session& session, const Args& args) {
  const auto [query, settings] = args.bind("get_column_schema_from_query", {"sql", "query_settings"}, 1);
  const std::string sql =
      argument_text(settings.truthy() ? context.call_macro("_with_settings", {query, settings}) : query);
  return columns_value(session.describe(in_brackets(session.dialect().trim_query(sql))), session.dialect());
}

Value alter_columns(Context& context, Session& session, const Args& args) {
  const auto [relation, add, retype, drop] = args.bind("alter_columns", {"relation", "add", "retype", "drop"}, 1);
  const Relation table = draft_or_itself(context, expect_relation(relation, "alter_columns"));
  const ColumnChanges changes{to_columns(add), to_columns(retype), to_columns(drop)};
  // The statements are Flowstone's own, and need the settings that those get.
  session.outside_templates([&] { session.dialect().alter_columns(session, table, changes); });
  return "";
}

Value drop_relation(Context& context, Session& session, const Args& args) {
  const auto [given] = args.bind("drop_relation", {"relation"});
  Relation relation = expect_relation(given, "drop_relation");
  if (relation.type.empty()) relation.type = session.type_of(relation);
  if (relation.type.empty()) relation.type = "table";
  call_root_macro(context, "drop_relation", {relation_value(relation)});
  session.note(relation, "");
  return {};
}

Value truncate_relation(Context& context, Session& /*session*/, const Args& args) {
  call_root_macro(context, "truncate_relation", {args.bind("truncate_relation", {"relation"})[0]});
  return {};
}

Value rename_relation(Context& context, Session& session, const Args& args) {
  const auto [from, to] = args.bind("rename_relation", {"from_relation", "to_relation"});
  const Relation& old = expect_relation(from, "rename_relation");
  const std::string type = old.type.empty() ? session.type_of(old) : old.type;
  call_root_macro(context, "rename_relation", {from, to});
  session.note(old, "");
  session.note(expect_relation(to, "rename_relation"), type.empty() ? "table" : type);
  return {};
}

Value move_relation(Context& /*context*/, Session& session, const Args& args) {
  const auto [from, to] = args.bind("move_relation", {"from_relation", "to_relation"});
  session.begin();
  session.rename(expect_relation(from, "rename_relation"), expect_relation(to, "rename_relation"));
  return {};
}

template <bool Create>
Value change_schema(Context& context, Session& session, const Args& args) {
  const std::string_view name = Create ? "create_schema" : "drop_schema";
  const Relation schema = expect_relation(args.bind(name, {"relation"})[0], name).sibling("");
  call_root_macro(context, name, {relation_value(schema)});
  session.commit();
  if (!Create) context.runtime().catalog.forget(schema);
  return {};
}

template <bool Added>
Value note_relation(Context& /*context*/, Session& session, const Args& args) {
  const auto [given] = args.bind("cache", {"relation"});
  const Relation& relation = expect_relation(given, Added ? "cache_added" : "cache_dropped");
  session.note(relation, Added ? (relation.type.empty() ? "table" : relation.type) : "");
  return "";
}

/// For a macro that answers, as dbt's does, with a query's result. `rows` is a list of lists.
Value make_result(Context& context, Session& /*session*/, const Args& args) {
  const auto [names, rows] = args.bind("make_result", {"names", "rows"});
  QueryResult result{.names = text_list(names, "names")};
  for (const Value& row : jinja::to_values(rows)) {
    result.rows.push_back(jinja::to_values(row));
    result.rows.back().resize(result.names.size());
  }
  return result_table(std::move(result), context.events());
}

/// Methods of dbt's for warehouses, plugins and credentials that templates do not reach here.
constexpr std::array<std::string_view, 5> kUnsupported = {"get_catalog_integration", "build_catalog_relation",
                                                          "get_partitions_metadata", "store_relation",
                                                          "get_credentials"};

constexpr auto kMethods = std::to_array<jinja::NamedMethod>({
    {"execute", with_session<execute, Idle::kResult>},
    {"add_query", with_session<add_query, Idle::kResult>},
    {"commit", with_session<commit, Idle::kNone>},
    {"get_relation", get_relation},
    {"already_exists", already_exists},
    {"list_relations_without_caching", with_session<list_relations, Idle::kList>},
    {"list_schemas", with_session<list_schemas, Idle::kList>},
    {"check_schema_exists", with_session<check_schema_exists, Idle::kFalse>},
    {"get_columns_in_relation", with_session<get_columns_in_relation, Idle::kList>},
    {"get_missing_columns", with_session<get_missing_columns, Idle::kList>},
    {"get_column_schema_from_query", with_session<describe_query, Idle::kList>},
    {"drop_relation", with_session<drop_relation, Idle::kNone>},
    {"truncate_relation", with_session<truncate_relation, Idle::kNone>},
    {"rename_relation", with_session<rename_relation, Idle::kNone>},
    {"create_schema", with_session<change_schema<true>, Idle::kNone>},
    {"drop_schema", with_session<change_schema<false>, Idle::kNone>},
    {"cache_added", with_session<note_relation<true>, Idle::kNone>},
    {"cache_dropped", with_session<note_relation<false>, Idle::kNone>},
    // Not dbt's: the built-in macros reach the engine through these.
    {"make_result", with_session<make_result, Idle::kList>},
    {"describe_relation", with_session<describe_relation, Idle::kList>},
    {"move_relation", with_session<move_relation, Idle::kNone>},
    {"alter_columns", with_session<alter_columns, Idle::kNone>},
});

class AdapterObject final : public jinja::Object {
 public:
  explicit AdapterObject(const Runtime& runtime) : runtime_(runtime) {}

  std::string_view type_name() const override { return "adapter"; }
  jinja::Method method(std::string_view name) const override {
    if (const jinja::Method found = text_method(name)) return found;
    if (const jinja::Method found = jinja::find_method(kMethods, name)) return found;
    // Only a loaded project has its write methods, and this one is called without a test of `execute`.
    if (runtime_.write_methods.empty() && name == "expand_target_column_types")
      return [](Vm&, const Value&, const Args&) { return Value(); };
    return jinja::find_method(runtime_.write_methods, name);
  }

  Value attribute(std::string_view name) const override {
    if (name == "Relation") return relation_class();
    if (name == "Column") return column_class();
    if (name == "behavior") return behavior_value(runtime_);
    if (name == "config") return project_value(runtime_);
    // The methods that only one engine has are among its macros.
    const Macro* macro = runtime_.macros.in_package(kBuiltinPackage, fmt::format("_adapter_{}", name));
    if (macro != nullptr) return macro->callable();
    if (std::ranges::find(kUnsupported, name) == kUnsupported.end()) return Value::absent();
    return jinja::make_function(name, [text = std::string(name)](Vm&, const Args&) -> Value {
      throw compilation_error("adapter.{}() is not supported.", text);
    });
  }

 private:
  const Runtime& runtime_;
};

}  // namespace

bool has_override(const Runtime& runtime, std::string_view name, std::string_view package) {
  const auto is_own = [](const Macro* macro) { return macro != nullptr && macro->package_name != kBuiltinPackage; };
  return is_own(runtime.macros.find(name, package)) || is_own(runtime.macros.dispatch(name, kBuiltinPackage, package));
}

Value adapter_value(const Runtime& runtime) { return Value::make<AdapterObject>(runtime); }

}  // namespace flowstone
