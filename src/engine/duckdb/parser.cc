#include "engine/duckdb/parser.h"

#include <algorithm>
#include <array>
#include <functional>
#include <vector>

#include "base/error.h"
#include "engine/duckdb/dialect.h"
#include "jinja/json.h"
#include "jinja/ops.h"
#include "sql/tokens.h"

namespace flowstone::duckdb {
namespace {

using jinja::Value;
using outline::Expression;
using outline::Expressions;
using outline::Input;
using outline::Query;
using Kind = Expression::Kind;

constexpr auto kOperators = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"conjunction_and", "and"},
    {"conjunction_or", "or"},
    {"operator_not", "not"},
    {"operator_coalesce", "coalesce"},
    {"compare_in", "in"},
    {"compare_equal", "="},
    {"compare_not_distinct_from", "="},
    {"compare_lessthan", "<"},
    {"compare_lessthanorequalto", "<="},
    {"compare_greaterthan", ">"},
    {"compare_greaterthanorequalto", ">="},
});

/// Listing them from the catalog takes longer than many a model, and would miss those that are macros.
constexpr std::string_view kAggregates =
    " any_value approx_count_distinct approx_quantile approx_top_k arbitrary arg_max arg_max_null arg_max_nulls_last "
    "arg_min arg_min_null arg_min_nulls_last argmax argmin array_agg avg bit_and bit_or bit_xor bitstring_agg bool_and "
    "bool_or corr count count_if count_star countif covar_pop covar_samp entropy favg first fsum geomean "
    "geometric_mean "
    "group_concat histogram histogram_exact json_group_array json_group_object json_group_structure kahan_sum kurtosis "
    "kurtosis_pop last list listagg mad max max_by mean median min min_by mode product quantile quantile_cont "
    "quantile_disc regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy "
    "reservoir_quantile sem skewness stddev stddev_pop stddev_samp string_agg sum sumkahan var_pop var_samp variance "
    "wavg "
    "weighted_avg ";

std::string word(const Value& value) { return value.is_nothing() ? "" : lower(jinja::to_string(value)); }

std::string symbol_for(const std::string& name) {
  const auto* found = std::ranges::find_if(kOperators, [&](const auto& entry) { return entry.first == name; });
  return found == kOperators.end() ? name : std::string(found->second);
}

/// An empty list is left out of the tree.
const jinja::Values& items(const Value& list) {
  static const jinja::Values none;
  return list.is_list() ? list.as_list() : none;
}

Strings words(const Value& list) {
  Strings out;
  for (const Value& item : items(list)) out.push_back(word(item));
  return out;
}

Expression call(std::string name, Expressions arguments) {
  return {.kind = Kind::kCall, .name = std::move(name), .arguments = std::move(arguments)};
}

/// The depth of the tree is limited where the JSON is read.
class Reader {
 public:
  Query query(const Value& node) const {
    Query out;
    for (const Value& cte : items(node["cte_map"]["map"])) {
      out.ctes.push_back({.alias = word(cte["key"]), .columns = words(cte["value"]["aliases"])});
      out.ctes.back().query.push_back(query(cte["value"]["query_node"]));
    }
    for (const Value& modifier : items(node["modifiers"])) modify(out, modifier);
    for (const Value& branch : items(node["children"])) out.branches.push_back(query(branch));
    for (const std::string_view side : {"left", "right"}) {
      if (node[side].is_dict()) out.branches.push_back(query(node[side]));
    }
    out.subtracts = word(node["setop_type"]) == "except";
    if (!out.branches.empty()) return out;

    gather(node["select_list"], out.columns);
    add_input(node["from_table"], out);
    gather(node["where_clause"], out.where);
    gather(node["group_expressions"], out.group);
    out.group_all = word(node["aggregate_handling"]) == "force_aggregates";
    gather(node["having"], out.having);
    gather(node["qualify"], out.qualify);
    return out;
  }

 private:
  void modify(Query& out, const Value& modifier) const {
    const std::string type = word(modifier["type"]);
    if (type == "order_modifier") out.order = order(modifier["orders"]);
    if (type.starts_with("limit")) out.limited = true;
    if (type != "distinct_modifier") return;
    gather(modifier["distinct_on_targets"], out.first_by);
    out.distinct = out.first_by.empty();
  }

  Expressions order(const Value& entries) const {
    Expressions out;
    for (const Value& entry : items(entries)) {
      out.push_back(expression(entry["expression"]));
      out.back().descending = word(entry["type"]) == "descending";
    }
    return out;
  }

  void add_input(const Value& table, Query& out) const {
    const std::string type = word(table["type"]);
    if (type == "empty") return;
    const bool is_pivot = type == "pivot" && !table["unpivot_names"].is_list();
    if (type == "pivot" && !is_pivot) return add_input(table["source"], out);
    if (type == "join") {
      add_input(table["left"], out);
      add_input(table["right"], out);
      if (word(table["join_type"]) == "anti" && !out.from.empty()) out.from.back().excludes = true;
      if (word(table["join_type"]) == "semi" && !out.from.empty()) out.from.back().probes = true;
      gather(table["condition"], out.on);
      for (const Value& name : items(table["using_columns"])) out.shared.push_back(word(name));
      return;
    }
    Input input{.alias = word(table["alias"]), .columns = words(table["column_name_alias"])};
    if (type == "base_table") input.path = words(table["qualified_name"]["path"]);
    if (type == "subquery") input.query.push_back(query(table["subquery"]["node"]));
    if (is_pivot) input.query.push_back(pivot(table));
    out.from.push_back(std::move(input));
  }

  /// As the `group by` that it is.
  Query pivot(const Value& table) const {
    Query out;
    add_input(table["source"], out);
    for (std::string& name : words(table["groups"]))
      out.group.push_back({.kind = Kind::kColumn, .name = std::move(name)});
    out.group_all = out.group.empty();
    out.columns = out.group_all ? Expressions{{.kind = Kind::kStar}} : out.group;
    gather(table["aggregates"], out.columns);
    if (!table["aggregates"].is_list())
      out.columns.push_back({.kind = Kind::kCall, .name = "count_star", .aggregate = true});
    return out;
  }

  /// The outermost expressions in any part of the tree.
  void gather(const Value& part, Expressions& out) const {
    if (part["class"].is_string()) return out.push_back(expression(part));
    for (const Value& item : items(part)) gather(item, out);
    if (!part.is_dict()) return;
    for (const auto& entry : part.as_dict()) gather(entry.value, out);
  }

  Expression expression(const Value& node) const {
    Expression out = unnamed(node);
    out.alias = word(node["alias"]);
    return out;
  }

  Expression unnamed(const Value& node) const {
    const std::string kind = word(node["class"]);
    if (kind == "constant") return {.name = word(node["literal"]["text"])};
    if (kind == "type") return {.name = word(node["type_name"])};
    if (kind == "column_ref") {
      const Strings path = words(node["column_names"]);
      return {.kind = Kind::kColumn, .name = path.back(), .table = path.size() > 1 ? path[path.size() - 2] : ""};
    }
    if (kind == "star") return star(node);
    if (kind == "subquery") return subquery(node);
    if (kind == "between") {
      const Expression input = expression(node["input"]);
      return call("and",
                  {call(">=", {input, expression(node["lower"])}), call("<=", {input, expression(node["upper"])})});
    }
    const std::string name = word(node[node["function_name"].is_string() ? "function_name" : "type"]);
    Expression out = call(kind == "cast" ? kind : symbol_for(name), {});
    if (kind == "window") {
      out.kind = Kind::kWindow;
      gather(node["arguments"], out.arguments);
      gather(node["partitions"], out.partition);
      out.order = order(node["orders"]);
      return out;
    }
    out.aggregate = contains(kAggregates, " " + out.name + " ");
    for (const auto& entry : node.as_dict()) gather(entry.value, out.arguments);
    return out;
  }

  Expression star(const Value& node) const {
    Expression out{.kind = Kind::kStar, .table = word(node["relation_name"])};
    for (const Value& entry : items(node["replace_list"])) {
      out.arguments.push_back(expression(entry["value"]));
      out.arguments.back().alias = word(entry["key"]);
    }
    return out;
  }

  Expression subquery(const Value& node) const {
    Expression inner{.kind = Kind::kQuery};
    inner.query.push_back(query(node["subquery"]["node"]));
    const std::string type = word(node["subquery_type"]);
    if (type == "scalar") return inner;
    const std::string comparison = symbol_for(word(node["comparison_type"]));
    // `a < any (...)` holds if it does for the greatest value.
    const bool is_range = comparison.starts_with('<') || comparison.starts_with('>');
    if (is_range) inner = call(comparison[0] == '<' ? "max" : "min", {inner});
    Expression out = call(is_range ? comparison : (node["child"].is_dict() ? "in" : "exists"), {});
    gather(node["child"], out.arguments);
    out.arguments.push_back(std::move(inner));
    return type == "not_exists" ? call("not", {out}) : out;
  }
};

/// DuckDB makes two statements of a `pivot ... on` whose columns have no `in` list, and serializes neither.
std::string with_pivot_lists(std::string_view query) {
  const std::vector<SqlToken> tokens = tokenize_sql(query, SqlSyntax::kStandard);
  std::vector<std::size_t> places;
  for (std::size_t start = 0; start < tokens.size(); ++start) {
    if (!tokens[start].is_word("pivot") && !tokens[start].is_word("pivot_wider")) continue;
    const int depth = tokens[start].depth;
    bool is_in_columns = false;
    bool lacks_list = false;
    std::size_t at = start + 1;
    const auto end_column = [&] {
      if (lacks_list) places.push_back(tokens[at - 1].text.data() + tokens[at - 1].text.size() - query.data());
    };
    for (; at < tokens.size() && tokens[at].depth >= depth; ++at) {
      const SqlToken& token = tokens[at];
      if (token.depth > depth) continue;
      if (token.is_word("using") || token.is_word("group") || token.is_word("order") || token.is_word("limit") ||
          token.is_word("join"))
        break;
      if (token.is_symbol(',')) end_column();
      is_in_columns |= token.is_word("on");
      if (token.is_symbol(',') || token.is_word("on") || token.is_word("in"))
        lacks_list = is_in_columns && !token.is_word("in");
    }
    end_column();
  }
  std::ranges::sort(places, std::greater());
  std::string text(query);
  for (const std::size_t place : places) text.insert(place, " in (null)");
  return text;
}

}  // namespace

outline::Query read_outline(Executor& db, std::string_view query) {
  const Value text =
      db.lookup(fmt::format("select json_serialize_sql({}, skip_null := true, skip_empty := true)::varchar",
                            literal(with_pivot_lists(query))))
          .at(0)
          .at(0);
  const Value tree = jinja::from_json(text.as_string());
  if (tree["error"].truthy()) throw Error(ErrorKind::kDatabase, jinja::to_string(tree["error_message"]));
  if (items(tree["statements"]).size() != 1) throw compilation_error("It is not one query.");
  return Reader().query(tree["statements"].as_list()[0]["node"]);
}

}  // namespace flowstone::duckdb
