#pragma once

#include "engine/comparer.h"

namespace flowstone::clickhouse {

std::unique_ptr<Comparer> make_comparer(const Dialect& dialect);

}  // namespace flowstone::clickhouse
