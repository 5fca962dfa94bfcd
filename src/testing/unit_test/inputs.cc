#include "testing/unit_test/inputs.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "base/error.h"
#include "compile/compile.h"
#include "context/adapter.h"
#include "context/column_object.h"
#include "context/defer.h"
#include "context/session.h"
#include "engine/inspector.h"
#include "jinja/ops.h"
#include "sql/sections.h"
#include "sql/tokens.h"
#include "testing/unit_test/fixture.h"

namespace flowstone::unit {
namespace {

using jinja::Args;
using jinja::Vm;

/// Null if there is none.
const Node* resolve(const Context& context, bool is_source, const Args& args) {
  const Manifest& manifest = context.runtime().manifest;
  if (!is_source) return manifest.resolve_ref(parse_ref_args(args), context.package());
  const auto [source, table] = parse_source_args(args);
  return manifest.resolve_source(source, table, context.package());
}

/// Gives the context a `ref` and a `source` that hand their node to `answer`. With `hide_macros`, a project's macros of
/// those names are passed over.
void intercept(Context& context, bool hide_macros, const std::function<Value(const Node*)>& answer) {
  for (const std::string_view name : {"ref", "source"}) {
    const Value function = jinja::make_function(name, [answer, is_source = name == "source"](Vm& vm, const Args& args) {
      return answer(resolve(Context::of(vm), is_source, args));
    });
    context.set(name, function);
    if (hide_macros) context.assign(Value::interned(name), function);
  }
}

std::string call_text(const Node& node) {
  if (node.type == ResourceType::kSource)
    return fmt::format("source('{}', '{}')", jinja::to_string(node.fields["source_name"]), node.name);
  const Value& version = node.fields["version"];
  return fmt::format("ref('{}'{})", node.name, version.is_nothing() ? "" : ", v=" + jinja::repr(version));
}

}  // namespace

Inputs::Inputs(Session& session, const Node& test, const Node& model) : session_(session), test_(test), model_(model) {
  for (const Value& given : test.fields["given"].as_list())
    entry_for(*inputs_, session.runtime(), find_node(std::string(trim(given["input"].as_string())))).given = given;
}

void Inputs::install(Context& context) {
  const Runtime& runtime = session_.runtime();
  // Whether a view's ref() names its target shows only once it is rendered.
  const bool has_target = model_.materialized() == "materialized_view";
  intercept(context, false, [inputs = inputs_, &runtime, has_target](const Node* node) {
    if (node == nullptr) throw compilation_error("The model reads a node which was not found or is disabled.");
    Input& input = entry_for(*inputs, runtime, *node);
    if (input.given.is_none() && !has_target) throw not_given(*node);
    input.used = true;
    return relation_value(input.cte);
  });
  const auto own = std::ranges::find(*inputs_, &model_, &Input::node);
  context.set("this", own == inputs_->end() ? Value() : relation_value(own->cte));
}

std::string Inputs::ctes(std::string_view body) const {
  const std::vector<SqlToken> tokens = tokenize_sql(body, session_.dialect().traits().syntax);
  const std::optional<std::string> target = target_comment(body);
  Strings parts;
  for (const Input& input : *inputs_) {
    const bool is_read = std::ranges::count(tokens, input.cte.render(), &SqlToken::text) > 0;
    if (!is_read && (!input.used || target == input.cte.render())) continue;
    if (input.given.is_none()) throw not_given(*input.node);
    parts.push_back(fmt::format("{} as (\n{}\n)", input.cte.render(), fixture_sql(input)));
  }
  return join(parts, ", ");
}

Inputs::Input& Inputs::entry_for(List& inputs, const Runtime& runtime, const Node& node) {
  if (const auto known = std::ranges::find(inputs, &node, &Input::node); known != inputs.end()) return *known;
  Relation cte = runtime.cte_of(node);
  if (node.type == ResourceType::kSource)
    cte.identifier = ephemeral_name(jinja::to_string(node.fields["source_name"]) + "__" + node.name);
  // Nodes of different schemas may have one alias.
  const auto clashes = [&](const Input& other) { return equal_ignoring_case(other.cte.identifier, cte.identifier); };
  while (std::ranges::any_of(inputs, clashes)) cte.identifier += "_";
  cte.quote.identifier = !is_plain_name(cte.identifier);
  return inputs.emplace_back(Input{.node = &node, .cte = std::move(cte)});
}

Error Inputs::not_given(const Node& node) {
  return compilation_error("The model depends on a node named '{}' which was not found among the test's inputs.",
                           node.name)
      .hint(
          fmt::format("Add `- input: {}` under `given`, with `rows: []` if its rows do not matter.", call_text(node)));
}

const Node& Inputs::find_node(const std::string& text) const {
  if (text == "this") return model_;
  if (!text.starts_with("ref") && !text.starts_with("source"))
    throw parsing_error("Unit test given inputs must be either a 'ref', 'source' or 'this' call. Got: '{}'.", text);
  Context context(session_, nullptr, test_.package_name);
  const auto found = std::make_shared<const Node*>();
  const bool own_ref = session_.runtime().manifest.root().settings["flags"]["support_custom_ref_kwargs"].truthy();
  intercept(context, !own_ref, [found, &runtime = session_.runtime()](const Node* node) {
    *found = node;
    return node == nullptr ? Value() : relation_value(runtime.relation_of(*node));
  });
  context.render_text("{{ " + text + " }}", "an input of " + test_.name);
  if (*found != nullptr) return **found;
  throw parsing_error("Unit test '{}' had an input ({}) which was not found in the manifest.", test_.name, text);
}

/// An ephemeral model has no table, nor has the tested model before its first build. Their queries tell the types.
Columns Inputs::columns_of(const Node& node) const {
  const Relation relation = session_.runtime().relation_of(node);
  Columns columns = node.is_ephemeral() ? Columns{} : session_.columns_of(relation);
  if (const auto deferred = defer_relation(session_.runtime(), node); deferred && columns.empty())
    columns = session_.columns_of(*deferred);
  if (!columns.empty()) return columns;
  const std::string failure =
      fmt::format("Not able to get columns for unit test '{}' from relation {} because the relation doesn't exist",
                  node.name, relation.render());
  const std::string advice =
      "Build what the model reads first, if only with `run --empty`, or give the input as `format: sql`.";
  if (!node.is_ephemeral() && &node != &model_) throw compilation_error("{}.", failure).hint(advice);
  Node copy = node;
  render_node(session_, copy);
  try {
    return session_.inspector().describe(session_,
                                         fmt::format("(\n{}\n)", session_.dialect().trim_query(copy.compiled.code)));
  } catch (const Error& error) {
    if (error.kind != ErrorKind::kDatabase) throw;
    throw compilation_error("{}, and its query fails: {}", failure, error.cause).hint(advice);
  }
}

std::string Inputs::fixture_sql(const Input& input) const {
  Context context(session_, nullptr, test_.package_name);
  const Value& rows = input.given["rows"];
  const std::string owner = fmt::format("'{}'", input.node->name);
  const auto is_own = [&](std::string_view macro) {
    return has_override(session_.runtime(), macro, test_.package_name);
  };
  if (rows.is_list() && (is_own("get_fixture_sql") || is_own("format_row") || is_own("validate_fixture_rows")))
    return fixture_by_macros(input);
  if (rows.is_list()) return rows_sql(context, columns_of(*input.node), rows, owner);
  return std::string(session_.dialect().trim_query(context.render_text(rows.as_string(), "the fixture for " + owner)));
}

/// As in dbt, the macro sees the input as `model` and `this`.
std::string Inputs::fixture_by_macros(const Input& input) const {
  const Runtime& runtime = session_.runtime();
  Context context(session_, input.node, test_.package_name);
  context.set("this", relation_value(runtime.relation_of(*input.node)));
  if (const auto deferred = defer_relation(runtime, *input.node))
    context.set("defer_relation", relation_value(*deferred));
  try {
    context.set("_fixture_columns", columns_value(columns_of(*input.node), session_.dialect()));
  } catch (const Error& error) {
    // A project's macro may know the types without a table.
    if (error.kind != ErrorKind::kCompilation || !has_override(runtime, "get_fixture_sql", test_.package_name)) throw;
  }
  const Value sql = context.call_macro("get_fixture_sql", {jinja::deep_copy(input.given["rows"]), Value()});
  return std::string(session_.dialect().trim_query(jinja::to_string(sql)));
}

}  // namespace flowstone::unit
