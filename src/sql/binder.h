#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sql/tree.h"

// Finds the relations, CTEs and columns that the names in a simplified query mean. An analysis gives each column a
// value of its own choosing, and the binder carries those values through aliases, stars, CTEs and subqueries.
namespace flowstone::sql {

using ValueId = std::size_t;

/// The limit on the columns of one select, which stars can double at each level.
inline constexpr std::size_t kMaxColumns = 100'000;

/// The columns of a table or a query.
struct Result {
  std::vector<std::pair<std::string, ValueId>> columns;  ///< A name is "" where the database makes one up.
  std::set<ValueId> rest;  ///< For each table whose columns are not listed, one value that stands for them all.
};

/// An input of a select that is no join itself.
struct Side {
  const Input* input;
  const Join* join;  ///< The join whose right side starts with this input. Null for the first.
};

std::vector<Side> sides_of(const Query& query);
/// The columns that an expression names outside its subqueries.
std::vector<const Expression*> columns_in(const Expression& expression);
bool has_subquery(const Expression& expression);

/// What a column's name may mean. There are several meanings where an alias has a column's name, or where a table's
/// columns are not listed.
struct Binding {
  struct Meaning {
    ValueId value;
    bool is_rest;  ///< Whether the value stands for all the unlisted columns of a table.
    int level;     ///< 0 for the select at hand, 1 for the one around it, and so on.
  };

  bool has_fields = false;        ///< Whether the name goes on into the column, as for a struct.
  std::vector<Meaning> meanings;  ///< The nearest first.
};

/// The columns that one select sees, and those that it gives.
class Names {
 public:
  using ValueOf = std::function<ValueId(const Expression&)>;

  explicit Names(bool case_sensitive) : case_sensitive_(case_sensitive) {}
  explicit Names(const Names* outer) : outer_(outer), case_sensitive_(outer->case_sensitive_) {}

  /// Names a value for this select and all within it.
  void define(std::string_view name, ValueId value) { defined_[fold(name)] = value; }
  void add_side(const Side& side, const Result& result);
  /// Gives a column that a join's `using` names this value, wherever no side's name stands before it.
  void merge(std::string_view name, ValueId value) { inputs_[fold(name)] = merged_[fold(name)] = value; }
  /// The place, among this select's own sides, of the one whose name stands before the column's.
  std::optional<std::size_t> side_of(const Expression& column) const;
  Binding bind(const Expression& column) const;

  /// Adds an entry of the select list to the result. A star that picks columns by a pattern gives them all.
  void select(const Expression& entry, const ValueOf& value_of);
  const Result& result() const { return result_; }
  /// The column of the result that a key of `group by` or the like names by its alias or its number.
  std::optional<std::size_t> place_of(const Expression& key) const;
  /// The windows from which a window function takes its `partition by` and its `order by`.
  std::pair<const Window*, const Window*> bind(const Window& window, const Query& query) const;

 protected:
  std::string fold(std::string_view name) const { return case_sensitive_ ? std::string(name) : lower(name); }

 private:
  using Values = std::map<std::string, ValueId>;
  struct Entry {
    const Join* join;
    Result result;
    Values values;
  };

  void add_column(const std::string& name, ValueId value);
  void add_alias(const Expression& entry, ValueId value);
  void expand(const Expression& star, const ValueOf& value_of);
  Binding bind_place(std::size_t number) const;
  Binding bind_bare(const std::string& name) const;

  const Names* outer_ = nullptr;
  bool case_sensitive_;
  std::vector<Entry> sides_;
  std::map<std::string, std::size_t> side_places_;
  Result result_;
  std::map<std::string, std::size_t> result_places_;
  std::set<ValueId> rest_;  ///< That of all sides.
  Values inputs_;           ///< The listed columns of all sides.
  Values merged_;
  Values defined_;
  Values aliases_;
  Values shadows_;  ///< The aliases that read a column of their own name, as `x + 1 as x` does.
};

/// The names of one select, with the CTEs that it sees. `Rows` is a Result with whatever else an analysis knows.
template <typename Rows>
class Scope : public Names {
 public:
  explicit Scope(bool case_sensitive) : Names(case_sensitive) {}
  explicit Scope(const Scope* outer) : Names(outer), cte(outer->cte), around_(outer) {}

  void add_cte(std::string_view name, Rows rows) { ctes_[fold(name)] = std::move(rows); }
  const Rows* find_cte(std::string_view name) const {
    const auto found = ctes_.find(fold(name));
    if (found != ctes_.end()) return &found->second;
    return around_ != nullptr ? around_->find_cte(name) : nullptr;
  }

  std::string cte;  ///< The name of the CTE that the select is in, or "".

 private:
  const Scope* around_ = nullptr;
  std::map<std::string, Rows> ctes_;
};

/// Walks a query for an analysis, which says what a table and a select give. Each CTE is evaluated once. A recursive
/// one reads itself as a table.
template <typename Rows>
class Binder {
 public:
  virtual ~Binder() = default;

  Rows rows_of(const Query& query, const Scope<Rows>& outer) {
    Scope<Rows> scope(&outer);
    // A value that reads no table may be used before the place where it is defined.
    for (const bool early : {true, false}) {
      for (const Definition& definition : query.with) {
        if (early == (definition.query.empty() && !has_subquery(definition.value.at(0)))) define(definition, scope);
      }
    }
    return evaluate(query, scope);
  }

  Rows rows_of(const Input& input, const Scope<Rows>& scope) {
    if (!input.query.empty()) return renamed(rows_of(input.query[0], scope), input.columns);
    const Rows* cte = input.path.size() == 1 ? scope.find_cte(input.path[0]) : nullptr;
    return renamed(cte != nullptr ? *cte : read(input), input.columns);
  }

 protected:
  /// The rows of a table, a function or a list of values.
  virtual Rows read(const Input& input) = 0;
  /// The rows of a select or a set operation. The scope has its `with`, and no sides yet.
  virtual Rows evaluate(const Query& query, Scope<Rows>& scope) = 0;
  /// The rows of a CTE. The scope is its own.
  virtual Rows rows_of_cte(const Definition& definition, Scope<Rows>& scope) {
    return renamed(rows_of(definition.query[0], scope), definition.columns);
  }

  static Rows renamed(Rows rows, const Strings& names) {
    for (std::size_t i = 0; i < std::min(names.size(), rows.columns.size()); ++i) rows.columns[i].first = names[i];
    return rows;
  }

 private:
  void define(const Definition& definition, Scope<Rows>& scope) {
    Scope<Rows> own(&scope);
    if (definition.query.empty()) {
      const Rows rows = evaluate({.columns = definition.value}, own);
      if (!rows.columns.empty()) scope.define(definition.name, rows.columns[0].second);
      return;
    }
    own.cte = definition.name;
    scope.add_cte(definition.name, rows_of_cte(definition, own));
  }
};

}  // namespace flowstone::sql
