#include "materialize/null_watermark.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "compile/advice.h"
#include "engine/inspector.h"

namespace flowstone {
namespace {

struct Subquery {
  std::string_view sql;
  bool is_compared = false;  ///< Whether it stands as one value, so that giving no row is giving NULL.
};

bool is_comparison(const SqlToken& token) {
  return token.is_symbol('<') || token.is_symbol('>') || token.is_symbol('=');
}

/// As a watermark is written that the template has fetched with `run_query`.
bool compares_with_null(const std::vector<SqlToken>& tokens) {
  return std::ranges::adjacent_find(tokens, [](const SqlToken& sign, const SqlToken& value) {
           return is_comparison(sign) && (value.is_word("null") || value.text == "'None'");
         }) != tokens.end();
}

/// Each `(select ...)` that names the table, or is compared and holds one that does, but for those that a function
/// gives a default.
std::vector<Subquery> subqueries_of(const Build& build, const std::vector<SqlToken>& tokens) {
  const auto gives_default = [&](std::size_t open) {
    return open > 0 && std::ranges::any_of(std::initializer_list<std::string_view>{"coalesce", "ifnull", "nvl"},
                                           [&](std::string_view name) { return tokens[open - 1].is_word(name); });
  };
  struct Bracket {
    std::size_t open = 0;
    bool has_default = false;
    bool reads_table = false;
    bool reads_inside = false;  ///< Whether brackets within it do.
  };
  std::vector<Bracket> around;
  std::vector<Subquery> found;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const SqlToken& token = tokens[i];
    if (token.is_symbol('(')) {
      around.push_back({i, gives_default(i) || (!around.empty() && around.back().has_default)});
    } else if (around.empty()) {
      continue;
    } else if (token.is_symbol(')')) {
      const Bracket closed = around.back();
      around.pop_back();
      if (!closed.reads_table && !closed.reads_inside) continue;
      if (!around.empty()) around.back().reads_inside = true;
      const bool is_compared = closed.open > 0 && is_comparison(tokens[closed.open - 1]);
      if (closed.has_default || !tokens[closed.open + 1].is_word("select") || (!closed.reads_table && !is_compared))
        continue;
      found.push_back({{tokens[closed.open].text.data(), token.text.data() + 1}, is_compared});
    } else if (token.kind != SqlToken::Kind::kString && equal_ignoring_case(token.name(), build.relation.identifier)) {
      around.back().reads_table = true;
    }
  }
  return found;
}

bool gives_null(Session& session, const Subquery& subquery) {
  const auto rows = session.lookup(fmt::format("select * from {} limit 1", subquery.sql));
  return rows.empty() ? subquery.is_compared : std::ranges::any_of(rows[0], &Value::is_none);
}

}  // namespace

void report_null_watermark(Build& build) {
  const std::vector<SqlToken> tokens = tokenize_sql(build.query(), build.dialect.traits().syntax);
  const std::vector<Subquery> subqueries = subqueries_of(build, tokens);
  const bool is_spelt_out = compares_with_null(tokens);
  if ((subqueries.empty() && !is_spelt_out) || build.context.invocation().empty) return;
  try {
    if (has_rows(build.db, build.relation.render()) ||
        (!is_spelt_out &&
         std::ranges::none_of(subqueries, [&](const Subquery& each) { return gives_null(build.session, each); })))
      return;
  } catch (const Error& error) {
    // A subquery that refers to the query around it cannot be run alone.
    if (error.kind != ErrorKind::kDatabase) throw;
    return;
  }
  advise(build.context.events(), build.node, "IncrementalNullWatermark",
         fmt::format("{} is empty, so the filter of {} compares with NULL and passes no row. Run with --full-refresh "
                     "to load it from the start, or give the watermark a default with coalesce().",
                     build.relation.display(), build.node.describe()));
}

}  // namespace flowstone
