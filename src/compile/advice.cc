#include "compile/advice.h"

#include <algorithm>

#include "manifest/model_config.h"

namespace flowstone {

Strings silenced_rules(const Node& node) { return *ModelConfig(node).silenced_rules; }

bool is_silenced(const Node& node, std::string_view rule) { return std::ranges::count(silenced_rules(node), rule) > 0; }

void advise(Events& events, const Node& node, std::string_view event, std::string_view message) {
  events.emit({event, Level::kWarn, fmt::format("[WARNING]: {}", message), &node});
}

}  // namespace flowstone
