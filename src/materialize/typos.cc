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

void check_incremental(Runtime& runtime, const Node& node) {
  // Most models set neither, and typing all their configs would slow a parse.
  if (!node.config["incremental_strategy"].truthy() && jinja::to_string(node.config["on_schema_change"]) == "fail")
    return;
  const ModelConfig config(node);
  config.on_schema_change.check();
  if (runtime.engine.dialect().strategy(config) != Strategy::kCustom) return;
  const std::string macro = config.strategy_macro(Strategy::kCustom);
  if (runtime.macros.find(macro, node.package_name) != nullptr) return;
  const Strings built_in =
      text_list(Context(runtime, nullptr, node.package_name).call_macro("_adapter_valid_incremental_strategies", {}),
                "strategies");
  throw compilation_error("`incremental_strategy` is '{}', which is not built in, and there is no macro {}.",
                          config.strategy_name, macro)
      .hint(suggest(config.strategy_name, built_in));
}

void check_snapshot(const Runtime& runtime, const Node& node) {
  expect_one_of(node, "hard_deletes", {"ignore", "invalidate", "new_record"});
  const std::string strategy = ModelConfig(node).snapshot.strategy;
  const bool is_own = contains(strategy, ".") ||
                      runtime.macros.find(fmt::format("snapshot_{}_strategy", strategy), node.package_name) != nullptr;
  if (!is_own) expect_one_of(node, "strategy", {"timestamp", "check"});
}

void check_node(Runtime& runtime, const Node& node, const Strings& materializations) {
  if (find_custom(runtime, node) != nullptr) return;
  if (node.type == ResourceType::kSnapshot) return check_snapshot(runtime, node);
  expect_one_of(node, "materialized", materializations);
  if (node.is_incremental()) check_incremental(runtime, node);
}

}  // namespace

void warn_of_typos(Runtime& runtime) {
  const Strings materializations = builtin_materializations(runtime.engine);
  for (const Node& node : runtime.manifest.nodes) {
    if ((node.type != ResourceType::kModel && node.type != ResourceType::kSnapshot) || !node.enabled()) continue;
    try {
      check_node(runtime, node, materializations);
    } catch (const Error& error) {
      const std::string cause = fmt::format("{} {}", error.cause, error.next_step);
      runtime.events.warn({"InvalidConfigValue", Level::kWarn,
                           fmt::format("The {} cannot be built. {}", node.describe(), trim(cause))});
    }
  }
}

}  // namespace flowstone
