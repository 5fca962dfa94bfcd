#pragma once

#include "engine/comparer.h"

namespace flowstone::duckdb {

std::unique_ptr<Comparer> make_comparer(const Dialect& dialect);

}  // namespace flowstone::duckdb
