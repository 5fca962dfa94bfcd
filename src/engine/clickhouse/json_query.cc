#include "engine/clickhouse/json_query.h"

#include <utility>
#include <vector>

#include "base/error.h"
#include "sql/json.h"

namespace flowstone::clickhouse {
namespace {

using sql::Expression;
using sql::Expressions;
using sql::Frame;
using sql::Input;
using sql::Json;
using sql::Query;
using sql::Sort;
using Kind = Expression::Kind;

const std::vector<Json>& children(const Json& node) { return node["children"].items; }

Strings path_of(const Json& identifier) {
  return identifier["name_parts"].is_set() ? identifier["name_parts"].texts() : Strings{identifier["name"].text()};
}

Strings names_in(const Json& list) {
  Strings names;
  for (const Json& identifier : children(list)) names.push_back(identifier["name"].text());
  return names;
}

/// The server parses each operator as a function.
std::string function_name(const Json& name) {
  return name.choose<std::string>({{"equals", "="},
                                   {"notEquals", "!="},
                                   {"less", "<"},
                                   {"lessOrEquals", "<="},
                                   {"greater", ">"},
                                   {"greaterOrEquals", ">="},
                                   {"plus", "+"},
                                   {"minus", "-"},
                                   {"negate", "-"},
                                   {"multiply", "*"},
                                   {"divide", "/"},
                                   {"globalIn", "in"},
                                   {"notIn", "not in"},
                                   {"globalNotIn", "not in"},
                                   {"isNull", "is null"},
                                   {"isNotNull", "is not null"},
                                   {"isDistinctFrom", "is distinct from"},
                                   {"isNotDistinctFrom", "is not distinct from"},
                                   {"CAST", "cast"},
                                   {"multiIf", "case"}},
                                  name.text());
}

class Reader {
 public:
  explicit Reader(const Aggregates& aggregates) : aggregates_(aggregates) {}

  Query query(const Json& node) {
    const std::string type = node["type"].text();
    if (type == "SelectQuery") return select(node);
    if (type != "SelectWithUnionQuery")
      return {.kind = Query::Kind::kUnknown, .unknown = type, .source = {node.offset, node.raw.size()}};
    const sql::Nesting nesting(depth_);
    std::vector<Query> selects;
    for (const Json& each : children(node["list_of_selects"])) selects.push_back(query(each));
    Query out = combine(std::move(selects), node["list_of_modes"].texts(), depth_);
    sql::Source whole = node.source({"type union_mode list_of_modes list_of_selects"});
    add_missing(whole.extras, out.source.extras);
    out.source = std::move(whole);
    return out;
  }

 private:
  Query select(const Json& node) {
    Query out{
        .distinct = node["distinct"].is_set(),
        .group_all = node["group_by_all"].is_set(),
        .source = node.source({"type with recursive_with cte_aliases distinct select tables prewhere where group_by "
                               "group_by_all having window qualify order_by limit_by limit_length limit_offset"})};
    for (const Json& entry : children(node["with"])) {
      if (entry["type"].text() != "WithElement") {
        out.with.push_back({.name = entry["alias"].text(), .value = sql::list_of(expression(entry))});
        continue;
      }
      out.with.push_back({.name = entry["name"].text(),
                          .columns = names_in(entry["aliases"]),
                          .query = sql::list_of(subquery(entry["subquery"])),
                          .recursive = node["recursive_with"].is_set()});
    }
    gather(node["select"], out.columns);
    // Each join puts those before it one level deeper.
    sql::Nesting::check(depth_ + children(node["tables"]).size());
    for (const Json& element : children(node["tables"])) add_input(element, out);
    gather(node["prewhere"], out.where);
    gather(node["where"], out.where);
    gather(node["group_by"], out.group);
    gather(node["having"], out.having);
    for (const Json& entry : children(node["window"])) {
      out.windows.push_back(window(entry["definition"]));
      out.windows.back().name = entry["name"].text();
    }
    gather(node["qualify"], out.qualify);
    out.order = order(node["order_by"]);
    gather(node["limit_by"], out.first_by);
    if (node["limit_by_all"].is_set()) out.first_by.push_back({.kind = Kind::kStar});
    gather(node["limit_length"], out.limit);
    gather(node["limit_offset"], out.offset);
    return out;
  }

  Query subquery(const Json& node) { return query(children(node).empty() ? node : children(node)[0]); }

  void add_input(const Json& element, Query& out) {
    if (const Json& arrays = element["array_join"]; arrays.is_set()) {
      Input repeated{.kind = Input::Kind::kArrayJoin,
                     .inputs = std::exchange(out.from, {}),
                     .join = {arrays["kind"].text() == "Left" ? sql::Join::Kind::kLeft : sql::Join::Kind::kInner}};
      gather(arrays["expression_list"], repeated.values);
      return out.from.push_back(std::move(repeated));
    }
    Input right = input(element["table_expression"]);
    if (out.from.empty()) return out.from.push_back(std::move(right));
    const Json& node = element["table_join"];
    sql::Join& join =
        add_join(out, std::move(right),
                 {node["kind"].text(), node["strictness"].text(), node["is_natural"].is_set() ? "NATURAL" : ""});
    join.shared = names_in(node["using_expression_list"]);
    gather(node["on_expression"], join.on);
    out.from[0].source.extras =
        node.source({"type kind strictness is_natural using_expression_list on_expression"}).extras;
  }

  Input input(const Json& node) {
    Input out{.columns = names_in(node["column_aliases"]),
              .source = node.source({"type database_and_table_name subquery table_function column_aliases"})};
    if (const Json& table = node["database_and_table_name"]; table.is_set()) {
      out.path = path_of(table);
      out.alias = table["alias"].text();
    } else if (node["subquery"].is_set()) {
      out.kind = Input::Kind::kQuery;
      out.query.push_back(subquery(node["subquery"]));
      out.alias = node["subquery"]["alias"].text();
    } else {
      out.kind = Input::Kind::kFunction;
      out.values.push_back(expression(node["table_function"]));
      out.alias = out.values[0].alias;
    }
    return out;
  }

  std::vector<Sort> order(const Json& list) {
    std::vector<Sort> out;
    for (const Json& entry : children(list)) {
      Sort sort{.value = expression(entry["expression"]),
                .descending = entry["direction"].raw == "-1",
                .fills = entry["with_fill"].is_set()};
      if (entry["nulls_direction_was_explicitly_specified"].is_set())
        sort.nulls = entry["nulls_direction"].raw == entry["direction"].raw ? Sort::Nulls::kLast : Sort::Nulls::kFirst;
      if (entry["collation"].is_set()) sort.value.source.extras.emplace_back("collation");
      out.push_back(std::move(sort));
    }
    return out;
  }

  sql::Window window(const Json& node) {
    using enum Frame::Unit;
    sql::Window out{.base = node["parent_window_name"].text(), .order = order(node["order_by"])};
    gather(node["partition_by"], out.partition);
    if (node["frame_type"].is_set()) {
      out.frame.push_back({node["frame_type"].choose({{"ROWS", kRows}, {"GROUPS", kGroups}}, kRange),
                           edge(node, "frame_begin"), edge(node, "frame_end")});
    }
    return out;
  }

  Frame::Edge edge(const Json& node, std::string_view name) {
    using enum Frame::Edge::Side;
    Frame::Edge out;
    if (node[concat({name, "_type"})].text() != "Current")
      out.side = node[concat({name, "_preceding"})].is_set() ? kPreceding : kFollowing;
    gather(node[concat({name, "_offset"})], out.offset);
    return out;
  }

  /// Adds one expression, or those of a list and of the lists in it.
  void gather(const Json& node, Expressions& out) {
    if (!node.is_set()) return;
    if (node["type"].text() != "ExpressionList") return out.push_back(expression(node));
    for (const Json& child : children(node)) gather(child, out);
  }

  Expression expression(const Json& node) {
    const sql::Nesting nesting(depth_);
    Expression out = unnamed(node);
    out.alias = node["alias"].text();
    const Strings inner = std::move(out.source.extras);
    out.source =
        node.source({"type alias name name_parts value arguments children is_operator kind is_lambda_function "
                     "is_window_function window_name window_definition qualifier transformers"});
    add_missing(out.source.extras, inner);
    return out;
  }

  Expression unnamed(const Json& node) {
    const std::string type = node["type"].text();
    if (type == "Identifier") return sql::column(path_of(node));
    if (type == "Literal") return constant(node["value"]);
    if (type == "Function") return function(node);
    if (type == "Subquery") return {.kind = Kind::kQuery, .query = sql::list_of(subquery(node))};
    if (type == "SelectWithUnionQuery") return {.kind = Kind::kQuery, .query = sql::list_of(query(node))};
    if (type.ends_with("Asterisk") || type.ends_with("Matcher")) return star(node);
    return {.kind = Kind::kUnknown, .name = type};
  }

  Expression constant(const Json& field) {
    using enum Expression::Literal;
    const sql::Nesting nesting(depth_);
    const Json& type = field["field_type"];
    if (type.text() == "Array" || type.text() == "Tuple") {
      Expression list = sql::call(lower(type.text()), {});
      for (const Json& element : field["value"].items) list.arguments.push_back(constant(element));
      return list;
    }
    const Expression::Literal literal =
        type.choose({{"Null", kNull}, {"Bool", kBoolean}, {"Float64", kFraction}, {"String", kString}},
                    contains(type.raw, "Int") ? kInteger : kOther);
    return {.name = literal == kNull ? "NULL" : field["value"].text(), .literal = literal};
  }

  Expression function(const Json& node) {
    Expression out = sql::call(function_name(node["name"]), {});
    gather(node["arguments"], out.arguments);
    if (out.name == "lambda" && out.arguments.size() == 2) {
      Expressions parts = std::move(out.arguments[0].arguments);
      parts.push_back(std::move(out.arguments[1]));
      return {.kind = Kind::kLambda, .name = "lambda", .arguments = std::move(parts)};
    }
    if (out.name == "cast" && out.arguments.size() == 2) out.arguments[1].literal = Expression::Literal::kType;
    if (node["is_window_function"].is_set()) {
      out.over.push_back(window(node["window_definition"]));
      if (node["window_name"].is_set()) out.over[0].base = node["window_name"].text();
    } else {
      out.aggregate = is_aggregate(out.name, aggregates_);
    }
    return out;
  }

  Expression star(const Json& node) {
    Expression out{.kind = Kind::kStar};
    if (node["qualifier"].is_set()) out.path = path_of(node["qualifier"]);
    if (node["pattern"].is_set())
      out.picks.push_back({.name = node["pattern"].text(), .literal = Expression::Literal::kString});
    gather(node["column_list"], out.picks);
    for (const Json& transformer : children(node["transformers"])) {
      const std::string type = transformer["type"].text();
      if (type == "ColumnsExceptTransformer" && transformer["pattern"].is_set())
        out.picks.push_back({.kind = Kind::kUnknown});
      if (type == "ColumnsExceptTransformer" && !transformer["pattern"].is_set()) {
        for (const Json& name : children(transformer)) gather(name, out.dropped);
      } else if (type == "ColumnsReplaceTransformer") {
        for (const Json& replacement : children(transformer)) {
          out.arguments.push_back(expression(children(replacement).at(0)));
          out.arguments.back().alias = replacement["name"].text();
        }
      } else {
        out.source.extras.push_back(type);
      }
    }
    return out;
  }

  const Aggregates& aggregates_;
  int depth_ = 0;
};

}  // namespace

sql::Query read_json(std::string_view text, const Aggregates& aggregates) {
  const Json root = Json::read(text);
  if (root["type"].text() != "SelectWithUnionQuery") throw compilation_error("It is not one query.");
  return Reader(aggregates).query(root);
}

}  // namespace flowstone::clickhouse
