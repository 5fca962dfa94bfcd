#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "check/terms.h"
#include "engine/outline.h"

// What is known of the rows of each part of a query, and what its names mean.
namespace flowstone::check {

struct Rows {
  std::vector<std::pair<std::string, TermId>> columns;
  bool open = false;             ///< Whether a star gives it more columns of an input,
  bool open_stored = false;      ///< or of the model's own table.
  std::set<std::string> tables;  ///< Those that it comes from, other than the model's.
  bool reads_stored = false;
  bool skips_newest = false;  ///< Whether a condition leaves out the newest of those.
  bool is_batch = false;      ///< Whether it has only the rows of the increment.
  TermSet filters;
  /// One condition that its rows have passed, of all the filters as they were written. `filters` loses those that only
  /// pick the groups to read.
  std::optional<TermId> passed;
  TermSet standing;                     ///< The conditions that a full build has too.
  bool compared = false;                ///< Whether rows that the table already has were taken out.
  std::set<std::size_t> steps;          ///< The places of those that it went through.
  std::optional<std::size_t> grouping;  ///< Of the one that made each row stand for a group, if one did.
  TermSet links;                        ///< Of a subquery, the values by which it is tied to the query around it.

  bool is_stored() const { return reads_stored && tables.empty(); }
  std::optional<TermId> find(std::string_view name) const;
  /// Takes in where the other's rows come from.
  void absorb(const Rows& other);
};

/// An entry of `from`.
struct Side {
  std::string alias;
  Rows rows;
};

/// The names that one query sees.
struct Scope {
  const Scope* outer = nullptr;
  std::string cte;  ///< The one that it is in.
  std::map<std::string, Rows> ctes;
  std::map<std::string, TermId> scalars;
  std::map<std::string, TermId> aliases;
  std::vector<Side> sides;

  const Rows* find_cte(const std::string& name) const;
  const Side* find_side(std::string_view alias) const;
  TermId column(const outline::Expression& name, Terms& terms) const;
};

/// The conditions between which there is an `and`.
std::vector<const outline::Expression*> conjuncts(const outline::Expressions& conditions);
/// The columns that an expression names outside its subqueries.
std::vector<const outline::Expression*> columns_in(const outline::Expression& expression);
/// A text that is the same for expressions that are.
std::string signature(const outline::Expression& expression, bool with_constants);

}  // namespace flowstone::check
