#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "engine/engine.h"

namespace flowstone::clickhouse {

/// See Dialect::claim. `timeout` is in seconds.
std::unique_ptr<Claim> take_claim(Engine& engine, Events& events, const Relation& relation, const std::string& holder,
                                  double timeout);

}  // namespace flowstone::clickhouse
