#include "engine/duckdb/slicer.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "engine/duckdb/dialect.h"
#include "engine/duckdb/row_hash.h"
#include "jinja/ops.h"
#include "sql/references.h"

namespace flowstone::duckdb {
namespace {

constexpr std::string_view kZoned = "TIMESTAMP WITH TIME ZONE";
constexpr std::int64_t kDay = 86'400'000'000;
constexpr std::uint64_t kMostBits = std::uint64_t{1} << 19U;

bool is_integer(std::string_view type) {
  return sql::has_word("TINYINT SMALLINT INTEGER BIGINT UTINYINT USMALLINT UINTEGER", type);
}

std::int64_t days_of(std::int64_t microseconds) { return (microseconds / kDay) - (microseconds % kDay < 0 ? 1 : 0); }

class DuckSlicer final : public Slicer {
 public:
  explicit DuckSlicer(RowGroups& row_groups) : row_groups_(row_groups) {}

  void check(Database& /*db*/, const Watched& table, const jinja::Value& /*config*/, bool /*is_own*/) override {
    if (table.kind == Watched::Kind::kFiles && !contains(lower(table.name), "parquet"))
      throw Doubt("only a Parquet file can be searched for changes in less time than it is read");
  }

  std::string ordinal(std::string_view value, std::string_view type) const override {
    if (is_integer(type)) return fmt::format("cast({} as bigint)", value);
    return type == "DATE" || type == "TIMESTAMP" || type == kZoned ? fmt::format("epoch_us({})", value) : "";
  }

  std::string between(std::string_view value, std::string_view type, std::int64_t low,
                      std::int64_t high) const override {
    const auto constant = [&](std::int64_t number, bool rounds_up) {
      if (is_integer(type)) return std::to_string(number);
      if (type == "DATE")
        return fmt::format("date '1970-01-01' + {}", days_of(number) + (rounds_up && number % kDay != 0 ? 1 : 0));
      return fmt::format("make_timestamp{}(cast({} as bigint))", type == kZoned ? "tz" : "", number);
    };
    // An open end still leaves out infinity, which has no ordinal.
    if (low == Chunk().low || high == Chunk().high)
      return fmt::format("{} between {} and {}", ordinal(value, type), low, high);
    return fmt::format("{} between {} and {}", value, constant(low, true), constant(high, false));
  }

  std::string shifted(std::string_view number, int bits) const override {
    return fmt::format("({} >> {})", number, bits);
  }

  /// Unlike `in`, a function of the key alone is pushed through groups and windows to the scan.
  std::string among(std::string_view number, const std::vector<std::int64_t>& numbers) const override {
    const auto span = static_cast<std::uint64_t>(numbers.back()) - static_cast<std::uint64_t>(numbers.front());
    const std::uint64_t size = std::bit_ceil(std::clamp<std::uint64_t>(span, 7, kMostBits - 1) + 1);
    std::vector<std::uint8_t> bytes(size / 8);
    for (const std::int64_t each : numbers) {
      const std::uint64_t bit = static_cast<std::uint64_t>(each) % size;
      bytes[bit / 8] |= 0x80U >> (bit % 8);
    }
    return fmt::format("get_bit(cast(unhex('{:02x}') as bit), cast({} & {} as integer)) = 1", fmt::join(bytes, ""),
                       number, size - 1);
  }

  std::string fingerprint(const Columns& columns) const override {
    Strings values;
    for (const Column& column : columns) {
      if (!can_hash(column.type)) throw Doubt(fmt::format("values of the type {} cannot be compared", column.type));
      values.push_back(quote(column.name));
    }
    return fmt::format("cast(sum({}({})) & 281474976710655 as bigint)", kRowHash,
                       values.empty() ? "0" : join(values, ", "));
  }

  std::string places(const Watched& table) const override {
    return table.kind == Watched::Kind::kTable ? std::string(kPlaces) : "";
  }

  /// DuckDB does not push a condition on a computed key through a window.
  std::string restricted(std::string query, const Watched& table, std::string_view condition) const override {
    if (table.kind != Watched::Kind::kTable) return query;
    const Strings own = path_of(table.relation);
    const std::vector<SqlToken> tokens = tokenize_sql(query, SqlSyntax::kStandard);
    for (std::size_t at = 1; at + 1 < tokens.size(); ++at) {
      if (!tokens[at].is_name() || lower(tokens[at].name()) != own.back()) continue;
      // A column that is named with its schema needs the table itself. A CTE with a list of columns would be taken for
      // it.
      if (tokens[at + 1].is_symbol('(') || (tokens[at - 1].is_symbol('.') && tokens[at + 1].is_symbol('.')))
        return query;
    }
    Splice result(query);
    for (const sql::Reference& reference : sql::references_in(tokens)) {
      Strings path;
      for (const std::string& part : reference.path) path.push_back(lower(part));
      if (!may_be_same(path, own)) continue;
      result.replace(reference.text, fmt::format("(select * from {} where {}){}{}", table.name, condition,
                                                 reference.alias.empty() ? "" : " as ", reference.alias));
    }
    return result.text();
  }

  std::vector<Chunk> chunks(Database& db, const Watched& table, const Proof& proof, const SliceKey& key,
                            const std::vector<Chunk>& /*known*/) override {
    if (table.kind == Watched::Kind::kFiles) return {all_files(db, table, proof, key)};
    // The functions of a key never fall as their argument rises, except for a moment where clocks are set back.
    const bool is_padded = key.column.type == kZoned && key.sql != quote(key.column.name);
    const auto bound = [&](std::string_view name, std::string_view sign) {
      const std::string value = fmt::format("(try_cast(stats.{} as {}){})", name, key.column.type,
                                            is_padded ? fmt::format(" {} interval 3 hour", sign) : "");
      return ordinal(replace_all(key.sql, quote(key.column.name), value), key.type);
    };
    return row_groups_.chunks(db, table, key.column.name, bound("min", "-"), bound("max", "+"));
  }

 private:
  Chunk all_files(Database& db, const Watched& files, const Proof& proof, const SliceKey& key) const {
    const jinja::Values row =
        db.lookup(fmt::format("select count(*), min({0}), max({0}) from {1}", ordinal(key.sql, key.type), files.name))
            .at(0);
    if (!row[1].is_int()) return {proof.layout, row[0].as_int()};
    return {proof.layout, row[0].as_int(), row[1].as_int(), row[2].as_int()};
  }

  RowGroups& row_groups_;
};

}  // namespace

std::unique_ptr<Slicer> make_slicer(RowGroups& row_groups) { return std::make_unique<DuckSlicer>(row_groups); }

}  // namespace flowstone::duckdb
