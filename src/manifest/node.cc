#include "manifest/node.h"

#include <fmt/core.h>

#include <array>

namespace flowstone {
namespace {

struct TypeNames {
  std::string_view name;
  std::string_view section;
};

/// In the order of ResourceType.
constexpr std::array<TypeNames, kResourceTypeCount> kTypeNames{{
    {"model", "nodes"},
    {"seed", "nodes"},
    {"snapshot", "nodes"},
    {"test", "nodes"},
    {"analysis", "nodes"},
    {"operation", "nodes"},
    {"sql_operation", "nodes"},
    {"source", "sources"},
    {"exposure", "exposures"},
    {"unit_test", "unit_tests"},
    {"metric", "metrics"},
    {"semantic_model", "semantic_models"},
    {"saved_query", "saved_queries"},
    {"function", "functions"},
}};

}  // namespace

std::string_view resource_type_name(ResourceType type) { return kTypeNames.at(static_cast<std::size_t>(type)).name; }

std::string_view manifest_section(ResourceType type) { return kTypeNames.at(static_cast<std::size_t>(type)).section; }

bool Node::enabled() const {
  const Value& flag = config["enabled"];
  return flag.is_absent() || flag.truthy();
}

std::string_view Node::materialized() const {
  const Value& value = config["materialized"];
  return value.is_string() ? value.as_string() : "";
}

bool Node::is_incremental() const {
  const std::string_view kind = materialized();
  return kind == "incremental" || kind == "distributed_incremental";
}

bool Node::is_microbatch() const {
  if (!is_incremental()) return false;
  const Value& strategy = config["incremental_strategy"];
  return strategy.is_string() && strategy.as_string() == "microbatch";
}

std::string Node::describe() const {
  return fmt::format("{} {} ({})", resource_type_name(type), name, original_file_path);
}

}  // namespace flowstone
