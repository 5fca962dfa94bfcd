#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "check/terms.h"
#include "sql/binder.h"

namespace flowstone::check {

/// The values of Rows::rest: the unlisted columns of an input, and those of the model's own table.
inline constexpr sql::ValueId kInputColumns = 0;
inline constexpr sql::ValueId kStoredColumns = 1;

/// What is known of the rows of one part of a query. The value of each listed column is its term.
struct Rows : sql::Result {
  std::set<std::string> tables;  ///< The tables that the rows come from, other than the model's.
  bool reads_stored = false;     ///< Whether they come from the model's own table.
  bool skips_newest = false;     ///< Whether a condition leaves out the newest rows of the model's table.
  bool is_batch = false;         ///< Whether it has only the rows of the increment.
  TermSet filters;
  /// One condition that its rows have passed, of all the filters as they were written. `filters` loses those that only
  /// pick the groups to read.
  std::optional<TermId> passed;
  TermSet standing;                     ///< The conditions that a full build has too.
  bool compared = false;                ///< Whether rows that the table already has were taken out.
  std::set<std::size_t> steps;          ///< The places, in Trace::steps, of the steps that the rows went through.
  std::optional<std::size_t> grouping;  ///< The place of the step that made each row stand for a group, if one did.
  TermSet links;                        ///< The values by which a subquery is tied to the query around it.

  bool is_stored() const { return reads_stored && tables.empty(); }
  /// Whether a star gives it columns of an input that the query does not name.
  bool is_open() const { return rest.contains(kInputColumns); }
  /// Takes in where the other's rows come from.
  void absorb(const Rows& other);
};

using Scope = sql::Scope<Rows>;

/// The term that a column's name means. A field of a struct counts as a column of the field's name.
TermId column_term(const sql::Expression& column, const Scope& scope, Terms& terms);
/// Adds the conditions between which there is an `and`.
void add_conjuncts(const sql::Expressions& conditions, std::vector<const sql::Expression*>& out);
/// A text that is the same for expressions that are.
std::string signature(const sql::Expression& expression, bool with_constants);

}  // namespace flowstone::check
