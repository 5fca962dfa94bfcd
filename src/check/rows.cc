#include "check/rows.h"

#include <algorithm>

#include "check/spelling.h"

namespace flowstone::check {

using sql::Expression;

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

TermId column_term(const Expression& column, const Scope& scope, Terms& terms) {
  sql::Binding binding = scope.bind(column);
  if (binding.has_fields) binding = scope.bind(sql::column({column.name}));
  const std::vector<sql::Binding::Meaning>& meanings = binding.meanings;
  if (!meanings.empty() && !meanings[0].is_rest) return meanings[0].value;
  const std::string name = lower(column.name);
  // A parser may take these functions for columns, since they have no brackets.
  if (is_one_of(name, {"current_date", "current_timestamp", "localtimestamp"}))
    return terms.add({Term::Kind::kCall, name});
  const bool is_stored = !meanings.empty() && std::ranges::none_of(meanings, [&](const auto& meaning) {
    return meaning.is_rest && meaning.level == meanings[0].level && meaning.value == kInputColumns;
  });
  return terms.add({is_stored ? Term::Kind::kStored : Term::Kind::kColumn, name});
}

void add_conjuncts(const sql::Expressions& conditions, std::vector<const Expression*>& out) {
  for (const Expression& condition : conditions) {
    if (condition.kind == Expression::Kind::kCall && condition.name == "and") {
      add_conjuncts(condition.arguments, out);
    } else {
      out.push_back(&condition);
    }
  }
}

std::string signature(const Expression& expression, bool with_constants) {
  if (expression.kind == Expression::Kind::kLiteral) return with_constants ? concat({"'", expression.name, "'"}) : "?";
  std::string text = lower(concat({expression.path.empty() ? "" : expression.path.back(), ".", expression.name, "("}));
  for (const Expression& argument : expression.arguments) {
    if (with_constants || argument.kind != Expression::Kind::kLiteral)
      text.append(signature(argument, with_constants)).push_back(',');
  }
  return text + ")";
}

}  // namespace flowstone::check
