#include "sql/tree.h"

#include "base/error.h"

namespace flowstone::sql {

void Nesting::check(std::size_t depth) {
  if (depth <= kMaxDepth) return;
  throw compilation_error("The query is nested deeper than the limit of {} levels.", kMaxDepth)
      .hint("Move a part of it into a CTE or a model of its own.");
}

Expression call(std::string name, Expressions arguments) {
  return {.kind = Expression::Kind::kCall, .name = std::move(name), .arguments = std::move(arguments)};
}

Expression column(Strings parts) {
  Expression out{.kind = Expression::Kind::kColumn, .path = std::move(parts)};
  if (out.path.empty()) return out;
  out.name = std::move(out.path.back());
  out.path.pop_back();
  return out;
}

}  // namespace flowstone::sql
