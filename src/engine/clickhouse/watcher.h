#pragma once

#include <memory>

#include "engine/engine.h"
#include "engine/watcher.h"

namespace flowstone::clickhouse {

std::unique_ptr<Watcher> make_watcher(Engine& engine);

}  // namespace flowstone::clickhouse
