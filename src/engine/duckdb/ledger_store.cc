#include "engine/duckdb/ledger_store.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/duckdb/dialect.h"

namespace flowstone::duckdb {
namespace {

/// A table has no id that outlasts the process. So one column gets `DEFAULT NULL`, which changes nothing, and which a
/// table that something else builds in its place does not have.
void mark(Executor& db, const Relation& table) {
  constexpr std::size_t kDefault = 4;
  const std::vector<jinja::Values> columns = db.lookup("describe " + table.render());
  const auto marked = [](const jinja::Values& c) {
    return c[kDefault].is_string() && c[kDefault].as_string() == "NULL";
  };
  const auto plain = std::ranges::find_if(columns, [](const jinja::Values& c) { return c[kDefault].is_none(); });
  if (plain == columns.end() || std::ranges::any_of(columns, marked)) return;
  db.run(
      fmt::format("alter table {} alter column {} set default null", table.render(), quote((*plain)[0].as_string())));
}

/// An attached catalog of another kind may refuse the schema or the mark, and so gets no ledger.
bool is_native(Executor& db, const Relation& relation) {
  return !db.lookup(fmt::format("select 1 from system.main.duckdb_databases() where type = 'duckdb' and "
                                "lower(database_name) = lower({})",
                                literal(relation.database)))
              .empty();
}

class DuckLedgerStore final : public LedgerStore {
 public:
  /// Each database has its own ledger, since a transaction writes to only one database. The ledger has its own schema,
  /// which keeps it out of listings of the models.
  Relation ledger_of(const Relation& table) const override {
    return {.database = table.database, .schema = "_flowstone", .identifier = std::string(kLedgerName)};
  }

  void create(Executor& db, const Relation& ledger) const override {
    if (!is_native(db, ledger)) return;
    db.run(
        fmt::format("create schema if not exists {};\ncreate table if not exists {} (table_schema varchar, table_name "
                    "varchar, format integer, state varchar)",
                    ledger.sibling("").render(), ledger.render()));
  }

  std::vector<jinja::Values> read(Executor& db, const Relation& ledger) const override {
    return db.lookup(
        fmt::format("select table_schema, table_name, format, state from {} where (table_schema, table_name) in "
                    "(select (lower(schema_name), lower(table_name)) from system.main.duckdb_tables() where "
                    "lower(database_name) = lower({}) and contains(sql, ' DEFAULT(NULL)'))",
                    ledger.render(), literal(ledger.database)));
  }

  void write(Executor& db, const Relation& table, const Relation& built, int format,
             std::string_view state) const override {
    if (!is_native(db, table)) return;
    mark(db, built);
    db.run(fmt::format(
        "delete from {0} where table_schema = lower({1}) and table_name = lower({2});\n"
        "insert into {0} values (lower({1}), lower({2}), {3}, {4})",
        ledger_of(table).render(), literal(table.schema), literal(table.identifier), format, literal(state)));
  }
};

}  // namespace

const LedgerStore& ledger_store() {
  static const DuckLedgerStore store;
  return store;
}

}  // namespace flowstone::duckdb
