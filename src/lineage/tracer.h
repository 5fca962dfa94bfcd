#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "manifest/column_lineage.h"
#include "sql/binder.h"

// Follows the columns of one query back to the tables that it reads. query.cc has its inputs and set operations, and
// select.cc one select and its expressions.
namespace flowstone::lineage {

/// What a table's name means.
struct Table {
  const Node* node = nullptr;
  std::string name;  ///< For a table that is no node.
  Strings columns;
  bool is_open = false;  ///< Whether it may have more columns.

  Origin origin(std::string_view column) const;
};

struct Rules {
  bool case_sensitive = false;
  bool aliases_hide_columns = false;
  std::function<Table(const Strings& path)> resolve;
};

/// A column's value, or that of all the columns that are not listed.
struct Carried : Trace {
  std::optional<Table>
      table;  ///< If set, it stands for that table's unlisted columns, each of which is its own origin.
  std::vector<std::pair<std::string, sql::ValueId>> fields;  ///< Of a struct or a tuple that the query has made.
};

struct Rows : sql::Result {
  Trace rows;
};

/// The trace of a column that is among these unlisted ones.
Trace unlisted(const std::vector<Carried>& rest, std::string_view name);

struct TracedQuery : TracedNode {
  std::vector<Carried> rest;  ///< If its columns are not all known: what stands for the others.
};

/// `names` are the query's columns as the database has them; none if it could not bind the query.
TracedQuery trace_query(const sql::Query& query, const Strings& names, const Rules& rules);

class Tracer final : public sql::Binder<Rows> {
 public:
  using Scope = sql::Scope<Rows>;

  explicit Tracer(const Rules& given) : rules(given) {}

  sql::ValueId keep(Carried value);
  sql::ValueId keep(Trace trace) { return keep(Carried{std::move(trace)}); }
  const Carried& at(sql::ValueId id) const { return values_[id]; }
  const Trace& trace_at(sql::ValueId id) const { return values_[id]; }
  std::vector<Carried> rest_of(const sql::Result& result) const;
  /// All the values of its columns together.
  Trace whole(const sql::Result& result) const;
  std::string fold(std::string_view name) const { return rules.case_sensitive ? std::string(name) : lower(name); }
  /// Gives new names to the first columns, also to those that are not listed.
  Rows named(Rows rows, const Strings& names) const;

  const Rules& rules;

 protected:
  Rows read(const sql::Input& input) override;
  Rows evaluate(const sql::Query& query, Scope& scope) override;
  Rows rows_of_cte(const sql::Definition& definition, Scope& scope) override;

 private:
  Rows combine(const sql::Query& query, const Scope& scope);
  void add_by_name(Rows& rows, const Rows& branch);
  void add_by_place(Rows& rows, const Rows& branch);

  std::deque<Carried> values_;
};

/// The rows of one select. The scope has its `with`, and no sides yet.
Rows trace_select(Tracer& tracer, const sql::Query& query, Tracer::Scope& scope);

inline Trace untraced(std::string why) { return {.untraced = std::move(why)}; }

}  // namespace flowstone::lineage
