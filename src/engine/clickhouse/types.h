#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/dialect.h"

// ClickHouse's type names, and which values survive a change of type.
namespace flowstone::clickhouse {

/// The type without any `LowCardinality` and `Nullable` around it.
std::string_view base_type(std::string_view type);
bool is_nullable(std::string_view type);
/// The Nullable form of the type, or the type itself if it cannot be made Nullable.
std::string nullable_type(std::string_view type);
TypeFamily type_family(std::string_view type);

// See Dialect::changed_value and Dialect::wider_types.
std::optional<std::string> find_changed_value(Executor& db, const Relation& table, const Column& column,
                                              std::string_view type);
Strings common_types(Executor& db, std::string_view a, std::string_view b);

}  // namespace flowstone::clickhouse
