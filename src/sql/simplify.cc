#include "sql/simplify.h"

#include <algorithm>
#include <iterator>
#include <string_view>
#include <utility>

#include "base/error.h"

namespace flowstone::sql {
namespace {

using Kind = Expression::Kind;

[[noreturn]] void refuse(std::string_view node) {
  throw compilation_error("It has what the database calls `{}`, which Flowstone cannot analyse.", node);
}

class Simplifier {
 public:
  void visit(Query& query) {
    if (query.kind == Query::Kind::kUnknown) refuse(query.unknown);
    for (Definition& definition : query.with) each(definition.query, definition.value);
    each(query.branches, query.columns, query.from, query.where, query.group, query.having, query.windows,
         query.qualify, query.first_by, query.order, query.limit, query.offset);
  }

 private:
  template <typename... Lists>
  void each(Lists&... lists) {
    const auto visit_all = [this](auto& list) {
      for (auto& node : list) this->visit(node);
    };
    (visit_all(lists), ...);
  }

  void visit(Sort& sort) { visit(sort.value); }
  void visit(Window& window) { each(window.partition, window.order, window.frame); }
  void visit(Frame& frame) { each(frame.start.offset, frame.end.offset); }

  void visit(Input& input) {
    if (input.kind == Input::Kind::kUnknown) refuse(input.path.at(0));
    each(input.query, input.inputs, input.join.on);
    if (input.kind == Input::Kind::kUnpivot || input.kind == Input::Kind::kArrayJoin) {
      Input inner = std::move(input.inputs.at(0));
      input = std::move(inner);
    } else if (input.kind == Input::Kind::kPivot) {
      each(input.values);
      Query grouping{.from = std::exchange(input.inputs, {}), .group_all = input.groups.empty()};
      for (const std::string& name : input.groups) grouping.group.push_back(column({name}));
      grouping.columns = grouping.group_all ? Expressions{{.kind = Kind::kStar}} : grouping.group;
      if (input.values.empty()) input.values.push_back({.kind = Kind::kCall, .name = "count", .aggregate = true});
      std::ranges::move(std::exchange(input.values, {}), std::back_inserter(grouping.columns));
      input.kind = Input::Kind::kQuery;
      input.query.push_back(std::move(grouping));
    }
  }

  void visit(Expression& value) {
    if (value.kind == Kind::kUnknown) refuse(value.name);
    const int copies_before = copies_;
    each(value.arguments, value.filter, value.order, value.over, value.query);
    if (value.kind != Kind::kCall) return;
    value.name = lower(value.name);
    if (value.over.empty()) inline_clauses(value);
    // A `between` within another is left as it is, or each level would double the tree.
    if (value.name == "between" && value.arguments.size() == 3 && copies_ == copies_before) {
      Expressions parts = std::move(value.arguments);
      value.name = "and";
      value.arguments = list_of(call(">=", list_of(parts[0], std::move(parts[1]))),
                                call("<=", list_of(parts[0], std::move(parts[2]))));
      ++copies_;
    } else if (value.name == "not in") {
      value.name = "not";
      value.arguments = list_of(call("in", std::move(value.arguments)));
    } else if (value.name == "is not distinct from") {
      value.name = "=";
    } else if (value.name.ends_with(" any") && value.arguments.size() == 2) {
      const bool is_range = value.name[0] == '<' || value.name[0] == '>';
      Expression& set = value.arguments[1];
      if (is_range) set = call(value.name[0] == '<' ? "max" : "min", list_of(std::move(set)));
      value.name = is_range ? value.name.substr(0, value.name.find(' ')) : "in";
    }
  }

  static void inline_clauses(Expression& value) {
    Expressions arguments = std::exchange(value.filter, {});
    for (Sort& sort : std::exchange(value.order, {})) arguments.push_back(std::move(sort.value));
    std::ranges::move(value.arguments, std::back_inserter(arguments));
    value.arguments = std::move(arguments);
  }

  int copies_ = 0;
};

}  // namespace

Query simplify(Query query) {
  Simplifier().visit(query);
  return query;
}

}  // namespace flowstone::sql
