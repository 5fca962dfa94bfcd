#pragma once

#include "engine/engine.h"

namespace flowstone::duckdb {

std::unique_ptr<Engine> make_engine(const Target& target, Events& events);

class Plugins;

/// Of an engine that make_engine() gave.
Plugins& plugins_of(Engine& engine);

}  // namespace flowstone::duckdb
