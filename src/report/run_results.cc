#include "report/run_results.h"

#include "base/secrets.h"
#include "jinja/ops.h"
#include "manifest/node.h"
#include "report/artifact.h"
#include "report/json_text.h"

namespace flowstone {
namespace {

Value row_of(const NodeResult& result) {
  const Node& node = *result.node;
  const bool has_code =
      node.compiled.done || (node.type != ResourceType::kSeed && manifest_section(node.type) == "nodes");
  const Value& relation = node.fields["relation_name"];
  Value row = result_value(result);
  row.as_dict().update(Value::dict({{"unique_id", node.unique_id},
                                    {"compiled", has_code ? Value(node.compiled.done) : Value()},
                                    {"compiled_code", has_code && node.compiled.done ? node.compiled.code : Value()},
                                    {"relation_name", has_code && relation.is_string() ? relation : Value()}})
                           .as_dict());
  return row;
}

/// A var that is named like a secret variable is hidden like one, as dbt does here.
Value public_args(const Invocation& invocation) {
  Value args = jinja::deep_copy(invocation.args);
  for (const auto& [name, value] : invocation.vars.as_dict()) {
    const std::string secret = jinja::to_string(value);
    if (!jinja::to_string(name).starts_with(kSecretPrefix) || trim(secret).empty()) continue;
    args["vars"].as_dict().set_key(name, kStars);
    args.as_dict().set("invocation_command", replace_all(jinja::to_string(args["invocation_command"]), secret, kStars));
  }
  return args;
}

}  // namespace

void write_run_results(const std::string& path, std::span<const NodeResult> results, double seconds,
                       const Invocation& invocation) {
  ArtifactWriter writer(path, "run-results/v6", invocation, Value::dict());
  writer.add("results", "[]", results.size(), [&](std::size_t i, std::size_t /*worker*/, std::string& out) {
    append_scrubbed_json(out, row_of(results[i]));
  });
  writer.add("elapsed_time", seconds);
  writer.add("args", public_args(invocation));
  writer.commit();
}

}  // namespace flowstone
