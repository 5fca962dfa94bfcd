#pragma once

#include "engine/engine.h"

namespace flowstone::duckdb {

std::unique_ptr<Engine> make_engine(const Target& target, Events& events);

}  // namespace flowstone::duckdb
