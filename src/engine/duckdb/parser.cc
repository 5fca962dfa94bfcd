#include "engine/duckdb/parser.h"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "base/error.h"
#include "engine/duckdb/dialect.h"
#include "sql/json.h"
#include "sql/tokens.h"

namespace flowstone::duckdb {
namespace {

using sql::Expression;
using sql::Expressions;
using sql::Frame;
using sql::Input;
using sql::Join;
using sql::Json;
using sql::Query;
using sql::Sort;
using Kind = Expression::Kind;

/// The members that any node may have, and those that only say how it was spelt.
constexpr std::string_view kCommon =
    "class type alias query_location query_location_length qualified_name catalog schema is_operator "
    "is_legacy_function_call is_implicit";

/// Listing them from the catalog takes longer than many a model, and would miss those that are macros.
constexpr std::string_view kAggregates =
    "any_value approx_count_distinct approx_quantile approx_top_k arbitrary arg_max arg_max_null arg_max_nulls_last "
    "arg_min arg_min_null arg_min_nulls_last argmax argmin array_agg avg bit_and bit_or bit_xor bitstring_agg "
    "bool_and bool_or corr count count_if count_star countif covar_pop covar_samp entropy favg first fsum geomean "
    "geometric_mean group_concat histogram histogram_exact json_group_array json_group_object json_group_structure "
    "kahan_sum kurtosis kurtosis_pop last list listagg mad max max_by mean median min min_by mode product quantile "
    "quantile_cont quantile_disc regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy "
    "regr_syy reservoir_quantile sem skewness stddev stddev_pop stddev_samp string_agg sum sumkahan var_pop "
    "var_samp variance wavg weighted_avg ";

std::string operator_name(const Json& type) {
  return type.choose<std::string>({{"CONJUNCTION_AND", "and"},
                                   {"CONJUNCTION_OR", "or"},
                                   {"OPERATOR_NOT", "not"},
                                   {"OPERATOR_COALESCE", "coalesce"},
                                   {"OPERATOR_CAST", "cast"},
                                   {"OPERATOR_IS_NULL", "is null"},
                                   {"OPERATOR_IS_NOT_NULL", "is not null"},
                                   {"CASE_EXPR", "case"},
                                   {"COMPARE_IN", "in"},
                                   {"COMPARE_NOT_IN", "not in"},
                                   {"COMPARE_BETWEEN", "between"},
                                   {"COMPARE_EQUAL", "="},
                                   {"COMPARE_NOTEQUAL", "!="},
                                   {"COMPARE_DISTINCT_FROM", "is distinct from"},
                                   {"COMPARE_NOT_DISTINCT_FROM", "is not distinct from"},
                                   {"COMPARE_LESSTHAN", "<"},
                                   {"COMPARE_LESSTHANOREQUALTO", "<="},
                                   {"COMPARE_GREATERTHAN", ">"},
                                   {"COMPARE_GREATERTHANOREQUALTO", ">="}},
                                  lower(type.text()));
}

Expression constant(const Json& node) {
  using enum Expression::Literal;
  const Json& value = node["literal"];
  const Expression::Literal type = value["kind"].choose({{"NULL_LITERAL", kNull},
                                                         {"BOOLEAN", kBoolean},
                                                         {"INTEGER", kInteger},
                                                         {"NUMERIC", kFraction},
                                                         {"STRING", kString}},
                                                        kOther);
  return {.name = type == kNull ? "NULL" : value["text"].text(), .literal = type};
}

/// A column that a star excludes or renames.
Expression star_column(const Json& entry, std::string alias) {
  Expression out = sql::column({entry["column"].text()});
  if (entry["table"].is_set()) out.path.push_back(entry["table"].text());
  out.alias = std::move(alias);
  return out;
}

class Reader {
 public:
  Query query(const Json& node) {
    const sql::Nesting nesting(depth_);
    const std::string type = node["type"].text();
    Query out{.source = node.source(
                  {kCommon,
                   "cte_map modifiers children left right setop_type setop_all union_all cte_name aliases "
                   "select_list from_table where_clause group_expressions aggregate_handling having qualify",
                   node["group_sets"].items.size() > 1 ? "" : "group_sets"})};
    for (const Json& cte : node["cte_map"]["map"].items) {
      const Json& body = cte["value"]["query_node"];
      out.with.push_back({.name = cte["key"].text(),
                          .columns = cte["value"]["aliases"].texts(),
                          .query = sql::list_of(query(body)),
                          .recursive = body["type"].text() == "RECURSIVE_CTE_NODE"});
    }
    if (type == "SELECT_NODE") {
      gather(node["select_list"], out.columns);
      if (node["from_table"]["type"].text() != "EMPTY") out.from.push_back(input(node["from_table"]));
      gather(node["where_clause"], out.where);
      gather(node["group_expressions"], out.group);
      out.group_all = node["aggregate_handling"].text() == "FORCE_AGGREGATES";
      gather(node["having"], out.having);
      gather(node["qualify"], out.qualify);
    } else if (type == "SET_OPERATION_NODE" || type == "RECURSIVE_CTE_NODE") {
      using enum Query::Kind;
      out.kind = node["setop_type"].choose({{"EXCEPT", kExcept}, {"INTERSECT", kIntersect}}, kUnion);
      out.by_name = node["setop_type"].text() == "UNION_BY_NAME";
      out.distinct = !node["setop_all"].is_set() && !node["union_all"].is_set();
      for (const Json& branch : node["children"].items) out.branches.push_back(query(branch));
      if (out.branches.empty()) out.branches = sql::list_of(query(node["left"]), query(node["right"]));
    } else {
      out.kind = Query::Kind::kUnknown;
      out.unknown = type;
    }
    for (const Json& modifier : node["modifiers"].items) modify(out, modifier);
    return out;
  }

  std::string loss;  ///< Why DuckDB would not print the tree rightly, or "".

 private:
  void modify(Query& out, const Json& modifier) {
    // DuckDB puts the clauses of `(select ... limit 3) order by ...` on one node, and prints them with no brackets.
    if (out.is_limited() || (!out.order.empty() && modifier["orders"].is_set())) {
      loss = "it sorts or limits a query in brackets that has an `order by` or a `limit` of its own";
      out.source.extras.emplace_back("modifiers");
    }
    if (modifier["orders"].is_set()) out.order = order(modifier["orders"]);
    gather(modifier["limit"], out.limit);
    gather(modifier["offset"], out.offset);
    gather(modifier["distinct_on_targets"], out.first_by);
    out.distinct |= modifier["type"].text() == "DISTINCT_MODIFIER" && out.first_by.empty();
    add_missing(out.source.extras,
                modifier.source({"type orders limit offset distinct_on_targets limit_type=ROW_COUNT"}).extras);
  }

  std::vector<Sort> order(const Json& entries) {
    using enum Sort::Nulls;
    std::vector<Sort> out;
    for (const Json& entry : entries.items) {
      out.push_back({.value = expression(entry["expression"]),
                     .descending = entry["type"].text() == "DESCENDING",
                     .nulls = entry["null_order"].choose({{"NULLS FIRST", kFirst}, {"NULLS LAST", kLast}}, kDefault)});
    }
    return out;
  }

  Input input(const Json& node) {
    using enum Input::Kind;
    const sql::Nesting nesting(depth_);
    Input out{.kind = node["type"].choose({{"BASE_TABLE", kTable},
                                           {"SUBQUERY", kQuery},
                                           {"TABLE_FUNCTION", kFunction},
                                           {"EXPRESSION_LIST", kValues},
                                           {"JOIN", kJoin},
                                           {"PIVOT", node["unpivot_names"].is_set() ? kUnpivot : kPivot}},
                                          kUnknown),
              .alias = node["alias"].text(),
              .columns = node["column_name_alias"].texts(),
              .groups = node["groups"].texts(),
              .source = node.source(
                  {kCommon,
                   "catalog_name schema_name table_name column_name_alias subquery function values source "
                   "aggregates groups with_ordinality=WITHOUT_ORDINALITY left right condition using_columns "
                   "join_type ref_type=REGULAR ref_type=CROSS ref_type=NATURAL ref_type=ASOF "
                   "ref_type=POSITIONAL nearest_count=1 nearest_order_type=ASCENDING"})};
    if (out.kind == kUnknown) {
      out.path = {node["type"].text()};
      return out;
    }
    if (out.kind == kTable) out.path = node["qualified_name"]["path"].texts();
    if (out.kind == kQuery) out.query.push_back(query(node["subquery"]["node"]));
    if (out.kind == kJoin) out.join = join(node);
    for (const std::string_view name : {"source", "left", "right"}) {
      if (node[name].is_set()) out.inputs.push_back(input(node[name]));
    }
    for (const std::string_view name : {"function", "values", "aggregates"}) gather(node[name], out.values);
    for (const Json& pivot : node["pivots"].items) {
      gather(pivot[out.kind == kPivot ? "pivot_expressions" : "entries"], out.spread);
      add_missing(out.made, pivot["unpivot_names"].texts());
    }
    add_missing(out.made, node["unpivot_names"].texts());
    return out;
  }

  Join join(const Json& node) {
    using enum Join::Kind;
    using enum Join::Match;
    Join out{.kind = node["join_type"].choose({{"LEFT", kLeft},
                                               {"RIGHT", kRight},
                                               {"FULL", kFull},
                                               {"OUTER", kFull},
                                               {"SEMI", kSemi},
                                               {"ANTI", kAnti},
                                               {"RIGHT_SEMI", kRightSemi},
                                               {"RIGHT_ANTI", kRightAnti}},
                                              node["ref_type"].text() == "CROSS" ? kCross : kInner),
             .match = node["ref_type"].choose({{"ASOF", kAsOf}, {"POSITIONAL", kByPosition}}, kAll),
             .natural = node["ref_type"].text() == "NATURAL",
             .shared = node["using_columns"].texts()};
    out.hides_right = out.kind == kSemi || out.kind == kAnti;
    gather(node["condition"], out.on);
    return out;
  }

  /// Adds the outermost expressions in any part of the tree.
  void gather(const Json& part, Expressions& out) {
    if (part["class"].is_set()) return out.push_back(expression(part));
    for (const Json& item : part.items) gather(item, out);
  }

  Expression expression(const Json& node) {
    const sql::Nesting nesting(depth_);
    Expression out = unnamed(node);
    out.alias = node["alias"].text();
    out.source = node.source(
        {kCommon,
         "column_names index literal function_name arguments filter order_bys left right children child type_expr "
         "type_name "
         "input lower upper case_checks else_expr subquery subquery_type comparison_type relation_name exclude_list "
         "qualified_exclude_list replace_list rename_list lhs syntax_type partitions orders arg_orders start end "
         "start_expr end_expr filter_expr exclude_clause=NO_OTHER",
         node["lhs"].is_set() ? "expr" : ""});
    return out;
  }

  Expression unnamed(const Json& node) {
    const std::string kind = node["class"].text();
    if (kind == "CONSTANT") return constant(node);
    if (kind == "COLUMN_REF") return sql::column(node["column_names"].texts());
    if (kind == "POSITIONAL_REFERENCE")
      return {
          .kind = Kind::kColumn, .name = concat({"#", node["index"].raw}), .literal = Expression::Literal::kInteger};
    if (kind == "FUNCTION" || kind == "WINDOW") return function(node);
    if (kind == "STAR") return star(node);
    if (kind == "SUBQUERY") return subquery(node);
    if (kind == "TYPE") return {.name = node["type_name"].text(), .literal = Expression::Literal::kType};
    if (!sql::has_word("COMPARISON CONJUNCTION OPERATOR CAST CASE BETWEEN COLLATE LAMBDA", kind))
      return {.kind = Kind::kUnknown, .name = kind};
    Expression out = sql::call(operator_name(node["type"]), {});
    for (const Json& member : node.items) gather(member, out.arguments);
    // The parser cannot tell an arrow that reads JSON from one that makes a lambda.
    if (node["syntax_type"].text() == "SINGLE_ARROW") out.name = "->";
    if (out.name != "lambda") return out;
    out.kind = Kind::kLambda;
    if (out.arguments.at(0).kind == Kind::kCall) {
      Expressions parts = std::move(out.arguments[0].arguments);
      parts.push_back(std::move(out.arguments.back()));
      out.arguments = std::move(parts);
    }
    return out;
  }

  Expression function(const Json& node) {
    Expression out = sql::column(node["qualified_name"]["path"].texts());
    out.kind = Kind::kCall;
    out.name = node["function_name"].text();
    gather(node["arguments"], out.arguments);
    gather(node["filter"], out.filter);
    if (node["class"].text() == "FUNCTION") {
      out.order = order(node["order_bys"]["orders"]);
      out.aggregate = sql::has_word(kAggregates, lower(out.name));
      return out;
    }
    gather(node["filter_expr"], out.filter);
    out.order = order(node["arg_orders"]);
    sql::Window& window = out.over.emplace_back();
    gather(node["partitions"], window.partition);
    window.order = order(node["orders"]);
    const std::string edges = concat({node["start"].raw, node["end"].raw});
    const Frame::Unit unit = contains(edges, "ROWS") ? Frame::Unit::kRows : Frame::Unit::kRange;
    window.frame.push_back({contains(edges, "GROUPS") ? Frame::Unit::kGroups : unit,
                            edge(node["start"], node["start_expr"]), edge(node["end"], node["end_expr"])});
    return out;
  }

  Frame::Edge edge(const Json& type, const Json& offset) {
    Frame::Edge out;
    if (contains(type.raw, "PRECEDING")) out.side = Frame::Edge::Side::kPreceding;
    if (contains(type.raw, "FOLLOWING")) out.side = Frame::Edge::Side::kFollowing;
    gather(offset, out.offset);
    return out;
  }

  Expression star(const Json& node) {
    Expression out{.kind = Kind::kStar};
    if (node["relation_name"].is_set()) out.path.push_back(node["relation_name"].text());
    for (const Json& entry : node["replace_list"].items) {
      out.arguments.push_back(expression(entry["value"]));
      out.arguments.back().alias = entry["key"].text();
    }
    for (const Json& name : node["exclude_list"].items) out.dropped.push_back(sql::column({name.text()}));
    for (const Json& entry : node["qualified_exclude_list"].items) out.dropped.push_back(star_column(entry, ""));
    for (const Json& entry : node["rename_list"].items)
      out.dropped.push_back(star_column(entry["key"], entry["value"].text()));
    gather(node["expr"], out.picks);
    if (!out.picks.empty() && out.picks[0].name == "list_value") {
      const Expressions list = std::exchange(out.picks, {});
      for (const Expression& name : list[0].arguments) out.picks.push_back(sql::column({name.name}));
    }
    return out;
  }

  Expression subquery(const Json& node) {
    Expression inner{.kind = Kind::kQuery, .query = sql::list_of(query(node["subquery"]["node"]))};
    const std::string type = node["subquery_type"].text();
    if (type == "SCALAR") return inner;
    const std::string comparison = operator_name(node["comparison_type"]);
    Expression out =
        sql::call(type != "ANY" ? "exists" : (comparison == "=" ? "in" : concat({comparison, " any"})), {});
    gather(node["child"], out.arguments);
    out.arguments.push_back(std::move(inner));
    if (type == "NOT_EXISTS") return sql::call("not", sql::list_of(std::move(out)));
    return out;
  }

  int depth_ = 0;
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
      if (lacks_list) places.push_back(tokens[at - 1].end() - query.data());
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

sql::Tree parse_query(Executor& db, std::string_view query) {
  const std::string parsed = with_pivot_lists(query);
  const std::string statement = fmt::format(
      "select json_serialize_sql({}, skip_null := true, skip_empty := true)::varchar, "
      "current_setting('storage_compatibility_version')",
      literal(parsed));
  const jinja::Values answer = db.lookup(statement).at(0);
  if (answer[1].as_string().starts_with("v0.") || answer[1].as_string().starts_with("v1."))
    throw compilation_error(
        "`storage_compatibility_version` has been set, so DuckDB gives the parse of an old release.");
  sql::Tree tree{.serialized = std::string(answer[0].as_string())};
  const Json root = Json::read(tree.serialized);
  if (root["error"].is_set()) throw Error(ErrorKind::kDatabase, root["error_message"].text());
  if (root["statements"].items.size() != 1) throw compilation_error("It is not one query.");
  Reader reader;
  tree.query = reader.query(root["statements"].items[0]["node"]);
  tree.loss = parsed == query ? reader.loss : "it has a `pivot` with no `in` list";
  return tree;
}

std::string print_query(Executor& db, std::string_view serialized) {
  return std::string(
      db.lookup(fmt::format("select json_deserialize_sql({})", literal(serialized))).at(0).at(0).as_string());
}

}  // namespace flowstone::duckdb
