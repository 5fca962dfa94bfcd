#pragma once

#include "engine/engine.h"

namespace flowstone::clickhouse {

std::unique_ptr<Engine> make_engine(const Target& target, Events& events);

}  // namespace flowstone::clickhouse
