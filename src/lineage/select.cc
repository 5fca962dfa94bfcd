#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "lineage/expressions.h"
#include "sql/tokens.h"

namespace flowstone::lineage {
namespace {

using sql::Expression;
using sql::Input;
using sql::ValueId;

/// Table functions whose rows come from their arguments alone.
constexpr std::string_view kGenerators =
    "range generate_series generateseries unnest repeat json_each json_tree numbers numbers_mt zeros values null "
    "generaterandom";
/// Those that read a file or a server, besides `read_...` and `..._scan`.
constexpr std::string_view kReaders =
    "s3 s3cluster url file gcs hdfs mysql postgresql sqlite mongodb iceberg deltalake glob";

bool has_aggregate(const Expression& expression) {
  return expression.aggregate || std::ranges::any_of(expression.arguments, has_aggregate);
}

class Select {
 public:
  Select(Tracer& tracer, const sql::Query& query, Tracer::Scope& scope)
      : tracer_(tracer), query_(query), scope_(scope), expressions_(tracer, query, scope) {}

  Rows run() {
    for (const Input& input : query_.from) add_input(input, nullptr);
    for (const Expression* condition : conditions_) out_.rows.add_as(expressions_.trace_of(*condition), kJoins);
    for (const Expression& entry : query_.columns) {
      const std::size_t first = out_.columns.size();
      expressions_.select(entry, out_);
      if (!query_.group_all || has_aggregate(entry)) continue;
      for (const auto& column : std::span(out_.columns).subspan(first))
        out_.rows.add_as(tracer_.at(column.second), kGroups);
    }
    for (const sql::Expressions* clause : {&query_.where, &query_.having, &query_.qualify}) {
      for (const Expression& condition : *clause) out_.rows.add_as(expressions_.trace_of(condition), kFilters);
    }
    for (const Expression& key : query_.group) out_.rows.add_as(key_trace(key, false), kGroups);
    for (const Expression& key : query_.first_by) out_.rows.add_as(key_trace(key, true), kGroups);
    for (const sql::Sort& sort : query_.order) out_.rows.add_as(key_trace(sort.value, true), kSorts);
    if (query_.distinct) out_.rows.add_as(tracer_.whole(out_), kGroups);
    return std::move(out_);
  }

 private:
  /// Of a key that may name a column of the result by its number or, if it `prefers_alias`, by its name.
  Trace key_trace(const Expression& key, bool prefers_alias) {
    if (key.kind == Expression::Kind::kLiteral && key.literal == Expression::Literal::kInteger) {
      const std::size_t number = std::strtoul(key.name.c_str(), nullptr, 10);
      if (!out_.rest.empty())
        return untraced("it is grouped or sorted by a place among columns that are not all known");
      return number > 0 && number <= out_.columns.size() ? tracer_.trace_at(out_.columns[number - 1].second) : Trace();
    }
    if (key.kind == Expression::Kind::kStar || (key.kind == Expression::Kind::kColumn && key.name == "ALL"))
      return tracer_.whole(out_);
    const bool is_name = key.kind == Expression::Kind::kColumn && key.path.empty();
    if (const ValueId* value = is_name && prefers_alias ? find(out_, key.name) : nullptr) return tracer_.at(*value);
    return expressions_.trace_of(key);
  }

  const ValueId* find(const sql::Result& result, std::string_view name) const {
    const auto found = std::ranges::find(result.columns, tracer_.fold(name),
                                         [&](const auto& column) { return tracer_.fold(column.first); });
    return found == result.columns.end() ? nullptr : &found->second;
  }

  void add_input(const Input& input, const sql::Join* join) {
    if (input.kind == Input::Kind::kJoin) {
      add_input(input.inputs.at(0), join);
      add_input(input.inputs.at(1), &input.join);
      for (const Expression& condition : input.join.on) conditions_.push_back(&condition);
    } else if (input.kind == Input::Kind::kArrayJoin) {
      for (const Input& inner : input.inputs) add_input(inner, join);
      for (const Expression& array : input.values) {
        const ValueId value = expressions_.value_of(array);
        if (!array.alias.empty()) scope_.merge(array.alias, value);
        out_.rows.add_as(tracer_.at(value), kJoins);
      }
    } else {
      const Rows rows = rows_of(input);
      out_.rows.add(rows.rows);
      const std::vector<std::pair<std::string, ValueId>> merged =
          join != nullptr ? shared_columns(*join, rows) : std::vector<std::pair<std::string, ValueId>>();
      scope_.add_side({&input, join}, rows);
      for (const auto& [name, value] : merged) scope_.merge(name, value);
    }
  }

  /// The value of each column that a `using` or a natural join has once for both sides.
  std::vector<std::pair<std::string, ValueId>> shared_columns(const sql::Join& join, const Rows& right) {
    using enum sql::Join::Kind;
    Strings names = join.shared;
    for (const auto& column : right.columns) {
      const sql::Binding left = join.natural ? scope_.bind(sql::column({column.first})) : sql::Binding();
      if (!left.meanings.empty() && left.meanings[0].level == 0 && !left.meanings[0].is_rest)
        names.push_back(column.first);
    }
    std::vector<std::pair<std::string, ValueId>> merged;
    for (const std::string& name : names) {
      const sql::Binding binding = scope_.bind(sql::column({name}));
      const bool is_listed = !binding.meanings.empty() && !binding.meanings[0].is_rest;
      const Trace on_left =
          is_listed ? tracer_.trace_at(binding.meanings[0].value) : expressions_.trace_of(sql::column({name}));
      const ValueId* listed = find(right, name);
      const Trace on_right = listed != nullptr ? tracer_.trace_at(*listed) : unlisted(tracer_.rest_of(right), name);
      out_.rows.add_as(on_left, kJoins);
      out_.rows.add_as(on_right, kJoins);
      const bool is_right = join.kind == kRight || join.kind == kRightSemi || join.kind == kRightAnti;
      Trace value = is_right ? on_right : on_left;
      if (join.kind == kFull) value.add(on_right);
      merged.emplace_back(name, tracer_.keep(std::move(value)));
    }
    return merged;
  }

  Rows rows_of(const Input& input) {
    using enum Input::Kind;
    Rows rows;
    if (input.kind == kTable || input.kind == kQuery) {
      rows = tracer_.rows_of(input, scope_);
    } else if (input.kind == kPivot || input.kind == kUnpivot) {
      rows = pivoted(input);
    } else if (input.kind == kValues) {
      rows.rest = {tracer_.keep(expressions_.trace_leniently(input.values))};
    } else if (input.kind == kFunction) {
      rows = called(input.values.at(0));
    } else {
      rows.rows = untraced(fmt::format("it has what the database calls `{}`", input.path.at(0)));
      rows.rest = {tracer_.keep(rows.rows)};
    }
    return tracer_.named(std::move(rows), input.columns);
  }

  Rows called(const Expression& call) {
    const std::string name = lower(call.name);
    Rows rows;
    if (name == "view" && !call.arguments.empty() && !call.arguments[0].query.empty())
      return tracer_.rows_of(call.arguments[0].query[0], scope_);
    if (sql::has_word(kGenerators, name)) {
      const Trace arguments = expressions_.trace_leniently(call.arguments);
      rows.rows.add_as(arguments, kJoins);
      const ValueId value = tracer_.keep(arguments);
      const bool counts = name.starts_with("numbers");
      if (counts || sql::has_word("range generate_series", name)) {
        rows.columns = {{counts ? "number" : name, value}};
      } else {
        rows.rest = {value};
      }
    } else if (name.starts_with("read_") || name.ends_with("_scan") || sql::has_word(kReaders, name)) {
      // Its arguments may hold a password.
      rows.rest = {tracer_.keep(Carried{.table = Table{.name = call.name + "()", .is_open = true}})};
    } else {
      rows.rows = untraced(fmt::format("it is not known what the table function `{}` reads", call.name));
      rows.rest = {tracer_.keep(rows.rows)};
    }
    return rows;
  }

  Rows pivoted(const Input& input) {
    const sql::Query inner{.columns = {{.kind = Expression::Kind::kStar}}, .from = input.inputs};
    Tracer::Scope scope(&scope_);
    Select select(tracer_, inner, scope);
    Rows rows = select.run();
    Expressions& expressions = select.expressions_;
    std::set<std::string> used;
    sql::Result spread;
    for (const Expression& entry : input.spread) {
      // An unpivot's entry may be a column's name in quotes.
      expressions.select(entry.literal == Expression::Literal::kString ? sql::column({entry.name}) : entry, spread);
    }
    for (const auto& column : spread.columns) used.insert(tracer_.fold(column.first));
    for (const sql::Expressions* list : {&input.spread, &input.values}) {
      for (const Expression& entry : *list) {
        for (const Expression* column : sql::columns_in(entry)) used.insert(tracer_.fold(column->name));
      }
    }
    std::erase_if(rows.columns, [&](const auto& column) {
      const auto is_it = [&](const std::string& name) { return tracer_.fold(name) == tracer_.fold(column.first); };
      return input.groups.empty() ? used.contains(tracer_.fold(column.first))
                                  : std::ranges::none_of(input.groups, is_it);
    });
    if (input.kind == Input::Kind::kUnpivot) {
      // A row whose value is NULL is left out.
      rows.rows.add_as(tracer_.whole(spread), kFilters);
      for (const std::string& name : input.made)
        rows.columns.emplace_back(name, tracer_.keep(&name == input.made.data() ? Trace() : tracer_.whole(spread)));
      return rows;
    }
    if (!input.groups.empty()) rows.rest.clear();
    rows.rows.add_as(tracer_.whole(rows), kGroups);
    Trace cells;
    for (const Expression& aggregate : input.values) cells.add(expressions.trace_of(aggregate));
    cells.add_as(tracer_.whole(spread), kFilters);
    // The names tell which aggregate a column has, and only the database knows them.
    const auto reads = [&](const Expression& aggregate) { return expressions.trace_of(aggregate).origins; };
    const auto is_alike = [&](const Expression& aggregate) { return reads(aggregate) == reads(input.values[0]); };
    if (!std::ranges::all_of(input.values, is_alike)) cells.untraced = "it is one of several aggregates of a pivot";
    rows.rest.insert(tracer_.keep(std::move(cells)));
    return rows;
  }

  Tracer& tracer_;
  const sql::Query& query_;
  Tracer::Scope& scope_;
  Expressions expressions_;
  /// Those of the joins. They may name an alias of the select, which may read any side.
  std::vector<const Expression*> conditions_;
  Rows out_;
};

}  // namespace

Rows trace_select(Tracer& tracer, const sql::Query& query, Tracer::Scope& scope) {
  return Select(tracer, query, scope).run();
}

}  // namespace flowstone::lineage
