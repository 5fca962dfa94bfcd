#include "graph/contracts.h"

#include <algorithm>

#include "base/error.h"
#include "graph/changes.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

using jinja::to_string;

bool has_contract(const Value& model) { return model["contract"]["enforced"].truthy(); }

bool keeps_constraints(const Value& model) {
  const std::string materialized = to_string(model["config"]["materialized"]);
  return materialized == "table" || materialized == "incremental";
}

/// A size, precision or scale may change.
std::string base_type(const Value& column) {
  const std::string type = to_string(column["data_type"]);
  return lower(trim(std::string_view(type).substr(0, type.find('('))));
}

void report(const Value& model, const Strings& changes, Events& events) {
  const std::string name = fmt::format("{} ({})", to_string(model["name"]), to_string(model["original_file_path"]));
  const std::string list = join(changes, "\n  - ");
  if (model["version"].is_nothing()) {
    events.warn({"UnversionedBreakingChange", Level::kWarn,
                 fmt::format("Breaking change to contracted, unversioned model {}\n  - {}", name, list)});
    return;
  }
  throw runtime_error("Breaking change to contract in model {}: a breaking change to an enforced contract.\n  - {}",
                      name, list)
      .hint("Only add to the contract, or make the change in a new version of the model.");
}

class Breaks {
 public:
  Breaks(const Value& now, const Value& earlier, const Strings& enforced) : earlier_(earlier), enforced_(enforced) {
    if (!has_contract(now)) found.emplace_back("Contract enforcement was removed.");
    if (earlier["columns"].is_dict()) {
      for (const auto& [key, column] : earlier["columns"].as_dict()) {
        compare_column(to_string(key), now["columns"][to_string(key)], column);
      }
    }
    compare_constraints(now, earlier, "");
    if (constrained_ && keeps_constraints(earlier) && !keeps_constraints(now)) {
      found.push_back(fmt::format("Materialization changed with enforced constraints: {} -> {}",
                                  to_string(earlier["config"]["materialized"]),
                                  to_string(now["config"]["materialized"])));
    }
  }

  Strings found;

 private:
  void compare_column(const std::string& name, const Value& now, const Value& before) {
    if (!now.is_dict()) {
      found.push_back("Columns were removed: " + name);
      return;
    }
    if (base_type(now) != base_type(before)) {
      found.push_back(fmt::format("Columns with data_type changes: {} ({} -> {})", name, to_string(before["data_type"]),
                                  to_string(now["data_type"])));
    }
    compare_constraints(now, before, name);
  }

  /// `column` is "" for those of the model.
  void compare_constraints(const Value& now, const Value& before, const std::string& column) {
    for (const Value& constraint : items_of(before["constraints"])) {
      constrained_ = true;
      const std::string type = to_string(constraint["type"]);
      if (!keeps_constraints(earlier_) || std::ranges::count(enforced_, type) == 0) continue;
      const auto is_same = [&](const Value& kept) { return is_written_as(kept, constraint); };
      if (std::ranges::any_of(items_of(now["constraints"]), is_same)) continue;
      found.push_back(fmt::format("Enforced {} level constraints were removed: '{}' constraint on {}",
                                  column.empty() ? "model" : "column",
                                  constraint["name"].truthy() ? to_string(constraint["name"]) : type,
                                  column.empty() ? "columns " + to_string(constraint["columns"]) : "column " + column));
    }
  }

  const Value& earlier_;
  const Strings& enforced_;
  bool constrained_ = false;
};

/// ISO text sorts as time does. The offset of a zone is left out of account.
bool is_past_deprecation(const Value& model) {
  return model["deprecation_date"].is_string() && model["deprecation_date"].as_string() < iso_timestamp(now());
}

}  // namespace

bool contract_changed(const Node& node, const Value& earlier_node, const Strings& enforced, Events& events) {
  if (!earlier_node.is_dict()) return has_body(node);
  if (node.type != ResourceType::kModel) return false;
  if (!has_contract(earlier_node)) return has_contract(node.fields);
  if (has_contract(node.fields) &&
      is_written_as(node.fields["contract"]["checksum"], earlier_node["contract"]["checksum"])) {
    return false;
  }
  const Value model = shared_node_value(node);
  const Breaks breaks(model, earlier_node, enforced);
  if (!breaks.found.empty()) report(model, breaks.found, events);
  return true;
}

void check_removed_contracts(const Manifest& manifest, const Value& earlier, Events& events) {
  for (const auto& [key, model] : earlier["nodes"].as_dict()) {
    if (!has_contract(model) || to_string(model["resource_type"]) != "model" || is_past_deprecation(model)) continue;
    const std::string id = to_string(key);
    if (const Node* kept = manifest.find(id); kept != nullptr && kept->enabled()) continue;
    const bool disabled = std::ranges::count(manifest.disabled, id, &Node::unique_id) > 0;
    report(model, {fmt::format("Contracted model '{}' was {}.", id, disabled ? "disabled" : "deleted or renamed")},
           events);
  }
}

}  // namespace flowstone
