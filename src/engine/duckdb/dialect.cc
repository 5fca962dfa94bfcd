#include "engine/duckdb/dialect.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "engine/duckdb/external.h"
#include "engine/duckdb/foreign_keys.h"
#include "engine/duckdb/ledger_store.h"
#include "engine/duckdb/parser.h"
#include "engine/duckdb/strategies.h"
#include "engine/inspector.h"
#include "jinja/modules.h"
#include "jinja/modules/calendar.h"
#include "jinja/ops.h"
#include "manifest/model_config.h"
#include "sql/tokens.h"

namespace flowstone::duckdb {
namespace {

struct FamilyNames {
  TypeFamily family;
  std::string_view names;
};

constexpr std::array<FamilyNames, 7> kFamilies = {{
    {TypeFamily::kNull, "|\"null\"|"},
    {TypeFamily::kInteger,
     "|tinyint|smallint|integer|bigint|hugeint|utinyint|usmallint|uinteger|ubigint|uhugeint|int|int1|int2|int4|int8|"
     "int16|int32|int64|int128|short|long|signed|"},
    {TypeFamily::kFloat, "|float|float4|float8|real|double|double precision|"},
    {TypeFamily::kDecimal, "|decimal|numeric|"},
    {TypeFamily::kDate, "|date|"},
    {TypeFamily::kTimestamp,
     "|timestamp|datetime|timestamp without time zone|timestamp with time zone|timestamptz|timestamp_s|timestamp_ms|"
     "timestamp_ns|"},
    {TypeFamily::kText, "|varchar|text|string|char|bpchar|character|character varying|"},
}};

/// The conditions that pick a relation's rows from the catalog functions. A part left out matches any.
std::string located(std::string_view database, std::string_view schema) {
  std::string sql = "true";
  if (!database.empty()) sql += fmt::format(" and lower(database_name) = lower({})", literal(database));
  if (!schema.empty()) sql += fmt::format(" and lower(schema_name) = lower({})", literal(schema));
  return sql;
}

std::string relations_in(std::string_view database, std::string_view schema) {
  return fmt::format(
      "select table_name as name, 'table' as type from system.main.duckdb_tables() where {0} "
      "union all select view_name, 'view' from system.main.duckdb_views() where {0}",
      located(database, schema));
}

class DuckDialect final : public Dialect, public Inspector {
 public:
  const Traits& traits() const override { return traits_; }
  const Inspector& inspector() const override { return *this; }
  std::string literal(std::string_view text) const override { return duckdb::literal(text); }

  std::string parse_cell(std::string_view cell, std::string_view type) const override {
    return fmt::format("cast({} as {})", cell, type);
  }

  std::string_view translate_type(std::string_view label) const override {
    return equal_ignoring_case(label, "string") ? "TEXT" : label;
  }

  std::string to_text(std::string_view expression) const override {
    return fmt::format("cast({} as varchar)", expression);
  }

  TypeFamily family(std::string_view type) const override {
    if (type.ends_with(']')) return TypeFamily::kOther;
    const std::string name = "|" + lower(trim(type.substr(0, type.find('(')))) + "|";
    const auto* found = std::ranges::find_if(kFamilies, [&](const FamilyNames& f) { return contains(f.names, name); });
    return found == kFamilies.end() ? TypeFamily::kOther : found->family;
  }

  std::string_view type_name(SeedType type) const override {
    constexpr auto kNames =
        std::to_array<std::string_view>({"integer", "bigint", "hugeint", "double", "double", "boolean", "date", "date",
                                         "timestamp", "timestamp", "timestamp_ns", "varchar"});
    return kNames.at(static_cast<std::size_t>(type));
  }

  std::string external_source(const Node& source) const override { return external_location(source); }

  Strings list_schemas(Executor& db, std::string_view database) const override {
    Strings names;
    for (const auto& row :
         db.lookup("select schema_name from system.main.duckdb_schemas() where " + located(database, ""))) {
      names.emplace_back(row[0].as_string());
    }
    return names;
  }

  std::vector<Relation> list_relations(Executor& db, std::string_view database,
                                       std::string_view schema) const override {
    std::vector<Relation> relations;
    for (const auto& row : db.lookup(relations_in(database, schema))) {
      relations.push_back({.identifier = std::string(row[0].as_string()), .type = std::string(row[1].as_string())});
    }
    return relations;
  }

  bool exists(Executor& db, const Relation& relation) const override {
    if (!relation.external.empty()) return true;
    const std::string candidates = relations_in(relation.include.database ? relation.database : "",
                                                relation.include.schema ? relation.schema : "");
    return !db.lookup(fmt::format("select 1 from ({}) where lower(name) = lower({})", candidates,
                                  literal(relation.identifier)))
                .empty();
  }

  Columns describe(Executor& db, std::string_view source) const override {
    Columns columns;
    for (const auto& row : db.lookup(fmt::format("describe select * from {}", source))) {
      columns.push_back({std::string(row[0].as_string()), std::string(row[1].as_string())});
    }
    return columns;
  }

  PinnedColumns pinned_columns(Executor& db, std::string_view table) const override {
    return find_pinned_columns(db, table);
  }

  Relation text_table(Executor& db, const Relation* /*owner*/, const Strings& names) const override {
    Relation table{.identifier = "_flowstone_seed", .type = "table"};
    db.run(fmt::format("create or replace temporary table {} ({} varchar)", table.render(), join(names, " varchar, ")));
    return table;
  }

  std::string no_rows(const Columns& columns) const override {
    Strings cells;
    for (const Column& column : columns) cells.push_back(concat({"null::", column.type, " as ", quote(column.name)}));
    return concat({"select ", join(cells, ", "), " limit 0"});
  }

  std::string text_rows(const Strings& names, std::string_view rows) const override {
    return fmt::format("(values {}) as cells({})", rows, join(names, ", "));
  }

  std::string drop_sql(const Relation& relation) const override {
    return fmt::format("drop {} if exists {}", relation.type, relation.render());
  }

  std::string rename_sql(const Relation& from, const Relation& to) const override {
    Relation name = to;
    name.include = {.database = false, .schema = false};
    return fmt::format("alter {} {} rename to {}", from.type, from.render(), name.render());
  }

  void alter_columns(Executor& db, const Relation& table, const ColumnChanges& changes) const override {
    const std::string rows = fmt::format("{} and lower(table_name) = lower({})", located(table.database, table.schema),
                                         literal(table.identifier));
    const bool only_adds = changes.retype.empty() && changes.drop.empty();
    const auto indexes =
        only_adds || table.schema.empty()
            ? std::vector<jinja::Values>{}
            : db.lookup("select index_name, is_unique, sql from system.main.duckdb_indexes() where " + rows);
    if (indexes.empty()) return alter_in_place(db, table, changes);

    // Any index forbids these changes. One that was dropped still guards its own columns, and their positions, until
    // the commit. Only then must the table be copied.
    Columns guarded = changes.retype;
    bool moves = false;
    for (const Column& column : describe(db, table.render())) {
      moves = moves || find_column(changes.drop, column.name) != nullptr;
      if (moves) guarded.push_back(column);
    }
    if (std::ranges::any_of(indexes, [&](const jinja::Values& index) { return mentions(index, guarded); })) {
      const Relation draft = table.suffixed(kDraftSuffix).as("table");
      const jinja::Value stored = db.lookup("select sql from system.main.duckdb_tables() where " + rows).at(0).at(0);
      db.run(fmt::format("create table {} {}", draft.render(), after_name(stored.as_string())));
      db.run(fmt::format("insert into {} select * from {}", draft.render(), table.render()));
      alter_in_place(db, draft, changes);
      db.run(drop_sql(table.as("table")));
      db.run(rename_sql(draft, table));
    } else {
      for (const auto& index : indexes) {
        db.run(fmt::format("drop index {}{}.{}", table.database.empty() ? "" : duckdb::quote(table.database) + ".",
                           duckdb::quote(table.schema), duckdb::quote(index[0].as_string())));
      }
      alter_in_place(db, table, changes);
    }
    for (const auto& index : indexes) recreate_index(db, table, index, changes.drop);
  }

  std::optional<std::string> changed_value(Executor& db, const Relation& table, const Column& column,
                                           std::string_view type) const override {
    const std::string name = quote(column.name);
    std::string differs =
        fmt::format("try_cast(try_cast({0} as {1}) as {2}) is distinct from {0}", name, type, column.type);
    // 0.1 as a DOUBLE is still 0.1, though a cast back to a DECIMAL of many digits shows its binary tail.
    if (family(type) == TypeFamily::kFloat && family(column.type) == TypeFamily::kDecimal) {
      differs += fmt::format(" and try_cast(try_cast({0} as {1})::varchar as {2}) is distinct from {0}", name, type,
                             column.type);
    }
    const auto rows = db.lookup(fmt::format("select {0}::varchar from {1} where {0} is not null and {2} limit 1", name,
                                            table.render(), differs));
    return rows.empty() ? std::nullopt : std::optional(jinja::to_string(rows[0][0]));
  }

  Strings wider_types(Executor& db, std::string_view a, std::string_view b) const override {
    const TypeFamily first = family(a);
    const TypeFamily second = family(b);
    const auto numeric = [](TypeFamily f) {
      return f == TypeFamily::kInteger || f == TypeFamily::kFloat || f == TypeFamily::kDecimal;
    };
    const auto temporal = [](TypeFamily f) { return f == TypeFamily::kDate || f == TypeFamily::kTimestamp; };
    const auto textual = [&](std::string_view type) {
      return family(type) == TypeFamily::kText || type.starts_with("ENUM(") || type == "JSON" || type == "UUID";
    };
    const auto nested = [](std::string_view type) {
      return type.ends_with(']') || type.starts_with("STRUCT(") || type.starts_with("MAP(");
    };
    if (!nested(a) && !nested(b) && textual(a) && textual(b)) return {"VARCHAR"};
    if (!(numeric(first) && numeric(second)) && !(temporal(first) && temporal(second)) && !(nested(a) && nested(b)))
      return {};
    // This fails for nested types that share no type but text. A union would not, and would turn 7 into '7'.
    const std::string common = describe(db, fmt::format("(select coalesce(null::{}, null::{}))", a, b)).at(0).type;
    return numeric(first) ? Strings{common, "DOUBLE"} : Strings{common};
  }

  /// A bare literal takes the column's type. As a date it loses its time of day, which is made up for.
  std::string within(std::string_view time, std::int64_t start, std::int64_t end) const override {
    const auto bound = [&](std::int64_t instant) {
      return literal(jinja::to_string(jinja::make_datetime(instant, "UTC")));
    };
    std::string from = fmt::format("{} >= {}", time, bound(start));
    std::string to = fmt::format("{} < {}", time, bound(end));
    if (start % jinja::calendar::kDay != 0)
      from += fmt::format(" and (typeof({0}) <> 'DATE' or {0} > {1})", time, bound(start));
    if (end % jinja::calendar::kDay != 0)
      to = fmt::format("({0} or typeof({1}) = 'DATE' and {1} = {2})", to, time, bound(end));
    return from + " and " + to;
  }

  const LedgerStore& ledger_store() const override { return duckdb::ledger_store(); }
  sql::Tree parse(Executor& db, std::string_view query) const override { return parse_query(db, query); }
  bool is_same_query(Executor& db, std::string_view a, std::string_view b) const override {
    try {
      const auto print = [&](std::string_view query) {
        const std::string question = fmt::format("select json_deserialize_sql(json_serialize_sql({}))", literal(query));
        return std::string(db.lookup(question).at(0).at(0).as_string());
      };
      // A stored view is printed already.
      const std::string second = print(b);
      return trim(a) == second || print(a) == second;
    } catch (const Error& error) {
      if (error.kind != ErrorKind::kDatabase) throw;
      return false;
    }
  }
  std::string print(Executor& db, std::string_view serialized) const override { return print_query(db, serialized); }

  Strategy strategy(const ModelConfig& config) const override {
    // DuckDB has neither of these, so only a project's macro can give such a name a meaning.
    const bool is_foreign = config.strategy == Strategy::kLegacy || config.strategy == Strategy::kInsertOverwrite;
    return is_foreign ? Strategy::kCustom : config.strategy;
  }

  Strings key(Strategy strategy, const ModelConfig& config) const override {
    if (strategy == Strategy::kAppend) return {};
    const bool by_using = strategy == Strategy::kMerge && !config.merge.on_using_columns->empty();
    return by_using ? *config.merge.on_using_columns : *config.unique_key;
  }

  std::string strategy_sql(std::string_view strategy, const Increment& increment) const override {
    if (strategy == "append") return append_sql(increment);
    if (strategy == "delete+insert") return delete_insert_sql(increment, *this);
    if (strategy == "merge") return merge_sql(increment, *this);
    throw compilation_error("The incremental strategy '{}' is not valid for DuckDB.", strategy);
  }

 private:
  void alter_in_place(Executor& db, const Relation& table, const ColumnChanges& changes) const {
    const std::string alter = "alter table " + table.render();
    for (const Column& column : changes.add)
      db.run(fmt::format("{} add column {} {}", alter, quote(column.name), column.type));
    for (const Column& column : changes.retype)
      db.run(fmt::format("{} alter column {} type {}", alter, quote(column.name), column.type));
    for (const Column& column : changes.drop) db.run(fmt::format("{} drop column {}", alter, quote(column.name)));
  }

  /// What follows the table's name in a stored `CREATE TABLE` or `CREATE INDEX`, whose name lacks the database.
  std::string_view after_name(std::string_view sql) const {
    for (const SqlToken& token : tokenize_sql(sql, traits_.syntax)) {
      if (token.is_symbol('(') || token.is_word("using")) return sql.substr(token.text.data() - sql.data());
    }
    return "";
  }

  bool mentions(const jinja::Values& index, const Columns& columns) const {
    return std::ranges::any_of(
        tokenize_sql(after_name(index[2].as_string()), traits_.syntax), [&](const SqlToken& token) {
          return token.kind != SqlToken::Kind::kString && find_column(columns, token.name()) != nullptr;
        });
  }

  /// An index on a dropped column goes with it.
  void recreate_index(Executor& db, const Relation& table, const jinja::Values& index, const Columns& dropped) const {
    if (mentions(index, dropped)) return;
    db.run(fmt::format("create {}index {} on {} {}", index[1].truthy() ? "unique " : "",
                       duckdb::quote(index[0].as_string()), table.render(), after_name(index[2].as_string())));
  }

  Traits traits_{.transactions = true};
};

}  // namespace

std::unique_ptr<Dialect> make_dialect() { return std::make_unique<DuckDialect>(); }

}  // namespace flowstone::duckdb
