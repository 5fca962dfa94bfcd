#include "run/run.h"

#include <algorithm>

#include "base/interrupt.h"
#include "jinja/ops.h"
#include "materialize/maintained.h"
#include "materialize/materialize.h"
#include "run/holding.h"
#include "run/hooks.h"
#include "run/scheduler.h"
#include "run/sessions.h"
#include "run/step.h"
#include "run/turns.h"

namespace flowstone {
namespace {

/// `results` has that of the hook which failed.
void skip_all(std::vector<const Node*> nodes, RunProgress& progress, std::vector<NodeResult>& results) {
  std::erase_if(nodes, [](const Node* node) { return node->is_ephemeral(); });
  const Node* hook = std::ranges::find_if(results, &NodeResult::failed)->node;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    results.push_back({.node = nodes[i], .status = NodeStatus::kSkipped, .blocked_by = hook});
    progress.finished(results.back(), {i + 1, nodes.size()});
  }
}

void make_schemas(Session& session, const std::vector<const Node*>& nodes) {
  std::optional<Error> failure;
  Turns().take(session, true, [&]() -> const Error* {
    try {
      create_schemas(session, nodes);
      failure.reset();
    } catch (const Error& error) {
      failure = error;
    }
    return failure ? &*failure : nullptr;
  });
  if (failure) throw Error(*failure);
}

const Macro& find_operation(const Runtime& runtime, std::string_view full_name) {
  const std::size_t dot = full_name.find('.');
  const std::string_view package = dot < full_name.size() ? full_name.substr(0, dot) : "";
  const std::string_view name = dot < full_name.size() ? full_name.substr(dot + 1) : full_name;
  Strings packages;
  for (const Package& known : runtime.manifest.packages) packages.push_back(known.name);
  packages.emplace_back(kBuiltinPackage);
  if (!package.empty()) packages = {std::string(package)};

  Strings names;
  for (const std::string& candidate : packages) {
    if (const Macro* macro = runtime.macros.in_package(candidate, name)) return *macro;
    std::ranges::move(runtime.macros.names(candidate), std::back_inserter(names));
  }
  throw compilation_error("Flowstone could not find a macro with the name '{}' in {}.", name,
                          package.empty() ? "any package" : fmt::format("the package '{}'", package))
      .hint(suggest(name, names));
}

}  // namespace

bool RunOutcome::succeeded() const {
  return !fatal && std::ranges::none_of(results, [](const NodeResult& result) {
    return result.failed() || (result.status == NodeStatus::kSkipped && result.node->type != ResourceType::kExposure);
  });
}

RunOutcome run_nodes(Runtime& runtime, const Graph& graph, const NodeSet& selected, const RunOptions& options,
                     RunProgress& progress) {
  std::vector<const Node*> nodes;
  runtime.selected_resources.clear();
  for (const NodeId id : graph.sorted(selected)) {
    nodes.push_back(&graph.node(id));
    runtime.selected_resources.push_back(graph.node(id).unique_id);
  }
  runtime.manifest.index();

  RunOutcome outcome;
  const Instant start = now();
  const auto hooks = [&](std::string_view tag) {
    return options.runs_hooks ? find_hooks(runtime.manifest, tag) : std::vector<Node*>();
  };
  try {
    const bool builds = options.goal == Goal::kBuild && !options.step;
    const Holding holding = builds ? find_holding(runtime, graph, selected) : Holding();
    Sessions own(runtime, 1);  // Apart from the workers', which `fail_fast` may cancel before `on-run-end`.
    if (options.goal == Goal::kBuild || options.goal == Goal::kClone) make_schemas(own[0], nodes);
    const bool go =
        run_hooks(own[0], hooks("on-run-start"), Value::dict(), progress, outcome.results) || !options.start_hooks_gate;
    if (go) {
      std::ranges::move(schedule(runtime, graph, selected, holding, options, progress),
                        std::back_inserter(outcome.results));
      check_interrupt();
      store_records(own[0]);
    } else {
      skip_all(nodes, progress, outcome.results);
    }
    if (const std::vector<Node*> after = hooks("on-run-end"); !after.empty()) {
      const Value names = end_hook_names(go ? outcome.results : std::span<const NodeResult>());
      run_hooks(own[0], after, names, progress, outcome.results);
    }
  } catch (const Error& error) {
    outcome.fatal = error;
  }
  outcome.seconds = seconds_since(start);
  return outcome;
}

NodeResult run_macro(Runtime& runtime, std::string_view name, const Value& arguments, Node& subject) {
  const Macro& macro = find_operation(runtime, name);
  subject = {.type = ResourceType::kOperation,
             .unique_id = macro.unique_id(),
             .name = macro.name,
             .package_name = macro.package_name,
             .original_file_path = macro.original_file_path};
  std::vector<jinja::Keyword> keywords;
  for (const auto& [key, value] : arguments.as_dict()) keywords.push_back({key, value});

  runtime.manifest.index();
  NodeResult result{.node = &subject, .timing = {{"compile", now(), now()}}};
  Sessions own(runtime, 1);
  const bool passed = attempt(result, "execute", [&] {
    const bool built_in = macro.package_name == kBuiltinPackage;
    Context context(own[0], nullptr, built_in ? runtime.manifest.root().name : macro.package_name);
    context.set("model", jinja::deep_copy(macro_value(macro)));
    context.call(macro.callable(), {{}, keywords});
  });
  own[0].rollback();  // As in dbt, a macro that begins a transaction must commit it.
  result.failures = passed ? 0 : 1;
  return result;
}

NodeResult run_statements(Runtime& runtime, Node& statements) {
  runtime.manifest.index();
  NodeResult result{.node = &statements, .timing = {{"compile", now(), now()}}};
  Sessions own(runtime, 1);
  const bool passed = attempt(result, "execute", [&] {
    result.response = Value::dict({{"_message", run_operation_hook(own[0], statements, {}).message}});
  });
  result.failures = passed ? 0 : 1;
  return result;
}

}  // namespace flowstone
