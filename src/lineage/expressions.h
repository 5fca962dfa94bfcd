#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lineage/tracer.h"

namespace flowstone::lineage {

/// Traces the expressions of one select, over the sides that its scope has at the time.
class Expressions {
 public:
  Expressions(Tracer& tracer, const sql::Query& query, Tracer::Scope& scope);

  sql::ValueId value_of(const sql::Expression& expression);
  Trace trace_of(const sql::Expression& expression) { return tracer_.at(value_of(expression)); }
  /// The same, where a name that is no column is an option's, as in the call of a table function.
  Trace trace_leniently(const sql::Expressions& arguments);
  /// Adds the columns that an entry of a select list gives.
  void select(const sql::Expression& entry, sql::Result& result);
  /// The value of the alias that a bare name means, if it means one.
  std::optional<sql::ValueId> alias_value(const std::string& name);

 private:
  void note_aliases(const sql::Expression& expression, bool at_top);
  sql::ValueId column(const sql::Expression& column);
  std::optional<sql::ValueId> find_column(const sql::Expression& column);
  sql::ValueId field_of(sql::ValueId whole, const std::string& name);
  sql::ValueId call(const sql::Expression& call);
  Trace lambda(const sql::Expressions& parameters, const sql::Expression& body);
  std::optional<Trace> special_call(const sql::Expression& call, const std::string& name);
  Trace lookup(const sql::Expression& call);
  Trace subquery(const Rows& rows, bool gives_values) const;
  sql::Result expand(const sql::Expression& star);
  void spread(sql::ValueId value, sql::Result& result);

  Tracer& tracer_;
  const sql::Query& query_;
  Tracer::Scope& scope_;
  std::map<std::string, const sql::Expression*> aliases_;
  std::map<const sql::Expression*, sql::ValueId> alias_values_;
  std::set<const sql::Expression*> open_;  ///< The expressions with an alias that are being traced.
  Strings parameters_;                     ///< Of the lambdas around the expression at hand.
  std::optional<sql::ValueId> each_;       ///< The column for which `columns(...)` stands meanwhile.
  bool is_lenient_ = false;
  int depth_ = 0;
};

}  // namespace flowstone::lineage
