#include "lineage/expressions.h"

#include <algorithm>
#include <span>

#include "base/error.h"
#include "jinja/modules/regex.h"
#include "sql/tokens.h"

namespace flowstone::lineage {
namespace {

using sql::Expression;
using sql::ValueId;
using Kind = Expression::Kind;
using Literal = Expression::Literal;

/// Words that parse as columns, and stand for a value of the moment, a unit or the place of a row.
constexpr std::string_view kNoColumns =
    "current_date current_time current_timestamp localtime localtimestamp current_user current_role current_catalog "
    "current_schema session_user user rowid year quarter month week day hour minute second millisecond microsecond "
    "nanosecond inf nan _part _partition_id _part_offset _table _path _file _shard_num";

bool has_extra(const Expression& expression, std::string_view extra) {
  return std::ranges::count(expression.source.extras, extra) > 0;
}

bool is_text(const Expression& expression) {
  return expression.kind == Kind::kLiteral && expression.literal == Literal::kString;
}

/// The `columns(...)` for each of whose columns the expression is repeated; null if it has none.
const Expression* repeating_star(const Expression& expression) {
  if (expression.kind == Kind::kStar) return has_extra(expression, "columns") ? &expression : nullptr;
  if (expression.name == "operator_unpack") return nullptr;
  for (const Expression& argument : expression.arguments) {
    if (const Expression* star = repeating_star(argument)) return star;
  }
  return nullptr;
}

}  // namespace

Expressions::Expressions(Tracer& tracer, const sql::Query& query, Tracer::Scope& scope)
    : tracer_(tracer), query_(query), scope_(scope) {
  for (const Expression& entry : query.columns) note_aliases(entry, true);
  if (!tracer.rules.aliases_hide_columns) return;
  for (const sql::Expressions* clause : {&query.where, &query.group, &query.having}) {
    for (const Expression& entry : *clause) note_aliases(entry, true);
  }
  for (const sql::Definition& definition : query.with) {
    if (definition.query.empty()) note_aliases(definition.value.at(0), true);
  }
}

/// Where aliases hide columns, any part of an expression may have one.
void Expressions::note_aliases(const Expression& expression, bool at_top) {
  if (expression.kind == Kind::kStar || (!at_top && !tracer_.rules.aliases_hide_columns)) return;
  if (!expression.alias.empty()) aliases_.emplace(tracer_.fold(expression.alias), &expression);
  for (const Expression& argument : expression.arguments) note_aliases(argument, false);
}

std::optional<ValueId> Expressions::alias_value(const std::string& name) {
  const auto found = aliases_.find(tracer_.fold(name));
  if (found == aliases_.end() || open_.contains(found->second)) return std::nullopt;
  return value_of(*found->second);
}

ValueId Expressions::value_of(const Expression& expression) {
  const sql::Nesting nesting(depth_);
  const bool has_alias = !expression.alias.empty() && !each_;
  if (const auto known = alias_values_.find(&expression); has_alias && known != alias_values_.end())
    return known->second;
  if (has_alias) open_.insert(&expression);
  const ValueId value = [&] {
    switch (expression.kind) {
      case Kind::kLiteral:
        return tracer_.keep(Trace());
      case Kind::kColumn:
        return column(expression);
      case Kind::kStar:
        return each_ && has_extra(expression, "columns") ? *each_ : tracer_.keep(tracer_.whole(expand(expression)));
      case Kind::kCall:
        return call(expression);
      case Kind::kLambda:
        return tracer_.keep(
            lambda({expression.arguments.begin(), expression.arguments.end() - 1}, expression.arguments.back()));
      case Kind::kQuery:
        return tracer_.keep(subquery(tracer_.rows_of(expression.query.at(0), scope_), true));
      default:
        return tracer_.keep(untraced(fmt::format("it has what the database calls `{}`", expression.name)));
    }
  }();
  if (has_alias) open_.erase(&expression);
  if (has_alias) alias_values_.emplace(&expression, value);
  return value;
}

Trace Expressions::trace_leniently(const sql::Expressions& arguments) {
  is_lenient_ = true;
  Trace trace;
  for (const Expression& argument : arguments) trace.add(trace_of(argument));
  is_lenient_ = false;
  return trace;
}

Trace Expressions::subquery(const Rows& rows, bool gives_values) const {
  Trace trace = gives_values ? tracer_.whole(rows) : Trace();
  trace.add(rows.rows);
  return trace;
}

ValueId Expressions::field_of(ValueId whole, const std::string& name) {
  const auto& fields = tracer_.at(whole).fields;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (equal_ignoring_case(fields[i].first, name) || std::to_string(i + 1) == name) return fields[i].second;
  }
  return tracer_.keep(tracer_.trace_at(whole));
}

std::optional<ValueId> Expressions::find_column(const Expression& column) {
  Strings parts = column.path;
  parts.push_back(column.name);
  if (std::ranges::count(parameters_, tracer_.fold(parts[0])) > 0) return tracer_.keep(Trace());
  const auto listed = [](const sql::Binding& binding) {
    return !binding.meanings.empty() && !binding.meanings[0].is_rest;
  };
  // A column of a nested table has a dot in its own name.
  if (!column.path.empty() && !scope_.side_of(column)) {
    Strings joined = column.path;
    joined.back() += "." + column.name;
    const sql::Binding nested = scope_.bind(sql::column(joined));
    if (listed(nested) && !nested.has_fields) return nested.meanings[0].value;
  }

  const sql::Binding binding = scope_.bind(column);
  const bool is_bare = column.path.empty() || (binding.has_fields && !scope_.side_of(sql::column({parts[0], ""})));
  const auto with_fields = [&](ValueId value) {
    for (std::size_t i = is_bare ? 1 : 2; binding.has_fields && i < parts.size(); ++i)
      value = field_of(value, parts[i]);
    return value;
  };
  std::vector<Carried> rest;
  for (const sql::Binding::Meaning& meaning : binding.meanings) {
    if (meaning.is_rest && meaning.level == binding.meanings[0].level) rest.push_back(tracer_.at(meaning.value));
  }
  const bool is_own_column = listed(binding) && binding.meanings[0].level == 0;
  if (is_bare && !is_lenient_ && (tracer_.rules.aliases_hide_columns || !is_own_column)) {
    if (const std::optional<ValueId> alias = alias_value(parts[0])) {
      const bool may_be_column =
          !tracer_.rules.aliases_hide_columns &&
          std::ranges::any_of(rest, [](const Carried& value) { return value.table.has_value(); });
      return may_be_column ? tracer_.keep(untraced(fmt::format(
                                 "`{}` may be an alias, or a column of a table whose columns are not known", parts[0])))
                           : with_fields(*alias);
    }
  }
  if (listed(binding)) return with_fields(binding.meanings[0].value);
  if (rest.empty() ||
      (is_bare && sql::has_word(kNoColumns, lower(parts[0])) && parts[0].find('_') != std::string::npos))
    return std::nullopt;
  return tracer_.keep(unlisted(rest, binding.has_fields ? parts[is_bare ? 0 : 1] : column.name));
}

ValueId Expressions::column(const Expression& column) {
  if (const std::optional<ValueId> value = find_column(column)) return *value;
  // The name of a side stands for its whole row.
  if (const Expression star{.kind = Kind::kStar, .path = {column.name}}; scope_.side_of(star))
    return tracer_.keep(tracer_.whole(expand(star)));
  return tracer_.keep(is_lenient_ || sql::has_word(kNoColumns, lower(column.name)) ? Trace()
                                                                                   : unlisted({}, column.name));
}

/// A parameter's values are those of the lists beside the lambda, which reach the result anyway.
Trace Expressions::lambda(const sql::Expressions& parameters, const Expression& body) {
  for (const Expression& parameter : parameters) parameters_.push_back(tracer_.fold(parameter.name));
  Trace trace = trace_of(body);
  parameters_.resize(parameters_.size() - parameters.size());
  return trace;
}

/// `dictGet('table', 'column', key)` and its like.
Trace Expressions::lookup(const Expression& call) {
  const Expression& table = call.arguments[0];
  Strings path = is_text(table) ? split(replace_all(table.name, "`", ""), '.') : table.path;
  if (!is_text(table)) path.push_back(table.name);
  const Table found = tracer_.rules.resolve(path);
  Trace trace;
  const Expression& wanted = call.arguments[1];
  for (const Expression& name : wanted.kind == Kind::kCall ? wanted.arguments : sql::Expressions{wanted})
    trace.add(is_text(name) ? Trace{{{found.origin(name.name), Trace::kReaches}}}
                            : untraced("it computes the name of what it looks up"));
  trace.add_as(trace_of(call.arguments[2]), kJoins);
  for (const Expression& fallback : std::span(call.arguments).subspan(3)) trace.add(trace_of(fallback));
  return trace;
}

std::optional<Trace> Expressions::special_call(const Expression& call, const std::string& name) {
  const sql::Expressions& arguments = call.arguments;
  if (name == "exists" && !arguments.empty() && arguments[0].kind == Kind::kQuery)
    return subquery(tracer_.rows_of(arguments[0].query.at(0), scope_), false);
  if ((name.starts_with("dictget") || name.starts_with("joinget")) && arguments.size() >= 3) return lookup(call);
  if (arguments.size() != 2) return std::nullopt;
  const Expression& left = arguments[0];
  if (name == "->" && (left.kind == Kind::kColumn ? !find_column(left) : left.name == "row"))
    return lambda(left.kind == Kind::kColumn ? sql::Expressions{left} : left.arguments, arguments[1]);
  if ((name == "in" || name == "not in") && arguments[1].kind == Kind::kColumn && !find_column(arguments[1])) {
    sql::Input table{.path = arguments[1].path};
    table.path.push_back(arguments[1].name);
    Trace trace = subquery(tracer_.rows_of(table, scope_), true);
    trace.add(trace_of(left));
    return trace;
  }
  return std::nullopt;
}

ValueId Expressions::call(const Expression& call) {
  const std::string name = lower(call.name);
  if (std::optional<Trace> trace = special_call(call, name)) return tracer_.keep(std::move(*trace));
  if (sql::has_word("struct_extract array_extract tupleelement", name) && call.arguments.size() == 2 &&
      call.arguments[1].kind == Kind::kLiteral)
    return field_of(value_of(call.arguments[0]), call.arguments[1].name);
  Carried value;
  for (const Expression& argument : call.arguments) {
    if (argument.kind == Kind::kStar && name == "count" && !has_extra(argument, "columns")) continue;
    const ValueId own = value_of(argument);
    value.add(tracer_.at(own));
    if (sql::has_word("struct_pack tuple row", name))
      value.fields.emplace_back(
          argument.alias.empty() && argument.kind == Kind::kColumn ? argument.name : argument.alias, own);
  }
  if (std::ranges::count(call.arguments, Kind::kStar, &Expression::kind) > 0 ||
      std::ranges::count(call.arguments, "operator_unpack", &Expression::name) > 0)
    value.fields.clear();
  // `x.lower()` calls a function on a column.
  if (const std::optional<ValueId> subject = call.path.empty() || sql::has_word("main system", call.path[0])
                                                 ? std::nullopt
                                                 : find_column(sql::column(call.path)))
    value.add(tracer_.at(*subject));
  for (const Expression& condition : call.filter) value.add_as(trace_of(condition), kFilters);
  for (const sql::Sort& sort : call.order) value.add_as(trace_of(sort.value), kSorts);
  for (const sql::Window& window : call.over) {
    const auto [partitioned, ordered] = scope_.bind(window, query_);
    for (const Expression& key : partitioned->partition) value.add_as(trace_of(key), kGroups);
    for (const sql::Sort& sort : ordered->order) value.add_as(trace_of(sort.value), kSorts);
  }
  return tracer_.keep(std::move(value));
}

/// The fields of a struct, as columns.
void Expressions::spread(ValueId value, sql::Result& result) {
  const auto& fields = tracer_.at(value).fields;
  if (fields.empty()) result.rest.insert(tracer_.keep(tracer_.trace_at(value)));
  result.columns.insert(result.columns.end(), fields.begin(), fields.end());
}

sql::Result Expressions::expand(const Expression& star) {
  sql::Result result;
  if (!star.path.empty() && !scope_.side_of(star)) {
    spread(column(sql::column(star.path)), result);
    return result;
  }
  sql::Names names = scope_;
  names.select(star, [&](const Expression& entry) { return value_of(entry); });
  result = names.result();
  if (star.picks.empty()) return result;
  if (star.picks[0].kind == Kind::kColumn) {
    result = {};
    for (const Expression& pick : star.picks) result.columns.emplace_back(pick.name, column(pick));
  } else if (star.picks.size() == 1 && is_text(star.picks[0])) {
    std::erase_if(result.columns,
                  [&](const auto& entry) { return !jinja::Scanner(star.picks[0].name, 0, entry.first).next(); });
  } else {
    // It gives some of these, so their names hold and their places do not.
    result.rest.insert(tracer_.keep(untraced("a pattern picks it")));
  }
  return result;
}

void Expressions::select(const Expression& entry, sql::Result& result) {
  const auto add = [&](const sql::Result& more) {
    result.columns.insert(result.columns.end(), more.columns.begin(), more.columns.end());
    result.rest.insert(more.rest.begin(), more.rest.end());
    if (result.columns.size() > sql::kMaxColumns)
      throw compilation_error("A select in it has more than the limit of {} columns.", sql::kMaxColumns);
  };
  const bool is_call = entry.kind == Kind::kCall;
  if (is_call && !entry.arguments.empty() && entry.arguments[0].kind == Kind::kStar &&
      !has_extra(entry.arguments[0], "columns") && (contains(entry.name, "~~") || entry.name == "regexp_full_match")) {
    add(expand(entry.arguments[0]));  // `* like 'a%'`
    result.rest.insert(tracer_.keep(untraced("a pattern picks it")));
    return;
  }
  if (const Expression* star = entry.kind == Kind::kStar ? &entry : repeating_star(entry)) {
    sql::Result each = expand(*star);
    const bool renames = !entry.alias.empty() || has_extra(entry, "ColumnsApplyTransformer");
    for (auto& [name, value] : each.columns) {
      if (star != &entry) {
        each_ = value;
        value = value_of(entry);
        each_.reset();
      }
      if (renames) name = "";
    }
    if (!each.rest.empty() && (renames || star != &entry)) each.rest = {tracer_.keep(untraced("a pattern picks it"))};
    return add(each);
  }
  const ValueId value = value_of(entry);
  if (is_call && entry.alias.empty() && sql::has_word("unnest untuple", lower(entry.name)) && !entry.arguments.empty())
    return spread(value_of(entry.arguments[0]), result);
  result.columns.emplace_back(entry.alias.empty() && entry.kind == Kind::kColumn ? entry.name : entry.alias, value);
}

}  // namespace flowstone::lineage
