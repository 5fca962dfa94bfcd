// Shows the query tree to tests/e2e/test_query_tree.py. It reads `{"target": {...}, "wanted": "...", "queries":
// [...]}`, has the engine parse each query, and writes a list with what is wanted of each.
#include <fmt/core.h>

#include <iostream>
#include <iterator>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/threads.h"
#include "engine/engine.h"
#include "engine/inspector.h"
#include "jinja/json.h"
#include "sql/binder.h"
#include "sql/printer.h"
#include "sql/simplify.h"

namespace flowstone::sql {
namespace {

using jinja::Value;

struct NoEvents : Events {
  void emit(const Event& /*event*/) override {}
  void warn(const Event& /*event*/) override {}
  void print(std::string_view /*line*/) override {}
};

template <typename Enum>
std::string word(Enum value, std::string_view words) {
  return split(words, ' ').at(static_cast<std::size_t>(value));
}

/// Writes a tree as nested lists, and collects the tables in it.
struct Sketcher {
  std::vector<const Input*> tables;

  /// `(label part...)`, without the parts that are empty.
  static std::string node(std::string_view label, Strings parts) {
    std::erase(parts, "");
    return parts.empty() ? "" : fmt::format("({} {})", label, join(parts, " "));
  }

  template <typename Node>
  Strings all(const std::vector<Node>& nodes) {
    Strings parts;
    parts.reserve(nodes.size());
    for (const Node& each : nodes) parts.push_back(of(each));
    return parts;
  }

  template <typename Node>
  std::string list(std::string_view label, const std::vector<Node>& nodes) {
    return node(label, all(nodes));
  }

  static std::string with_alias(const std::string& text, const std::string& alias, const Source& source) {
    return concat({text, alias.empty() ? "" : "@", alias, source.extras.empty() ? "" : "+", join(source.extras, "+")});
  }

  std::string of(const Expression& value) {
    Strings path = value.path;
    path.push_back(value.kind == Expression::Kind::kStar ? "*" : value.name);
    std::string name = join(path, ".");
    if (value.kind == Expression::Kind::kUnknown) name = concat({"?", name});
    if (value.kind == Expression::Kind::kLiteral)
      name = concat({word(value.literal, "null bool int fraction text type other"), ":", name});
    if (value.kind == Expression::Kind::kQuery) return with_alias(of(value.query.at(0)), value.alias, value.source);
    const std::string call =
        node(name, {join(all(value.arguments), " "), list("filter", value.filter), list("order", value.order),
                    list("over", value.over), list("drop", value.dropped)});
    return with_alias(call.empty() ? name : call, value.alias, value.source);
  }

  std::string of(const Sort& sort) {
    return concat({of(sort.value), sort.descending ? ":desc" : "", word(sort.nulls, " :first :last")});
  }

  std::string of(const Frame& frame) {
    const auto edge = [&](const Frame::Edge& each) {
      return concat({word(each.side, "preceding current following"), list("by", each.offset)});
    };
    return node(word(frame.unit, "range rows groups"), {edge(frame.start), edge(frame.end)});
  }

  std::string of(const Window& window) {
    return node("window", {window.name, window.base, list("partition", window.partition), list("order", window.order),
                           join(all(window.frame), "")});
  }

  std::string of(const Input& input) {
    if (input.kind == Input::Kind::kTable) tables.push_back(&input);
    std::string label = word(input.kind, "table subquery function values join pivot unpivot arrays unknown");
    if (input.kind == Input::Kind::kJoin) {
      label = concat({word(input.join.kind, "inner left right full cross semi anti right-semi right-anti"),
                      word(input.join.match, " :any :asof :position"), input.join.natural ? ":natural" : ""});
    }
    return with_alias(
        node(label, {join(input.path, "."), join(all(input.query), ""), join(all(input.inputs), " "),
                     join(all(input.values), " "), list("on", input.join.on), node("using", input.join.shared)}),
        input.alias, input.source);
  }

  std::string of(const Definition& definition) {
    return node(definition.name, {join(all(definition.query), ""), join(all(definition.value), "")});
  }

  std::string of(const Query& query) {
    const std::string label = concat({word(query.kind, "select union intersect except unknown"),
                                      query.distinct ? ":distinct" : "", query.by_name ? ":by-name" : ""});
    return with_alias(
        node(label, {list("with", query.with), join(all(query.branches), " "), join(all(query.columns), " "),
                     list("from", query.from), list("where", query.where), list("group", query.group),
                     list("having", query.having), list("windows", query.windows), list("qualify", query.qualify),
                     list("first-by", query.first_by), list("order", query.order), list("limit", query.limit),
                     list("offset", query.offset)}),
        "", query.source);
  }
};

/// Gives each column the columns of tables that its values are made of.
class Lineage : public Binder<Result> {
 public:
  Lineage(Executor& db, const Inspector& inspector) : db_(db), inspector_(inspector) {}

  Value of(const Query& query, bool case_sensitive) {
    jinja::Values columns;
    for (const auto& [name, id] : rows_of(query, Scope<Result>(case_sensitive)).columns)
      columns.push_back(Value::list_of(Strings{name, join({values_[id].begin(), values_[id].end()}, " ")}));
    return Value::list(std::move(columns));
  }

 private:
  ValueId add(std::set<std::string> sources) {
    values_.push_back(std::move(sources));
    return values_.size() - 1;
  }

  Result read(const Input& input) override {
    Result rows;
    if (input.kind != Input::Kind::kTable) return rows;
    for (const Column& each : inspector_.describe(db_, input.path.back()))
      rows.columns.emplace_back(each.name, add({concat({input.path.back(), ".", each.name})}));
    return rows;
  }

  Result evaluate(const Query& query, Scope<Result>& scope) override {
    if (!query.branches.empty()) return rows_of(query.branches[0], scope);
    for (const Side& side : sides_of(query)) scope.add_side(side, rows_of(*side.input, scope));
    for (const Expression& entry : query.columns)
      scope.select(entry, [&](const Expression& value) { return add(sources(value, scope)); });
    return scope.result();
  }

  std::set<std::string> sources(const Expression& value, const Scope<Result>& scope) {
    if (value.kind == Expression::Kind::kQuery) {
      const ValueId first = rows_of(value.query[0], scope).columns.at(0).second;
      return values_[first];
    }
    if (value.kind == Expression::Kind::kColumn) {
      const Binding binding = scope.bind(value);
      return binding.meanings.empty() ? std::set<std::string>{"?"} : values_[binding.meanings[0].value];
    }
    std::set<std::string> found;
    for (const Expression& argument : value.arguments) found.merge(sources(argument, scope));
    return found;
  }

  Executor& db_;
  const Inspector& inspector_;
  std::vector<std::set<std::string>> values_;
};

/// The query with the table `others` wherever it has `facts`.
std::string with_other_table(Executor& db, const Inspector& inspector, const Tree& tree) {
  Sketcher sketcher;
  sketcher.of(tree.query);
  std::vector<std::unique_ptr<Tree>> parts;
  std::vector<Edit> edits;
  for (const Input* table : sketcher.tables) {
    if (table->path.back() != "facts") continue;
    const std::string text = concat({"select 1 from others as ", table->alias.empty() ? "facts" : table->alias});
    parts.push_back(std::make_unique<Tree>(inspector.parse(db, text)));
    edits.emplace_back(*table, *parts.back(), parts.back()->query.from.at(0));
  }
  return inspector.print(db, serialize(tree, edits));
}

Value examine(Executor& db, const Dialect& dialect, std::string_view query, std::string_view wanted) {
  try {
    const Inspector& inspector = dialect.inspector();
    const Tree tree = inspector.parse(db, query);
    if (wanted == "sketch") return Sketcher().of(tree.query);
    if (wanted == "printed") return inspector.print(db, serialize(tree));
    if (wanted == "edited") return with_other_table(db, inspector, tree);
    if (wanted == "analysed") return Sketcher().of(simplify(tree.query));
    return Lineage(db, inspector).of(simplify(tree.query), dialect.traits().case_sensitive);
  } catch (const Error& error) {
    return concat({"Error: ", error.cause});
  }
}

void run() {
  const Value request = jinja::from_json(std::string(std::istreambuf_iterator<char>(std::cin), {}));
  NoEvents events;
  const auto engine =
      make_engine({.type = std::string(request["target"]["type"].as_string()), .settings = request["target"]}, events);
  const auto db = engine->connect();
  jinja::Values answers;
  for (const Value& query : request["queries"].as_list())
    answers.push_back(examine(*db, engine->dialect(), query.as_string(), request["wanted"].as_string()));
  std::cout << jinja::to_json(Value::list(std::move(answers)));
}

}  // namespace
}  // namespace flowstone::sql

int main() { const flowstone::Thread thread(flowstone::sql::run); }
