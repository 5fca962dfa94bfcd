#include "context/adapter_text.h"

#include <array>

#include "base/error.h"
#include "context/adapter.h"
#include "context/column_object.h"
#include "context/context.h"
#include "context/relation_object.h"
#include "context/results.h"
#include "context/session.h"
#include "context/table/frame.h"
#include "engine/inspector.h"
#include "engine/write_settings.h"
#include "jinja/ops.h"
#include "manifest/model_config.h"

namespace flowstone {
namespace {

using jinja::Args;
using jinja::Vm;

const Dialect& dialect_of(Vm& vm) { return Context::of(vm).runtime().engine.dialect(); }

Value dispatch(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto [name, space, packages] = args.bind("dispatch", {"macro_name", "macro_namespace", "packages"}, 1);
  const std::string_view macro_name = jinja::expect_string(name, "the name of a macro");
  if (!packages.is_nothing() || (!space.is_nothing() && !space.is_string()) || contains(macro_name, ".")) {
    throw compilation_error("adapter.dispatch() takes a macro's name without dots, and the name of one package.")
        .hint(
            "Write adapter.dispatch('name', 'package'), and put a search order under `dispatch:` in dbt_project.yml.");
  }
  Context& context = Context::of(vm);
  const Runtime& runtime = context.runtime();
  if (const Macro* macro = runtime.macros.dispatch(macro_name, argument_text(space), context.package()))
    return macro->callable();
  throw compilation_error("In dispatch: No macro named '{}' found within namespace: '{}'", macro_name,
                          space.is_nothing() ? "None" : argument_text(space))
      .hint(fmt::format("Define {0}__{1} or default__{1}.", runtime.target.type, macro_name));
}

Value quote(Vm& vm, const Value& /*self*/, const Args& args) {
  return dialect_of(vm).quote(jinja::to_string(args.bind("quote", {"identifier"})[0]));
}

Value quote_as_configured(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto [name, key] = args.bind("quote_as_configured", {"identifier", "quote_key"});
  const PartPolicy policy = Context::of(vm).runtime().make_relation("", "", "").quote;
  const std::string part = argument_text(key);
  const bool quoted = (part == "database" && policy.database) || (part == "schema" && policy.schema) ||
                      (part == "identifier" && policy.identifier);
  return quoted ? Value(dialect_of(vm).quote(argument_text(name))) : name;
}

Value quote_seed_column(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto [name, config] = args.bind("quote_seed_column", {"column", "quote_config"});
  return config.is_nothing() || config.truthy() ? Value(dialect_of(vm).quote(argument_text(name))) : name;
}

Value escape_sql_string(Vm& vm, const Value& /*self*/, const Args& args) {
  const std::string literal = dialect_of(vm).literal(jinja::to_string(args.bind("escape_sql_string", {"value"})[0]));
  return literal.substr(1, literal.size() - 2);
}

Value convert_type(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto [table, index] = args.bind("convert_type", {"agate_table", "col_idx"});
  const TableData* data = table_data(table);
  const auto column = static_cast<std::size_t>(jinja::expect_int(index, "col_idx"));
  if (data == nullptr || column >= data->types.size()) return {};
  if (data->sql_types.size() == data->types.size()) return data->sql_types[column];
  constexpr std::array kTypes = {SeedType::kText,    SeedType::kInteger,   SeedType::kShortFloat,
                                 SeedType::kBoolean, SeedType::kShortDate, SeedType::kShortTimestamp,
                                 SeedType::kText};
  return dialect_of(vm).type_name(kTypes.at(static_cast<std::size_t>(data->types[column])));
}

Value get_csv_data(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const TableData* data = table_data(args.bind("get_csv_data", {"table"})[0]);
  if (data == nullptr) throw compilation_error("adapter.get_csv_data() needs a table.");
  const std::size_t header = table::format_csv({data->names, data->types, {}}, {}).size();
  return table::format_csv(*data, {}).substr(header);
}

/// Whether the project has put a macro of its own in the place of this built-in one.
Value is_overridden(Vm& vm, const Value& /*self*/, const Args& args) {
  const Context& context = Context::of(vm);
  return has_override(context.runtime(), argument_text(args.bind("is_overridden", {"name"})[0]), context.package());
}

Value strategy_sql(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto [strategy, target, source, key, columns, predicates] =
      args.bind("strategy_sql", {"strategy", "target", "source", "unique_key", "dest_columns", "predicates"}, 5);
  const Node* node = Context::of(vm).node();
  Increment increment{argument_text(target),
                      argument_text(source),
                      key,
                      to_columns(columns),
                      text_list(predicates, "incremental_predicates"),
                      node != nullptr ? node->config : Value()};
  Session* session = Context::of(vm).session();
  const Relation* table = as_relation(target);
  if (session != nullptr && table != nullptr && !table->schema.empty() && argument_text(strategy) != "append" &&
      session->type_of(*table) == "table")
    increment.pinned = session->inspector().pinned_columns(*session, increment.target);
  return dialect_of(vm).strategy_sql(argument_text(strategy), increment);
}

Value rename_sql(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto [given, name] = args.bind("rename_sql", {"relation", "new_name"});
  const Relation& relation = expect_relation(given, "get_rename_sql");
  return dialect_of(vm).rename_sql(relation, relation.sibling(argument_text(name)));
}

Value strategy_macro(Vm& vm, const Value& /*self*/, const Args& args) {
  const std::string strategy =
      argument_text(args.bind("get_incremental_strategy_macro", {"model_context", "strategy"})[1]);
  Value macro =
      Context::of(vm).lookup(Value::interned(fmt::format("get_incremental_{}_sql", replace_all(strategy, "+", "_"))));
  if (macro.is_absent()) throw runtime_error("The incremental strategy '{}' is not valid for this adapter.", strategy);
  return macro;
}

Value trim_statement(Vm& vm, const Value& /*self*/, const Args& args) {
  return dialect_of(vm).trim_query(argument_text(args.bind("trim_statement", {"sql"})[0]));
}

Value split_sql_list(Vm& vm, const Value& /*self*/, const Args& args) {
  return Value::list_of(
      split_list(argument_text(args.bind("split_sql_list", {"sql"})[0]), dialect_of(vm).traits().syntax));
}

Value own_settings(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  return write_settings(argument_text(args.bind("own_settings", {"sql"})[0]), {});
}

/// Warns under one of dbt's event names, by which a project can silence it or make it an error.
Value warn_as(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto [name, message] = args.bind("warn_as", {"name", "message"});
  const Context& context = Context::of(vm);
  context.events().warn({argument_text(name), Level::kWarn, argument_text(message), context.node()});
  return "";
}

/// dbt sends this warning straight to its logger, so `--warn-error` never makes it an error.
Value warn_once(Vm& vm, const Value& /*self*/, const Args& args) {
  const Context& context = Context::of(vm);
  const std::string message = argument_text(args.bind("warn_once", {"msg"})[0]);
  if (context.session() != nullptr)
    context.events().emit({"AdapterEventWarning", Level::kWarn, message, context.node()});
  return "";
}

constexpr auto kMethods = std::to_array<jinja::NamedMethod>({
    {"dispatch", dispatch},
    {"type", [](Vm& vm, const Value&, const Args&) -> Value { return Context::of(vm).runtime().target.type; }},
    {"quote", quote},
    {"quote_as_configured", quote_as_configured},
    {"quote_seed_column", quote_seed_column},
    {"escape_sql_string", escape_sql_string},
    {"convert_type", convert_type},
    {"get_csv_data", get_csv_data},
    {"warn_once", warn_once},
    {"get_incremental_strategy_macro", strategy_macro},
    // Not dbt's: the built-in macros reach the engine through these.
    {"strategy_sql", strategy_sql},
    {"trim_statement", trim_statement},
    {"split_sql_list", split_sql_list},
    {"own_settings", own_settings},
    {"warn_as", warn_as},
    {"rename_sql", rename_sql},
    {"is_overridden", is_overridden},
});

}  // namespace

jinja::Method text_method(std::string_view name) { return jinja::find_method(kMethods, name); }

std::string argument_text(const Value& value) { return value.is_nothing() ? "" : jinja::to_string(value); }

}  // namespace flowstone
