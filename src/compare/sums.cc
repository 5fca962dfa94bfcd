#include "compare/sums.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>
#include <vector>

#include "base/error.h"
#include "compile/dry_render.h"
#include "engine/inspector.h"
#include "sql/binder.h"
#include "sql/json.h"
#include "sql/simplify.h"

namespace flowstone::compare {
namespace {

using sql::Expression;
using sql::Input;
using sql::Query;
using sql::Result;
using Scope = sql::Scope<Result>;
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

/// The values that the binder carries for the columns.
constexpr sql::ValueId kPlain = 0;
constexpr sql::ValueId kSum = 1;

/// The columns of a table, which are all sums or none.
Result unlisted(bool are_sums) { return {.rest = {are_sums ? kSum : kPlain}}; }

class Finder : sql::Binder<Result> {
 public:
  /// Given a `table`, it follows the values that are read from that table, in place of sums.
  Finder(Session& session, ViewInliner& inliner, const Relation* table = nullptr)
      : session_(session), inliner_(inliner), table_(table) {}

  Result of_text(std::string_view query) {
    const std::string text = inliner_.inline_views(query);
    const std::vector<SqlToken> tokens = tokenize_sql(text, session_.dialect().traits().syntax);
    try {
      Result rows = rows_of(sql::simplify(session_.inspector().parse(session_, text).query),
                            Scope(session_.dialect().traits().case_sensitive));
      // These make columns that the binder does not name.
      const auto reshapes = [](const SqlToken& t) {
        return t.is_word("pivot") || t.is_word("unpivot") || t.is_word("apply") || t.is_word("rename");
      };
      if (table_ == nullptr && std::ranges::any_of(tokens, reshapes) && calls_a_sum(tokens)) rows.rest.insert(kSum);
      return rows;
    } catch (const Error& error) {
      if (error.kind == ErrorKind::kInterrupted) throw;
      return unlisted(table_ == nullptr && calls_a_sum(tokens));
    }
  }

 private:
  Result evaluate(const Query& query, Scope& scope) override {
    if (!query.branches.empty()) return combine(query, scope);
    for (const sql::Side& side : sql::sides_of(query)) scope.add_side(side, rows_of(*side.input, scope));
    for (const Expression& column : query.columns)
      scope.select(column, [&](const Expression& value) { return is_sum(value, scope) ? kSum : kPlain; });
    Result rows = scope.result();
    if (std::ranges::count(rows.columns, std::pair(std::string(), kSum)) > 0) rows.rest.insert(kSum);
    return rows;
  }

  /// Branches are matched by place or by name, and a star hides the places. So both count.
  Result combine(const Query& query, const Scope& scope) {
    Result rows = rows_of(query.branches[0], scope);
    for (std::size_t b = 1; b < query.branches.size() && query.kind != Query::Kind::kExcept; ++b) {
      const Result branch = rows_of(query.branches[b], scope);
      rows.rest.insert(branch.rest.begin(), branch.rest.end());
      const std::size_t named = rows.columns.size();
      for (std::size_t i = 0; i < branch.columns.size(); ++i) {
        const std::string& name = branch.columns[i].first;
        if (branch.columns[i].second != kSum) continue;
        const auto same =
            std::ranges::find_if(rows.columns, [&](const auto& own) { return equal_ignoring_case(own.first, name); });
        if (same != rows.columns.end() && !name.empty()) {
          same->second = kSum;
        } else {
          rows.columns.emplace_back(name, kSum);
        }
        if (i < named) rows.columns[i].second = kSum;
      }
    }
    return rows;
  }

  /// A table that is built anew by each run has new last digits each time.
  Result read(const Input& input) override {
    const Strings& path = input.path;
    if (path.size() < 2) return unlisted(false);
    if (table_ != nullptr) {
      return unlisted(equal_ignoring_case(table_->identifier, path.back()) &&
                      equal_ignoring_case(table_->schema, path[path.size() - 2]));
    }
    for (const Node& node : session_.runtime().manifest.nodes) {
      if (node.type != ResourceType::kModel || node.is_ephemeral() || !equal_ignoring_case(node.alias, path.back()) ||
          !equal_ignoring_case(node.schema, path[path.size() - 2])) {
        continue;
      }
      // The entry comes first, as a model may read its own table.
      if (models_.try_emplace(&node).second) {
        const std::string query = dry_render(session_, node, Mode::kFullBuild);
        models_[&node] = query.empty() ? unlisted(false) : of_text(query);
      }
      return models_[&node];
    }
    return unlisted(false);
  }

  bool is_sum(const Expression& expression, const Scope& scope) {
    if (expression.kind == Kind::kColumn)
      return std::ranges::count(scope.bind(expression).meanings, kSum, &sql::Binding::Meaning::value) > 0;
    if (expression.kind == Kind::kQuery) {
      const Result rows = rows_of(expression.query[0], scope);
      return rows.columns.empty() ? rows.rest.contains(kSum) : rows.columns[0].second == kSum;
    }
    // A sum in a condition only chooses among values.
    if (expression.kind == Kind::kLiteral || sql::has_word("= < <= > >= and or not in exists", expression.name))
      return false;
    return (table_ == nullptr && adds_up(expression.name)) ||
           std::ranges::any_of(expression.arguments, [&](const Expression& part) { return is_sum(part, scope); });
  }

  Session& session_;
  ViewInliner& inliner_;
  const Relation* table_;
  std::map<const Node*, Result> models_;
};

Sums by_name(const Result& rows) {
  Sums sums{.has_unnamed = rows.rest.contains(kSum)};
  for (const auto& [name, value] : rows.columns) (value == kSum ? sums.names : sums.plain).insert(lower(name));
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
