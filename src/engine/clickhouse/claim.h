#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "engine/clickhouse/dialect.h"
#include "engine/engine.h"

namespace flowstone::clickhouse {

/// See Engine::claim.
std::unique_ptr<Claim> take_claim(Engine& engine, Events& events, const Relation& relation, const std::string& holder,
                                  const DialectOptions& options);

}  // namespace flowstone::clickhouse
