#include "report/site_columns.h"

#include "base/secrets.h"
#include "jinja/ops.h"

namespace flowstone {

std::string unquoted(std::string_view column) {
  const bool is_quoted = column.size() > 2 && column.front() == column.back() && (column[0] == '"' || column[0] == '`');
  if (!is_quoted) return std::string(column);
  return replace_all(column.substr(1, column.size() - 2), std::string(2, column[0]), column.substr(0, 1));
}

Trace SiteColumns::bridged(const Trace& trace) {
  Trace out{.untraced = trace.untraced};
  const auto pass_through = [&](const Trace& inner, Roles roles) {
    // The entry is made first, since a table may read itself.
    if (hidden_.try_emplace(&inner).second) hidden_[&inner] = bridged(inner);
    const Trace& above = hidden_[&inner];
    for (const auto& [origin, own] : above.origins) out.origins[origin] |= (roles & Trace::kReaches) != 0 ? own : roles;
    if (out.untraced.empty()) out.untraced = above.untraced;
  };
  for (const auto& [origin, roles] : trace.origins) {
    if (origin.node == nullptr || positions_.contains(origin.node)) {
      out.origins[origin] |= roles;
    } else if (const auto hidden = lineage_.find(origin.node); hidden != lineage_.end()) {
      if (const TracedColumn* column = hidden->second.find(origin.column)) pass_through(*column, roles);
      pass_through(hidden->second.rows, Trace::kReaches);
    }
  }
  return out;
}

Value SiteColumns::trace_value(const Trace& trace) {
  Value value = Value::dict();
  const auto add = [&](std::string_view key, const Value& item) {
    if (value[key].is_absent()) value.as_dict().set(key, Value::list());
    value[key].as_list().push_back(item);
  };
  const Trace shown = bridged(trace);
  for (const auto& [origin, roles] : shown.origins) {
    const bool reaches = (roles & Trace::kReaches) != 0;
    if (origin.node != nullptr) {
      const Value input = Value::list({positions_.at(origin.node), origin.column});
      if (!reaches) input.as_list().emplace_back(join(role_names(roles), ", "));
      add("inputs", input);
    } else if (reaches) {
      add("outside", origin.column);
    }
  }
  if (!shown.untraced.empty()) value.as_dict().set("untraced", scrub_secrets(shown.untraced));
  return value;
}

Value SiteColumns::columns_of(const Node& node, const Value& found) {
  Value columns = Value::list();
  std::unordered_map<std::string, Value> by_name;
  // On ClickHouse, two columns may differ only in letter case.
  const auto column_named = [&](const std::string& name, bool is_exact) {
    auto known = by_name.find(name);
    if (known == by_name.end() && !is_exact) known = by_name.find("\n" + lower(name));
    if (known != by_name.end()) return known->second;
    // A column with no alias is named after its expression, which may hold a secret.
    Value column = columns.as_list().emplace_back(Value::dict({{"name", scrub_data(name)}}));
    by_name.emplace("\n" + lower(name), column);
    by_name.emplace(name, column);
    return column;
  };
  const auto add_all = [&](const Value& all, std::string_view type, std::string_view description) {
    if (!all.is_dict()) return;
    for (const auto& [key, given] : all.as_dict()) {
      const std::string name = jinja::to_string(key);
      const Value column = &all == &found ? column_named(name, true) : column_named(unquoted(name), false);
      if (given[type].truthy() && column["type"].is_absent()) column.as_dict().set("type", given[type]);
      if (given[description].truthy()) column.as_dict().set("description", given[description]);
    }
  };
  add_all(found, "type", "comment");
  if (const auto traced = lineage_.find(&node); traced != lineage_.end()) {
    for (const TracedColumn& column : traced->second.columns) {
      const bool is_taken = column_named(column.name, false)["lineage"].is_dict();
      column_named(column.name, is_taken).as_dict().set("lineage", trace_value(column));
    }
  }
  add_all(node.fields["columns"], "data_type", "description");
  return columns;
}

Value SiteColumns::rows_of(const Node& node) {
  const auto traced = lineage_.find(&node);
  return traced != lineage_.end() ? trace_value(traced->second.rows) : Value();
}

}  // namespace flowstone
