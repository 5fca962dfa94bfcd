#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "engine/engine.h"

namespace flowstone::clickhouse {

/// A statement that starts with this is waited for if its run dies. Any other is killed.
inline constexpr std::string_view kLetFinish = "insert /* let finish */";

/// See Dialect::claim. `timeout` is in seconds.
std::unique_ptr<Claim> take_claim(Engine& engine, Events& events, const Relation& relation, const std::string& holder,
                                  double timeout);

}  // namespace flowstone::clickhouse
