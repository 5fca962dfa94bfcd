#include "report/column_lineage.h"

#include <algorithm>
#include "base/secrets.h"

namespace flowstone {
namespace {

Value trace_value(const Trace& trace) {
  const Value inputs = Value::list();
  const Value indirect = Value::list();
  const Value outside = Value::list();
  for (const auto& [origin, roles] : trace.origins) {
    if ((roles & Trace::kReaches) != 0) {
      origin.node != nullptr ? inputs.as_list().push_back(origin_value(origin))
                             : outside.as_list().push_back(scrub_data(origin.column));
    } else if (origin.node != nullptr) {
      indirect.as_list().emplace_back(origin_value(origin)).as_dict().set("roles", Value::list_of(role_names(roles)));
    }
  }
  return Value::dict({{"traced", trace.untraced.empty()},
                      {"reason", trace.untraced.empty() ? Value() : Value(scrub_secrets(trace.untraced))},
                      {"inputs", inputs},
                      {"indirect", indirect},
                      {"outside", outside}});
}

}  // namespace

Value origin_value(const Origin& origin) {
  return Value::dict({{"unique_id", origin.node != nullptr ? Value(origin.node->unique_id) : Value()},
                      {"column", origin.column.empty() ? Value() : Value(scrub_data(origin.column))}});
}

Value column_lineage_value(const ColumnLineage& lineage) {
  std::vector<const Node*> nodes;
  for (const auto& entry : lineage) nodes.push_back(entry.first);
  std::ranges::sort(nodes, {}, &Node::unique_id);
  Value all = Value::dict();
  for (const Node* node : nodes) {
    const TracedNode& traced = lineage.at(node);
    const Value columns = Value::dict();
    for (const TracedColumn& column : traced.columns)
      columns.as_dict().set(scrub_data(column.name), trace_value(column));
    const Value entry = trace_value(traced.rows);
    entry.as_dict().erase("inputs");
    entry.as_dict().erase("outside");
    entry.as_dict().set("columns", columns);
    all.as_dict().set(node->unique_id, entry);
  }
  return all;
}

}  // namespace flowstone
