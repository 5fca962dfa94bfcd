#include "context/refs.h"

#include <algorithm>

#include "base/error.h"
#include "context/context.h"
#include "context/defer.h"
#include "context/event_time.h"
#include "context/record.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

using jinja::Args;
using jinja::Vm;

std::string name_argument(const Value& value, std::string_view function) {
  if (value.is_string()) return std::string(value.as_string());
  jinja::expect_defined(value);
  throw compilation_error("The arguments of {}() must be strings, but one is {}.", function, jinja::repr(value));
}

std::string near_name(const Manifest& manifest, std::string_view name, bool sources) {
  Strings names;
  for (const Node& node : manifest.nodes) {
    if (sources && node.type == ResourceType::kSource)
      names.push_back(jinja::to_string(node.fields["source_name"]) + "." + node.name);
    if (!sources && node.is_refable()) names.push_back(node.name);
  }
  return suggest(name, names);
}

/// A ref that parsing did not see has no edge in the DAG, so its table may not be built yet.
void check_known(const Node* from, const Node& to, const RefTarget& target) {
  if (from == nullptr || from->unique_id == to.unique_id || from->type == ResourceType::kOperation ||
      from->type == ResourceType::kSqlOperation)
    return;
  if (std::ranges::find(from->depends_on, to.unique_id) != from->depends_on.end()) return;
  const std::string package = target.package.empty() ? "" : "'" + target.package + "', ";
  throw compilation_error(
      "Flowstone was unable to infer all dependencies for the {} '{}': this ref('{}') was not reached while parsing, "
      "as happens inside a conditional block.",
      resource_type_name(from->type), from->name, target.name)
      .hint(fmt::format("Add this line to the top of the file: -- depends_on: {{{{ ref({}'{}') }}}}", package,
                        target.name));
}

/// With no session, the query is rendered only to be looked at, and flags that thin out one run's input do not apply.
Value readable(const Context& context, const Node& input, Relation relation) {
  const bool runs = context.session() != nullptr;
  if (runs && context.invocation().empty) relation.limit = 0;
  if (const Node* reader = context.node(); reader != nullptr && (runs || reader->fields["batch"].is_dict()))
    relation.filter = event_time_filter(context.runtime(), *reader, input);
  return relation_value(std::move(relation));
}

Value ref(Vm& vm, const Value& /*self*/, const Args& args) {
  Context& context = Context::of(vm);
  const Runtime& runtime = context.runtime();
  const RefTarget target = parse_ref_args(args);
  const Node* node = runtime.manifest.resolve_ref(target, context.package());
  if (node == nullptr) {
    throw compilation_error("ref() asks for a node named '{}', which was not found or is disabled.", target.name)
        .hint(near_name(runtime.manifest, target.name, false));
  }
  check_known(context.node(), *node, target);
  if (!node->is_ephemeral()) {
    Session* session = context.session();
    if (session == nullptr) return readable(context, *node, runtime.relation_of(*node));
    const Relation* preview = session->preview_of(*node);
    return readable(context, *node, preview != nullptr ? preview->as("") : relation_to_read(*session, *node));
  }

  if (context.node() == nullptr)
    throw compilation_error("Operations cannot ref() ephemeral nodes, but '{}' is ephemeral.", target.name);
  std::vector<const Node*>& seen = context.ephemeral_refs();
  if (node != context.node() && std::ranges::find(seen, node) == seen.end()) seen.push_back(node);
  return readable(context, *node, runtime.cte_of(*node));
}

Value source(Vm& vm, const Value& /*self*/, const Args& args) {
  const Context& context = Context::of(vm);
  const Runtime& runtime = context.runtime();
  const auto [name, table] = parse_source_args(args);
  const Node* node = runtime.manifest.resolve_source(name, table, context.package());
  if (node != nullptr) {
    const std::string& command = context.invocation().command;
    if (context.session() != nullptr && command != "compile" && command != "generate")
      load_source(*context.session(), *node);
    return readable(context, *node, runtime.relation_of(*node));
  }
  throw compilation_error("source() asks for '{}.{}', which was not found or is disabled.", name, table)
      .hint(near_name(runtime.manifest, name + "." + table, true));
}

}  // namespace

void load_source(Session& session, const Node& source) {
  Runtime& runtime = session.runtime();
  const Relation table = runtime.relation_of(source);
  if (runtime.outlook == nullptr && runtime.engine.load_source(source, table)) runtime.catalog.forget_all();
}

RefTarget parse_ref_args(const Args& args) {
  if (args.positional.empty() || args.positional.size() > 2) {
    throw compilation_error("ref() takes a name, or a package and a name, but was given {}.",
                            count_of(args.positional.size(), "argument"));
  }
  RefTarget target;
  target.name = name_argument(args.positional.back(), "ref");
  if (args.positional.size() == 2 && !args.positional[0].is_none())
    target.package = name_argument(args.positional[0], "ref");
  for (const std::string_view keyword : {"v", "version"}) {
    const Value version = args.keyword(keyword);
    if (version.is_nothing()) continue;
    if (!version.is_string() && !version.is_int() && !version.is_float()) {
      throw compilation_error("The version in ref() must be a string or a number, but is {}.", jinja::repr(version));
    }
    target.version = version;
  }
  return target;
}

std::pair<std::string, std::string> parse_source_args(const Args& args) {
  if (args.positional.size() != 2) {
    throw compilation_error("source() takes exactly two arguments, a source and a table ({} given).",
                            args.positional.size());
  }
  return {name_argument(args.positional[0], "source"), name_argument(args.positional[1], "source")};
}

Value ref_function() { return make_callable("ref", ref); }
Value source_function() { return make_callable("source", source); }

}  // namespace flowstone
