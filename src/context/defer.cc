#include "context/defer.h"

#include <algorithm>

#include "jinja/ops.h"

namespace flowstone {

using jinja::to_string;

void add_defer_relations(Manifest& manifest, const Value& earlier) {
  for (Node& node : manifest.nodes) {
    const Value& other = earlier["nodes"][node.unique_id];
    if (!node.is_refable() || !other.is_dict() || to_string(other["config"]["materialized"]) == "ephemeral") continue;
    if (!other["schema"].is_string() || !other["alias"].is_string()) {
      throw runtime_error("The manifest to defer to gives no schema or alias for {}.", node.unique_id)
          .hint("Write it again with `parse`.");
    }
    const Value entry = Value::dict();
    for (const std::string_view key : {"database", "schema", "alias", "relation_name", "resource_type", "name",
                                       "description", "compiled_code", "meta", "tags", "config"}) {
      entry.as_dict().set(key, other[key].is_absent() ? Value() : other[key]);
    }
    node.fields = jinja::to_dict(node.fields);
    node.fields.as_dict().set(kDeferRelation, entry);
  }
}

std::optional<Relation> defer_relation(const Runtime& runtime, const Node& node) {
  const Value& entry = node.fields[kDeferRelation];
  if (!entry.is_dict()) return std::nullopt;
  return runtime.relation_of({.type = node.type,
                              .database = entry["database"].is_string() ? to_string(entry["database"]) : "",
                              .schema = to_string(entry["schema"]),
                              .alias = to_string(entry["alias"]),
                              .config = entry["config"]});
}

Relation relation_to_read(Session& session, const Node& node) {
  const Runtime& runtime = session.runtime();
  const Value& args = runtime.invocation.args;
  Relation own = runtime.relation_of(node);
  const std::optional<Relation> other = args["defer"].truthy() ? defer_relation(runtime, node) : std::nullopt;
  if (!other) return own;
  const bool favoured =
      args["favor_state"].truthy() && !std::ranges::binary_search(runtime.selected_resources, node.unique_id);
  return favoured || session.type_of(own).empty() ? *other : own;
}

}  // namespace flowstone
