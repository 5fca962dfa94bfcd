#include "engine/clickhouse/comparer.h"

#include <algorithm>

#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/store.h"
#include "engine/clickhouse/types.h"

namespace flowstone::clickhouse {
namespace {

/// Whether an aggregate function picks or samples by the order in which it gets its rows.
bool follows_order(std::string_view function) {
  const auto starts = [&](std::string_view prefix) { return function.starts_with(prefix); };
  const auto holds = [&](std::string_view part) { return contains(function, part); };
  if (starts("quantile") || starts("median"))
    return std::ranges::none_of(Strings{"Exact", "Timing", "BFloat16", "DD", "Deterministic"}, holds);
  return std::ranges::any_of(Strings{"any", "first_value", "last_value", "topK", "approx_top", "histogram", "deltaSum",
                                     "groupArraySample", "groupArrayLast", "groupArrayMoving", "groupConcat"},
                             starts);
}

class HouseComparer final : public Comparer {
 public:
  explicit HouseComparer(const Dialect& dialect) : dialect_(dialect) {}

  std::string hash(const Columns& values) const override {
    Strings parts;
    for (const Column& value : values) {
      // Text has one form for every NaN, and for a NULL at any depth.
      const bool as_text = type_family(value.type) == TypeFamily::kOther;
      const std::string cell = as_text ? fmt::format("toString({})", value.name) : value.name;
      parts.push_back(as_text || is_nullable(value.type)
                          ? fmt::format("isNull({}), ifNull(cityHash64({}), 0)", value.name, cell)
                          : cell);
    }
    return fmt::format("cast(cityHash64(0{}{}), 'UInt64')", parts.empty() ? "" : ", ", join(parts, ", "));
  }

  std::optional<std::string> content(const Column& column) const override {
    std::string sql = quote(column.name);
    const Aggregate aggregate = parse_aggregate(column.type);
    if (aggregate.function.empty()) return column.type.starts_with("Map(") ? fmt::format("mapSort({})", sql) : sql;
    if (follows_order(aggregate.function)) return std::nullopt;
    sql = aggregate.simple ? fmt::format("cast({}, {})", sql, literal(aggregate.argument))
                           : fmt::format("finalizeAggregation({})", sql);
    const bool gathers = aggregate.function.starts_with("groupArray") || aggregate.function.starts_with("groupUniq");
    return gathers ? fmt::format("arraySort({})", sql) : sql;
  }

  std::string single_precision(std::string_view type) const override {
    return with_type_word(type, "Float64", "Float32", SqlSyntax::kBackslashes);
  }

  std::string is_now(const Column& value) const override {
    return fmt::format("toDateTime({}) between initialQueryStartTime() and initialQueryStartTime() + 10", value.name);
  }

  void prepare(Executor& db, const jinja::Value& config, bool read_only) const override {
    const std::string clause = settings_clause(config["query_settings"]);
    if (!clause.empty()) db.run("set" + clause.substr(clause.find(' ')));
    // At this level temporary tables and settings are still allowed.
    if (read_only && !db.lookup("select getSetting('readonly')").at(0).at(0).truthy()) db.run("set readonly = 2");
  }

  void keep(Executor& db, std::string_view name, std::string_view query) const override {
    db.run(fmt::format("create or replace temporary table {} engine = MergeTree order by tuple() as\n{}", name, query));
  }

  std::unique_ptr<Store> open(Executor& db, const Relation& table) const override {
    return open_store(db, dialect_, table);
  }

 private:
  const Dialect& dialect_;
};

}  // namespace

std::unique_ptr<Comparer> make_comparer(const Dialect& dialect) { return std::make_unique<HouseComparer>(dialect); }

}  // namespace flowstone::clickhouse
