#include "run/hooks.h"

#include <algorithm>
#include <set>

#include "context/node_object.h"
#include "jinja/enum_text.h"
#include "jinja/modules.h"
#include "jinja/ops.h"
#include "materialize/materialize.h"
#include "run/step.h"
#include "run/turns.h"

namespace flowstone {
namespace {

/// What was measured of a source stands in the place of rows, and is shown as further keys.
Value fields_of(const NodeResult& result) {
  Value fields = result_value(result);
  if (result.table.is_dict()) fields.as_dict().update(result.table.as_dict());
  return fields;
}

/// One of `results`. Its node is made on first use, since few hooks look at the nodes of all results.
class ResultObject : public jinja::Object {
 public:
  explicit ResultObject(NodeResult result) : result_(std::move(result)), fields_(fields_of(result_)) {
    for (std::size_t i = 0; i < result_.timing.size(); ++i) {
      Value& phase = fields_["timing"].as_list()[i];
      const Value plain = jinja::deep_copy(phase);
      phase.as_dict().set("started_at", jinja::make_datetime(result_.timing[i].started_at));
      phase.as_dict().set("completed_at", jinja::make_datetime(result_.timing[i].completed_at));
      phase = dict_object(phase, plain);
    }
    fields_.as_dict().set("status", jinja::enum_text(status_name(result_.status)));
    fields_.as_dict().set("skipped", result_.status == NodeStatus::kSkipped);
    fields_.as_dict().set("agate_table", result_.table);
  }

  std::string_view type_name() const override { return "RunResult"; }
  std::string repr() const override {
    return fmt::format("RunResult(status='{}', node='{}')", status_name(result_.status), result_.node->unique_id);
  }
  jinja::Method method(std::string_view name) const override { return name == "to_dict" ? to_dict : nullptr; }
  Value attribute(std::string_view name) const override {
    if (name == "node" && fields_[name].is_absent()) fields_.as_dict().set(name, node_object(*result_.node));
    return fields_[name];
  }

 private:
  static Value to_dict(jinja::Vm& /*vm*/, const Value& self, const jinja::Args& /*options*/) {
    const NodeResult& result = self.as<ResultObject>()->result_;
    Value dict = fields_of(result);
    dict.as_dict().set("node", node_value(*result.node));
    dict.as_dict().set("agate_table", Value());
    return dict;
  }

  NodeResult result_;
  Value fields_;
};

NodeResult run_hook(Session& session, Node& hook, const Value& names, const std::string& label) {
  NodeResult result;
  Turns().take(session, true, [&]() -> const Error* {
    result = {.node = &hook, .message = label + " passed", .timing = {{"compile", now(), now()}}, .failures = 0};
    return attempt(result, "execute", [&] { run_operation_hook(session, hook, names); }) ? nullptr : &*result.error;
  });
  if (!result.error) return result;
  if (!hook.compiled.done || result.cancelled()) throw Error(*result.error);
  result.message = fmt::format("{} failed, error:\n{}", label, result.message);
  result.failures = 1;
  return result;
}

}  // namespace

std::vector<Node*> find_hooks(Manifest& manifest, std::string_view tag) {
  std::vector<Node*> hooks;
  for (Node& node : manifest.nodes) {
    if (node.type == ResourceType::kOperation && std::ranges::count(node.tags, tag) > 0) hooks.push_back(&node);
  }
  std::ranges::stable_sort(hooks, {}, [&](const Node* hook) {
    const Value& index = hook->fields["index"];
    return std::tuple(hook->package_name == manifest.root().name, std::string_view(hook->package_name),
                      index.is_int() ? index.as_int() : 0);
  });
  return hooks;
}

bool run_hooks(Session& session, std::span<Node* const> hooks, const Value& names, RunProgress& progress,
               std::vector<NodeResult>& results) {
  bool passed = true;
  for (std::size_t i = 0; i < hooks.size(); ++i) {
    Node& hook = *hooks[i];
    const Ordinal ordinal{i + 1, hooks.size()};
    const std::string label = hook_label(hook, ordinal);
    if (passed) {
      progress.started(hook, ordinal);
      results.push_back(run_hook(session, hook, names, label));
      passed = !results.back().failed();
    } else {
      results.push_back({.node = &hook, .status = NodeStatus::kSkipped, .message = label + " skipped", .failures = 1});
    }
    progress.finished(results.back(), ordinal);
  }
  return passed;
}

Value end_hook_names(std::span<const NodeResult> results) {
  jinja::Values objects;
  std::set<std::pair<std::string, std::string>> written;
  for (const NodeResult& result : results) {
    const Node& node = *result.node;
    if (node.type == ResourceType::kOperation && !result.failed()) continue;
    objects.push_back(Value::make<ResultObject>(result));
    const bool has_relation = node.is_refable() || result.stored_failures;
    if (has_relation && !result.failed() && result.status != NodeStatus::kSkipped) {
      written.emplace(node.database, node.schema);
    }
  }
  std::set<std::string> schemas;
  jinja::Values pairs;
  for (const auto& [database, schema] : written) {
    schemas.insert(schema);
    pairs.push_back(Value::tuple({database.empty() ? Value() : Value(database), schema}));
  }
  return Value::dict({{"results", Value::list(std::move(objects))},
                      {"schemas", Value::list_of({schemas.begin(), schemas.end()})},
                      {"database_schemas", Value::list(std::move(pairs))}});
}

}  // namespace flowstone
