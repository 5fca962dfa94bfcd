#include "materialize/typos.h"

#include <algorithm>
#include <string>
#include <string_view>

#include "base/error.h"
#include "jinja/ops.h"
#include "materialize/build.h"

namespace flowstone {
namespace {

void expect_one_of(const Node& node, std::string_view key, const Strings& names) {
  const std::string given = jinja::to_string(node.config[key]);
  if (!node.config[key].truthy() || std::ranges::count(names, given) > 0) return;
  throw compilation_error("`{}` is '{}', but must be one of: {}.", key, given, join(names, ", "))
      .hint(suggest(given, names));
}

void check_incremental(const Runtime& runtime, const Node& node) {
  ModelConfig(node).on_schema_change.check();
  const Dialect& dialect = runtime.engine.dialect();
  const std::string strategy = dialect.strategy(node.config);
  // With transactions each strategy is a macro, which a project may supply. Without, the dialect has refused it.
  const std::string macro = fmt::format("get_incremental_{}_sql", replace_all(strategy, "+", "_"));
  if (!dialect.traits().transactions || runtime.macros.find(macro, node.package_name) != nullptr) return;
  throw compilation_error("`incremental_strategy` is '{}', which is not built in, and there is no macro {}.", strategy,
                          macro)
      .hint(suggest(strategy, {"append", "delete+insert", "merge", "microbatch"}));
}

void check_snapshot(const Runtime& runtime, const Node& node) {
  expect_one_of(node, "hard_deletes", {"ignore", "invalidate", "new_record"});
  const std::string strategy = jinja::to_string(node.config["strategy"]);
  const bool is_own = contains(strategy, ".") ||
                      runtime.macros.find(fmt::format("snapshot_{}_strategy", strategy), node.package_name) != nullptr;
  if (!is_own) expect_one_of(node, "strategy", {"timestamp", "check"});
}

void check_node(const Runtime& runtime, const Node& node) {
  static const Strings materializations = {
      "view",       "table",    "incremental",    "ephemeral",         "materialized_view",
      "dictionary", "external", "table_function", "distributed_table", "distributed_incremental"};
  if (find_custom(runtime, node) != nullptr) return;
  if (node.type == ResourceType::kSnapshot) return check_snapshot(runtime, node);
  expect_one_of(node, "materialized", materializations);
  if (node.is_incremental()) check_incremental(runtime, node);
}

}  // namespace

void warn_of_typos(const Runtime& runtime) {
  for (const Node& node : runtime.manifest.nodes) {
    if ((node.type != ResourceType::kModel && node.type != ResourceType::kSnapshot) || !node.enabled()) continue;
    try {
      check_node(runtime, node);
    } catch (const Error& error) {
      const std::string cause = fmt::format("{} {}", error.cause, error.next_step);
      runtime.events.warn({"InvalidConfigValue", Level::kWarn,
                           fmt::format("The {} cannot be built. {}", node.describe(), trim(cause))});
    }
  }
}

}  // namespace flowstone
