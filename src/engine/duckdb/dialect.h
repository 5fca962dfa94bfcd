#pragma once

#include <memory>

#include "engine/dialect.h"

namespace flowstone::duckdb {

inline std::string quote(std::string_view name) { return quote_name(name, '"'); }
inline std::string literal(std::string_view text) { return quote_name(text, '\''); }

std::unique_ptr<Dialect> make_dialect();

}  // namespace flowstone::duckdb
