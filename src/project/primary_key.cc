#include "project/primary_key.h"

#include <algorithm>

#include "jinja/ops.h"
#include "project/records.h"

namespace flowstone {
namespace {

/// The columns of one model that tests declare unique or never null.
struct KeyEvidence {
  void add(const Node& test) {
    const Value& metadata = test.fields["test_metadata"];
    const std::string_view name = metadata["name"].as_string();
    const bool is_unique = name == "unique" || name == "unique_combination_of_columns";
    if (!is_unique && name != "not_null") return;
    Strings& into = !is_unique ? not_null : test.enabled() ? unique : once_unique;
    const Value& column = metadata["kwargs"]["column_name"];
    const Value& combination = metadata["kwargs"]["combination_of_columns"];
    if (column.is_string()) into.emplace_back(column.as_string());
    if (column.is_string() || !combination.is_list()) return;
    for (const Value& part : combination.as_list()) into.push_back(jinja::to_string(part));
  }

  Strings key() const {
    Strings both = not_null;
    std::erase_if(both, [this](const std::string& column) {
      return std::ranges::count(unique, column) == 0 && std::ranges::count(once_unique, column) == 0;
    });
    return sorted_set(!both.empty() ? both : !unique.empty() ? unique : once_unique);
  }

  Strings unique;
  Strings once_unique;  ///< The columns that disabled tests declare unique.
  Strings not_null;
};

}  // namespace

void infer_primary_key(const Node& model, std::span<const std::unique_ptr<Draft>> tests) {
  if (model.type != ResourceType::kModel || tests.empty() || !model.enabled() || model.fields["primary_key"].truthy())
    return;
  KeyEvidence evidence;
  for (const auto& test : tests) evidence.add(test->node);
  put(model.fields, "primary_key", Value::list_of(evidence.key()));
}

}  // namespace flowstone
