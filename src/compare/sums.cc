#include "compare/sums.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>
#include <vector>

#include "base/error.h"
#include "compile/dry_render.h"
#include "engine/inspector.h"
#include "engine/outline.h"

namespace flowstone::compare {
namespace {

using outline::Expression;
using outline::Input;
using outline::Query;
using Kind = Expression::Kind;

bool adds_up(std::string_view function) {
  constexpr auto kStarts = std::to_array<std::string_view>(
      {"sum",     "fsum",     "kahan_sum", "avg",      "favg",     "mean",           "stddev",
       "var_",    "variance", "varpop",    "varsamp",  "covar",    "corr",           "regr_",
       "product", "geomean",  "wavg",      "skew",     "kurt",     "geometric_mean", "weighted_avg",
       "entropy", "list_sum", "list_avg",  "arraysum", "arrayavg", "list_aggr",      "simplelinearregression"});
  return function == "sem" || std::ranges::any_of(kStarts, [&](std::string_view s) { return function.starts_with(s); });
}

bool calls_a_sum(const std::vector<SqlToken>& tokens) {
  return std::ranges::adjacent_find(tokens, [](const SqlToken& name, const SqlToken& next) {
           return next.is_symbol('(') && adds_up(lower(name.text));
         }) != tokens.end();
}

/// What is known of the columns of a part of a query. A star may give it more, which are no sums unless `rest` says so.
struct Rows {
  std::vector<std::pair<std::string, bool>> columns;
  bool rest = false;

  const bool* find(std::string_view name) const {
    const auto found = std::ranges::find(columns, name, &std::pair<std::string, bool>::first);
    return found == columns.end() ? nullptr : &found->second;
  }
  bool is_sum(std::string_view name) const { return find(name) != nullptr ? *find(name) : rest; }
};

struct Scope {
  const Scope* outer = nullptr;
  std::map<std::string, Rows> ctes;
  std::vector<std::pair<std::string, Rows>> sides;
  std::set<std::string> summed_aliases;
};

class Finder {
 public:
  /// Given a `table`, it follows the values that are read from that table, in place of sums.
  Finder(Session& session, ViewInliner& inliner, const Relation* table = nullptr)
      : session_(session), inliner_(inliner), table_(table) {}

  Rows of_text(std::string_view query) {
    const std::string text = inliner_.inline_views(query);
    const std::vector<SqlToken> tokens = tokenize_sql(text, session_.dialect().traits().syntax);
    try {
      Rows rows = of_query(session_.inspector().outline_of(session_, text), nullptr);
      // These make columns that the outline does not name.
      const auto reshapes = [](const SqlToken& t) {
        return t.is_word("pivot") || t.is_word("unpivot") || t.is_word("apply") || t.is_word("rename");
      };
      rows.rest |= table_ == nullptr && std::ranges::any_of(tokens, reshapes) && calls_a_sum(tokens);
      return rows;
    } catch (const Error& error) {
      if (error.kind == ErrorKind::kInterrupted) throw;
      return {.rest = table_ == nullptr && calls_a_sum(tokens)};
    }
  }

 private:
  Rows of_query(const Query& query, const Scope* outer) {
    Scope scope{outer};
    for (const Input& cte : query.ctes) {
      Rows rows = of_input(cte, scope);
      scope.ctes[cte.alias] = std::move(rows);
    }
    for (const Expression& scalar : query.scalars) {
      if (is_sum(scalar, scope)) scope.summed_aliases.insert(scalar.alias);
    }
    if (!query.branches.empty()) return of_union(query, scope);
    for (const Input& input : query.from) {
      Rows rows = of_input(input, scope);
      scope.sides.emplace_back(input.alias.empty() && !input.path.empty() ? input.path.back() : input.alias,
                               std::move(rows));
    }
    Rows rows;
    for (const Expression& column : query.columns) add_column(column, scope, rows);
    return rows;
  }

  /// Branches are matched by place or by name, and a star hides the places. So both count.
  Rows of_union(const Query& query, const Scope& scope) {
    Rows rows = of_query(query.branches[0], &scope);
    for (std::size_t b = 1; b < query.branches.size() && !query.subtracts; ++b) {
      const Rows branch = of_query(query.branches[b], &scope);
      rows.rest |= branch.rest;
      const std::size_t named = rows.columns.size();
      for (std::size_t i = 0; i < branch.columns.size(); ++i) {
        const auto& [name, summed] = branch.columns[i];
        if (!summed) continue;
        const auto same = std::ranges::find(rows.columns, name, &std::pair<std::string, bool>::first);
        if (same != rows.columns.end() && !name.empty()) {
          same->second = true;
        } else {
          rows.columns.emplace_back(name, true);
        }
        if (i < named) rows.columns[i].second = true;
      }
    }
    return rows;
  }

  Rows of_input(const Input& input, const Scope& scope) {
    Rows rows = !input.query.empty() ? of_query(input.query[0], &scope) : of_name(input.path, scope);
    for (std::size_t i = 0; i < std::min(input.columns.size(), rows.columns.size()); ++i)
      rows.columns[i].first = input.columns[i];
    return rows;
  }

  /// A table that is built anew by each run has new last digits each time.
  Rows of_name(const Strings& path, const Scope& scope) {
    for (const Scope* around = &scope; path.size() == 1 && around != nullptr; around = around->outer) {
      if (const auto cte = around->ctes.find(path[0]); cte != around->ctes.end()) return cte->second;
    }
    if (path.size() < 2) return {};
    if (table_ != nullptr) {
      return {.rest = equal_ignoring_case(table_->identifier, path.back()) &&
                      equal_ignoring_case(table_->schema, path[path.size() - 2])};
    }
    for (const Node& node : session_.runtime().manifest.nodes) {
      if (node.type != ResourceType::kModel || node.is_ephemeral() || !equal_ignoring_case(node.alias, path.back()) ||
          !equal_ignoring_case(node.schema, path[path.size() - 2])) {
        continue;
      }
      // The entry comes first, as a model may read its own table.
      if (models_.try_emplace(&node).second) {
        const std::string query = dry_render(session_, node, Mode::kFullBuild);
        models_[&node] = query.empty() ? Rows{} : of_text(query);
      }
      return models_[&node];
    }
    return {};
  }

  void add_column(const Expression& column, Scope& scope, Rows& rows) {
    if (column.kind != Kind::kStar) {
      const std::string& name = column.alias.empty() && column.kind == Kind::kColumn ? column.name : column.alias;
      const bool summed = is_sum(column, scope);
      rows.columns.emplace_back(name, summed);
      rows.rest |= summed && name.empty();
      if (summed) scope.summed_aliases.insert(name);
      return;
    }
    for (const Expression& replaced : column.arguments) add_column(replaced, scope, rows);
    for (const auto& [alias, side] : scope.sides) {
      if (!column.table.empty() && column.table != alias) continue;
      rows.columns.insert(rows.columns.end(), side.columns.begin(), side.columns.end());
      rows.rest |= side.rest;
    }
  }

  bool is_sum(const Expression& expression, const Scope& scope) {
    if (expression.kind == Kind::kColumn) return is_summed_column(expression, scope);
    if (expression.kind == Kind::kQuery) {
      const Rows rows = of_query(expression.query[0], &scope);
      return rows.columns.empty() ? rows.rest : rows.columns[0].second;
    }
    // A sum in a condition only chooses among values.
    if (expression.kind == Kind::kConstant ||
        contains(" = < <= > >= and or not in exists ", " " + expression.name + " "))
      return false;
    return (table_ == nullptr && adds_up(expression.name)) ||
           std::ranges::any_of(expression.arguments, [&](const Expression& part) { return is_sum(part, scope); });
  }

  static bool is_summed_column(const Expression& column, const Scope& scope) {
    for (const auto& [alias, side] : scope.sides) {
      if (!column.table.empty() && alias == column.table) return side.is_sum(column.name);
    }
    // What stands before the dot may be a struct.
    const std::string& name = column.table.empty() ? column.name : column.table;
    return scope.summed_aliases.contains(name) ||
           std::ranges::any_of(scope.sides, [&](const auto& side) { return side.second.is_sum(name); }) ||
           (scope.outer != nullptr && is_summed_column(column, *scope.outer));
  }

  Session& session_;
  ViewInliner& inliner_;
  const Relation* table_;
  std::map<const Node*, Rows> models_;
};

Sums by_name(const Rows& rows) {
  Sums sums{.has_unnamed = rows.rest};
  for (const auto& [name, summed] : rows.columns) (summed ? sums.names : sums.plain).insert(name);
  return sums;
}

}  // namespace

bool Sums::has(std::string_view column) const {
  const std::string name = lower(column);
  return names.contains(name) || (has_unnamed && !plain.contains(name));
}

Sums find_sums(Session& session, ViewInliner& inliner, std::string_view query) {
  return by_name(Finder(session, inliner).of_text(query));
}

Sums find_carried(Session& session, ViewInliner& inliner, std::string_view query, const Relation& table) {
  return by_name(Finder(session, inliner, &table).of_text(query));
}

}  // namespace flowstone::compare
