#include "check/rows.h"

#include <algorithm>

#include "check/spelling.h"

namespace flowstone::check {
namespace {

using outline::Expression;
using Pointers = std::vector<const Expression*>;

void add_conjuncts(const outline::Expressions& conditions, Pointers& out) {
  for (const Expression& condition : conditions) {
    if (condition.kind == Expression::Kind::kCall && condition.name == "and") {
      add_conjuncts(condition.arguments, out);
    } else {
      out.push_back(&condition);
    }
  }
}

void add_columns(const Expression& expression, Pointers& out) {
  if (expression.kind == Expression::Kind::kColumn) out.push_back(&expression);
  for (const Expression& argument : expression.arguments) add_columns(argument, out);
}

TermId table_column(const std::string& name, bool stored, Terms& terms) {
  // DuckDB parses these as columns.
  if (is_one_of(name, {"current_date", "current_timestamp", "localtimestamp"}))
    return terms.add({Term::Kind::kCall, name});
  return terms.add({stored ? Term::Kind::kStored : Term::Kind::kColumn, name});
}

}  // namespace

std::optional<TermId> Rows::find(std::string_view name) const {
  const auto found = std::ranges::find_if(columns, [&](const auto& column) { return column.first == name; });
  return found == columns.end() ? std::nullopt : std::optional(found->second);
}

void Rows::absorb(const Rows& other) {
  tables.insert(other.tables.begin(), other.tables.end());
  filters.insert(other.filters.begin(), other.filters.end());
  standing.insert(other.standing.begin(), other.standing.end());
  steps.insert(other.steps.begin(), other.steps.end());
  reads_stored |= other.reads_stored;
  skips_newest |= other.skips_newest;
  is_batch |= other.is_batch;
  compared |= other.compared;
}

const Rows* Scope::find_cte(const std::string& name) const {
  const auto found = ctes.find(name);
  if (found != ctes.end()) return &found->second;
  return outer != nullptr ? outer->find_cte(name) : nullptr;
}

const Side* Scope::find_side(std::string_view alias) const {
  const auto found = std::ranges::find(sides, alias, &Side::alias);
  return alias.empty() || found == sides.end() ? nullptr : &*found;
}

TermId Scope::column(const Expression& name, Terms& terms) const {
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer) {
    if (const Side* side = scope->find_side(name.table)) {
      const std::optional<TermId> found = side->rows.find(name.name);
      return found ? *found : table_column(name.name, side->rows.open_stored && !side->rows.open, terms);
    }
  }
  for (const Side& side : sides) {
    if (const std::optional<TermId> found = side.rows.find(name.name)) return *found;
  }
  if (const auto alias = aliases.find(name.name); alias != aliases.end()) return alias->second;
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer) {
    if (const auto scalar = scope->scalars.find(name.name); scalar != scope->scalars.end()) return scalar->second;
  }
  const auto any = [&](bool Rows::*flag) {
    return std::ranges::any_of(sides, [&](const Side& s) { return s.rows.*flag; });
  };
  return table_column(name.name, any(&Rows::open_stored) && !any(&Rows::open), terms);
}

Pointers conjuncts(const outline::Expressions& conditions) {
  Pointers out;
  add_conjuncts(conditions, out);
  return out;
}

Pointers columns_in(const Expression& expression) {
  Pointers out;
  add_columns(expression, out);
  return out;
}

std::string signature(const Expression& expression, bool with_constants) {
  if (expression.kind == Expression::Kind::kConstant) return with_constants ? "'" + expression.name + "'" : "?";
  std::string text = expression.table + "." + expression.name + "(";
  for (const Expression& argument : expression.arguments) {
    if (with_constants || argument.kind != Expression::Kind::kConstant)
      text += signature(argument, with_constants) + ",";
  }
  return text + ")";
}

}  // namespace flowstone::check
