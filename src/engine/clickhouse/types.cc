#include "engine/clickhouse/types.h"

#include <algorithm>
#include <array>

#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/server_codes.h"
#include "jinja/ops.h"

namespace flowstone::clickhouse {
namespace {

std::string_view unwrap(std::string_view type, std::string_view wrapper) {
  const bool wrapped = type.starts_with(wrapper) && type.substr(wrapper.size()).starts_with('(') && type.ends_with(')');
  return wrapped ? trim(type.substr(wrapper.size() + 1, type.size() - wrapper.size() - 2)) : type;
}

std::string_view type_word(std::string_view type) {
  const std::string_view base = base_type(type);
  return trim(base.substr(0, base.find('(')));
}

/// Whether the type can stand inside Nullable.
bool is_scalar(std::string_view type) {
  constexpr auto kOthers = std::to_array<std::string_view>(
      {"Array", "Map", "Tuple", "Nested", "AggregateFunction", "SimpleAggregateFunction", "Variant", "Dynamic", "Point",
       "Ring", "LineString", "MultiLineString", "Polygon", "MultiPolygon", "Geometry"});
  return std::ranges::find(kOthers, type_word(type)) == kOthers.end();
}

bool is_number(TypeFamily family) {
  return family == TypeFamily::kInteger || family == TypeFamily::kFloat || family == TypeFamily::kDecimal;
}
bool is_temporal(TypeFamily family) { return family == TypeFamily::kDate || family == TypeFamily::kTimestamp; }
bool is_textual(std::string_view type) {
  return type_family(type) == TypeFamily::kText || type_word(type).starts_with("Enum") || type_word(type) == "UUID";
}

/// The names of the elements of the type's tuples, at any depth. In a type, only a name has a word right after it.
Strings element_names(std::string_view type) {
  const std::vector<SqlToken> tokens = tokenize_sql(type, SqlSyntax::kBackslashes);
  Strings names;
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (tokens[i].kind != SqlToken::Kind::kSymbol && tokens[i + 1].kind == SqlToken::Kind::kWord)
      names.push_back(tokens[i].name());
  }
  return names;
}

/// The server's own choice of a type for both, or "" if it has none but a Variant.
std::string supertype(Executor& db, std::string_view a, std::string_view b) {
  try {
    const jinja::Value name =
        db.lookup(fmt::format("select toTypeName([defaultValueOfTypeName({}), defaultValueOfTypeName({})])", literal(a),
                              literal(b)))
            .at(0)
            .at(0);
    return contains(name.as_string(), "Variant(") ? "" : std::string(unwrap(name.as_string(), "Array"));
  } catch (const Error& error) {
    constexpr int kNoCommonType = 386;
    if (!has_code(error, kNoCommonType)) throw;
    return "";
  }
}

/// The SQL condition that a cast keeps this value. ClickHouse's casts silently wrap, truncate and saturate, and a round
/// trip alone proves too little: -1 comes back from UInt8 as -1.
std::string survives(const std::string& value, std::string_view from, std::string_view to) {
  const auto cast = [](const std::string& sql, std::string_view type) {
    return fmt::format("cast({}, {})", sql, literal(nullable_type(type)));
  };
  const std::string converted = cast(value, to);
  std::string same_text = fmt::format("toString({}) = toString({})", converted, value);
  std::string comes_back = fmt::format("toString({}) = toString({})", cast(converted, from), value);
  if (!is_scalar(from) || !is_scalar(to)) {
    const bool only_floats_differ = replace_all(from, "Float32", "Float64") == replace_all(to, "Float32", "Float64");
    return only_floats_differ ? comes_back : same_text;
  }
  // A cast between enums keeps a number that the new type has no name for, so it comes back. Only its text fails.
  if (type_word(from).starts_with("Enum") && type_word(to).starts_with("Enum")) return same_text;
  if (is_number(type_family(from)) && is_number(type_family(to)))
    comes_back += fmt::format(" and ({} < 0) = ({} < 0)", converted, value);
  // 0.1 prints alike as a Float32 and a Float64, and is not the same number.
  const bool exact_only = (type_family(from) == TypeFamily::kFloat && type_family(to) == TypeFamily::kFloat) ||
                          (is_temporal(type_family(from)) && is_temporal(type_family(to)));
  return exact_only ? comes_back : fmt::format("ifNull({}, 0) or ({})", same_text, comes_back);
}

}  // namespace

std::string_view base_type(std::string_view type) { return unwrap(unwrap(trim(type), "LowCardinality"), "Nullable"); }

bool is_nullable(std::string_view type) { return unwrap(trim(type), "LowCardinality").starts_with("Nullable("); }

std::string nullable_type(std::string_view type) {
  if (!is_scalar(type)) return std::string(type);
  return fmt::format(
      fmt::runtime(type.starts_with("LowCardinality(") ? "LowCardinality(Nullable({}))" : "Nullable({})"),
      base_type(type));
}

TypeFamily type_family(std::string_view type) {
  const std::string word = lower(type_word(type));
  const auto is_one_of = [&](std::string_view names) { return contains(names, "|" + word + "|"); };
  if (word == "nothing") return TypeFamily::kNull;
  if (((word.starts_with("int") || word.starts_with("uint")) && !word.starts_with("interval")) ||
      is_one_of("|tinyint|smallint|bigint|"))
    return TypeFamily::kInteger;
  if (word.starts_with("float") || is_one_of("|double|real|bfloat16|")) return TypeFamily::kFloat;
  if (word.starts_with("decimal") || word == "numeric") return TypeFamily::kDecimal;
  if (is_one_of("|date|date32|")) return TypeFamily::kDate;
  if (word.starts_with("datetime") || word == "timestamp") return TypeFamily::kTimestamp;
  return is_one_of("|string|fixedstring|text|varchar|char|") ? TypeFamily::kText : TypeFamily::kOther;
}

std::optional<std::string> find_changed_value(Executor& db, const Relation& table, const Column& column,
                                              std::string_view type) {
  const std::string name = quote(column.name);
  Strings conditions;
  if (is_nullable(column.type) && !is_nullable(type)) conditions.push_back(name + " is null");
  if (base_type(column.type) != base_type(type)) {
    conditions.push_back(fmt::format("({} is not null and not ifNull({}, 0))", name,
                                     survives(name, base_type(column.type), base_type(type))));
  }
  if (conditions.empty()) return std::nullopt;
  try {
    const auto rows = db.lookup(
        fmt::format("select toString({}) from {} where {} limit 1", name, table.render(), join(conditions, " or ")));
    if (rows.empty()) return std::nullopt;
    return rows[0][0].is_none() ? "NULL" : jinja::to_string(rows[0][0]);
  } catch (const Error& error) {
    // Some casts fail where others give NULL. Taking any refusal for a change errs on the side that loses nothing.
    if (!is_refusal(error)) throw;
    return "";
  }
}

Strings common_types(Executor& db, std::string_view a, std::string_view b) {
  const TypeFamily first = type_family(a);
  const TypeFamily second = type_family(b);
  Strings types;
  const bool same = base_type(a) == base_type(b);
  if (!same && is_number(first) && is_number(second)) {
    const bool whole = first == TypeFamily::kInteger && second == TypeFamily::kInteger;
    types = {supertype(db, base_type(a), base_type(b)), whole ? "Int128" : "Float64",
             whole ? "Int256" : "Decimal(76, 20)"};
  } else if (!same && is_temporal(first) && is_temporal(second)) {
    types = {supertype(db, base_type(a), base_type(b)), "DateTime64(6)"};
  } else if (!same && is_textual(a) && is_textual(b)) {
    types = {"String"};
  } else if (!same && !is_scalar(a) && !is_scalar(b)) {
    // For tuples whose names differ, the server's choice has no names, and pairs the elements by position.
    if (element_names(a) == element_names(b)) types = {supertype(db, a, b)};
  } else if (same || (is_nullable(b) && !is_nullable(a))) {
    types = {std::string(base_type(a))};
  }
  std::erase(types, "");
  for (std::string& type : types) {
    if (a.starts_with("LowCardinality(") && (type == "String" || type == base_type(a)))
      type = fmt::format("LowCardinality({})", type);
    if (is_nullable(a) || is_nullable(b)) type = nullable_type(type);
  }
  return types;
}

}  // namespace flowstone::clickhouse
