#include "engine/clickhouse/cell_text.h"

#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/journal.h"
#include "engine/clickhouse/types.h"

namespace flowstone::clickhouse {
namespace {

/// A cast, and the condition under which it has changed the text's value. ClickHouse's casts wrap numbers, clamp times
/// and carry 30 February into March, and report none of it.
struct Cast {
  std::string value;
  std::string changed;
};

std::string cast_or_null(std::string_view text, std::string_view type) {
  return fmt::format("accurateCastOrNull({}, {})", text, literal(type));
}

/// Rounding to a float's or a decimal's digits is what the declaration asks for.
Cast number_cast(std::string_view text, std::string_view type) {
  const std::string value = cast_or_null(text, type);
  return {value, fmt::format("abs(toFloat64({0}) - toFloat64OrNull({1})) >= 1 + abs(toFloat64OrNull({1})) / 1e6", value,
                             text)};
}

Cast date_cast(std::string_view text, std::string_view type) {
  const std::string value = cast_or_null(text, type);
  return {value, fmt::format(R"(toString({0}) != {1} and arrayMap(n -> toUInt16(n), extractGroups(ifNull({1}, ''), )"
                             R"('^(\\d{{4}})\\D?(\\d\\d?)\\D?(\\d\\d?)')) != )"
                             "[toYear({2}), toMonth({2}), toDayOfMonth({2})]",
                             value, text, fmt::format("assumeNotNull({})", value))};
}

/// Only recent servers cast text that has a `T` or an offset, so it is parsed into a wide type first.
Cast time_cast(std::string_view text, std::string_view type) {
  const std::size_t quote = type.find('\'');
  const std::string zone =
      quote == std::string_view::npos ? "" : fmt::format(", {}", type.substr(quote, type.rfind('\'') - quote + 1));
  const bool fine = type.starts_with("DateTime64(") && type.at(std::string_view("DateTime64(").size()) > '6';
  const std::string wide = fmt::format("parseDateTime64BestEffortOrNull({}, {}{})", text, fine ? 9 : 6, zone);
  const std::string value = fmt::format("cast({}, {})", wide, literal(nullable_type(type)));
  return {value, fmt::format("abs(toFloat64({0}) - toFloat64({1})) >= 1 or (substring({2}, 5, 1) = '-' and "
                             "toUInt16OrZero(substring({2}, 1, 4)) != toYear({1}) and "
                             "toUInt16OrZero(substring({2}, 1, 4)) != toYear({1}, 'UTC'))",
                             value, wide, text)};
}

std::string with_wide_integers(std::string_view type) {
  Splice wide(type);
  for (const SqlToken& token : tokenize_sql(type, SqlSyntax::kBackslashes)) {
    const bool is_integer = token.text.starts_with("Int") || token.text.starts_with("UInt");
    if (!is_integer || token.text.find_first_not_of("UInt0123456789") != std::string_view::npos) continue;
    wide.replace(token.text, "Int256");
  }
  return wide.text();
}

/// Text can be cast to an array of anything, though not to a Map. A blank cell is an empty array, and so the default.
std::string composite_value(std::string_view text, std::string_view type) {
  const auto as_array = [&](std::string_view element) {
    return fmt::format("cast(concat('[', ifNull({}, ''), ']'), {})", text, literal(fmt::format("Array({})", element)));
  };
  const std::string wide = contains(type, "AggregateFunction") ? std::string(type) : with_wide_integers(type);
  return fmt::format("{0}[1 + throwIf(length({0}) > 1 or toString({0}) != toString({1}))]", as_array(type),
                     as_array(wide));
}

}  // namespace

Relation make_text_table(Executor& db, const Relation* owner, const Strings& names) {
  const std::string columns = fmt::format("({} Nullable(String))", join(names, " Nullable(String), "));
  if (owner != nullptr) {
    Relation table = batch_table(*owner);
    db.run(fmt::format("create table {} {} engine = MergeTree order by tuple()", table.render(), columns));
    return table;
  }
  Relation table{.identifier = "_flowstone_seed", .type = "table", .quote_character = '`'};
  db.run(fmt::format("create temporary table {} {} engine = Memory", table.render(), columns));
  return table;
}

std::string cell_value(std::string_view cell, std::string_view type) {
  const std::string_view base = base_type(type);
  if (base == "String") return std::string(cell);
  const TypeFamily family = type_family(type);
  // `\N` is how ClickHouse writes NULL in a CSV file.
  const std::string text = family == TypeFamily::kText ? std::string(cell) : fmt::format(R"(nullIf({}, '\\N'))", cell);
  if (!is_nullable(nullable_type(base))) return composite_value(text, base);

  Cast cast{fmt::format("cast({}, {})", text, literal(nullable_type(base))), "0"};
  if (family == TypeFamily::kInteger || family == TypeFamily::kFloat || family == TypeFamily::kDecimal)
    cast = number_cast(text, base);
  if (family == TypeFamily::kDate) cast = date_cast(text, base);
  if (family == TypeFamily::kTimestamp) cast = time_cast(text, base);
  return fmt::format("if(throwIf({0} is not null and ({1} is null or ifNull({2}, 0))), null, {1})", text, cast.value,
                     cast.changed);
}

}  // namespace flowstone::clickhouse
