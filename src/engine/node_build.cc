#include "engine/node_build.h"

#include "jinja/ops.h"
#include "manifest/events.h"
#include "manifest/model_config.h"

namespace flowstone {

const ModelConfig& NodeBuild::config() const {
  if (!config_) config_ = std::make_shared<const ModelConfig>(node);
  return *config_;
}

std::string NodeBuild::macro_sql(std::string_view name, std::initializer_list<Value> arguments) {
  return jinja::to_string(call_macro(name, arguments));
}

void NodeBuild::warn(std::string message) const {
  events().warn({"AdapterEventWarning", Level::kWarn, std::move(message), &node});
}

void NodeBuild::inform(std::string message) const {
  events().emit({"AdapterEventInfo", Level::kInfo, std::move(message), &node});
}

}  // namespace flowstone
