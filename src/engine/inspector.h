#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/dialect.h"

namespace flowstone {

namespace sql {
struct Tree;
}

/// What a table itself does to its rows after they are written.
struct Merging {
  bool adds_up = false;  ///< Whether it adds up the rows of a group.
  jinja::Value key;      ///< If it keeps one row for each value of a key, that key as configured. Otherwise None.
};

/// The questions that shared code asks of a database. None of them writes, so all work for a read-only user. An
/// inspector holds no connection, and all threads share it.
class Inspector {
 public:
  virtual ~Inspector() = default;

  virtual Strings list_schemas(Executor& db, std::string_view database) const = 0;
  /// The tables and views of a schema, each with its identifier and type.
  virtual std::vector<Relation> list_relations(Executor& db, std::string_view database,
                                               std::string_view schema) const = 0;
  /// Asks without failing, since a failed statement can end a transaction.
  virtual bool exists(Executor& db, const Relation& relation) const = 0;
  /// The columns of a relation's name, or of a query in parentheses.
  virtual Columns describe(Executor& db, std::string_view source) const = 0;

  /// One value of the column that would not be the same in the other type, as text; nothing if all would be.
  virtual std::optional<std::string> changed_value(Executor& db, const Relation& table, const Column& column,
                                                   std::string_view type) const = 0;
  /// The types to try, narrowest first, for a column that must hold values of both types.
  virtual Strings wider_types(Executor& db, std::string_view a, std::string_view b) const = 0;

  /// None, unless a foreign key refers to the table, which is given as SQL.
  virtual PinnedColumns pinned_columns(Executor& /*db*/, std::string_view /*table*/) const { return {}; }

  /// What the table of a model with these configs does to its rows. It sends no statement.
  virtual Merging merging(const jinja::Value& /*config*/) const { return {}; }

  /// The engine's own parse of a query, for which no table need exist. Throws for what it cannot parse.
  virtual sql::Tree parse(Executor& db, std::string_view query) const = 0;
  /// Whether two queries differ in nothing but their layout. False if either cannot be parsed.
  virtual bool is_same_query(Executor& db, std::string_view a, std::string_view b) const = 0;
  /// The SQL of a tree that sql::serialize() gave.
  virtual std::string print(Executor& db, std::string_view serialized) const = 0;
};

/// Whether a relation's name, or a query in parentheses, gives a row. It reads no more than one.
inline bool has_rows(Executor& db, std::string_view source) {
  return !db.lookup(std::string("select 1 from ").append(source).append(" limit 1")).empty();
}

inline std::int64_t count_rows(Executor& db, std::string_view source) {
  return db.lookup(std::string("select count(*) from ").append(source)).at(0).at(0).as_int();
}

}  // namespace flowstone
