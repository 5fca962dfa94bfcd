#include "engine/duckdb/comparer.h"

#include <fmt/core.h>

#include "engine/duckdb/strategies.h"

namespace flowstone::duckdb {
namespace {

class DuckStore final : public Store {
 public:
  explicit DuckStore(std::string table) : table_(std::move(table)) {}

  std::string rows() const override { return table_; }

  std::string imitate(Executor& /*db*/, std::string_view /*name*/, const Strings& queries,
                      const Favourites& /*favourites*/) const override {
    return fmt::format("((\n{}\n))", join(queries, "\n) union all by name (\n"));
  }

  void rewrite(Executor& db, std::string_view identity, std::string_view doomed,
               const Strings& queries) const override {
    db.run(fmt::format("delete from {} where {} in ({})", table_, identity, doomed));
    for (const std::string& query : queries)
      db.run(fmt::format("insert into {} ({})\n{}", table_, column_list(columns), query));
  }

 private:
  std::string table_;
};

class DuckComparer final : public Comparer {
 public:
  explicit DuckComparer(const Dialect& dialect) : dialect_(dialect) {}

  std::string hash(const Columns& values) const override {
    Strings parts;
    for (const Column& value : values) parts.push_back(hashed(value));
    // The last argument is mixed in by a bare XOR, which a second round hides from a sum.
    return fmt::format("cast(hash(hash({})) >> 1 as bigint)", parts.empty() ? "0" : join(parts, ", "));
  }

  std::optional<std::string> content(const Column& column) const override {
    const std::string name = dialect_.quote(column.name);
    const bool is_map = column.type.starts_with("MAP(") && column.type.ends_with(')');
    return is_map ? fmt::format("list_sort(map_entries({}))", name) : name;
  }

  std::string single_precision(std::string_view type) const override {
    return with_type_word(type, "DOUBLE", "FLOAT", SqlSyntax::kStandard);
  }

  std::string is_now(const Column& value) const override {
    return fmt::format("{} = cast(now() as {})", value.name, value.type);
  }

  void prepare(Executor& /*db*/, const jinja::Value& /*config*/, bool /*read_only*/) const override {}

  void keep(Executor& db, std::string_view name, std::string_view query) const override {
    db.run(fmt::format("create or replace temporary table {} as\n{}", name, query));
  }

  std::unique_ptr<Store> open(Executor& db, const Relation& table) const override {
    auto store = std::make_unique<DuckStore>(table.render());
    store->columns = dialect_.describe(db, table.render());
    return store;
  }

 private:
  /// DuckDB gives one hash to 0 and -1 in 128 bits, to a day and a month, and to lists that differ in their nesting.
  std::string hashed(const Column& value) const {
    const TypeFamily family = dialect_.family(value.type);
    if (family == TypeFamily::kDecimal || value.type == "HUGEINT") return fmt::format("{0}, {0} < 0", value.name);
    const bool plain =
        family != TypeFamily::kOther || value.type == "BOOLEAN" || value.type == "UUID" || value.type == "BLOB";
    return plain ? value.name : dialect_.to_text(value.name);
  }

  const Dialect& dialect_;
};

}  // namespace

std::unique_ptr<Comparer> make_comparer(const Dialect& dialect) { return std::make_unique<DuckComparer>(dialect); }

}  // namespace flowstone::duckdb
