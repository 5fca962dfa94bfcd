#include "sql/binder.h"

#include <charconv>

#include "base/error.h"

namespace flowstone::sql {
namespace {

using Kind = Expression::Kind;

void add_sides(const Input& input, const Join* join, std::vector<Side>& out) {
  if (input.kind != Input::Kind::kJoin) return out.push_back({&input, join});
  add_sides(input.inputs.at(0), join, out);
  add_sides(input.inputs.at(1), &input.join, out);
}

void add_columns(const Expression& expression, std::vector<const Expression*>& out) {
  if (expression.kind == Kind::kColumn) out.push_back(&expression);
  for (const Expression& argument : expression.arguments) add_columns(argument, out);
}

std::optional<std::size_t> look_up(const std::map<std::string, std::size_t>& map, const std::string& name) {
  const auto found = map.find(name);
  return found == map.end() ? std::nullopt : std::optional(found->second);
}

std::size_t number_in(std::string_view digits) {
  std::size_t number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return number;
}

}  // namespace

std::vector<Side> sides_of(const Query& query) {
  std::vector<Side> sides;
  for (const Input& input : query.from) add_sides(input, nullptr, sides);
  return sides;
}

std::vector<const Expression*> columns_in(const Expression& expression) {
  std::vector<const Expression*> columns;
  add_columns(expression, columns);
  return columns;
}

bool has_subquery(const Expression& expression) {
  return expression.kind == Kind::kQuery || std::ranges::any_of(expression.arguments, has_subquery);
}

void Names::add_side(const Side& side, const Result& result) {
  const Input& input = *side.input;
  const std::string& name = input.alias.empty() && !input.path.empty() ? input.path.back() : input.alias;
  if (!name.empty()) side_places_.emplace(fold(name), sides_.size());
  sides_.push_back({side.join, result});
  for (const auto& [column, value] : result.columns) sides_.back().values.emplace(fold(column), value);
  inputs_.insert(sides_.back().values.begin(), sides_.back().values.end());
  rest_.insert(result.rest.begin(), result.rest.end());
}

std::optional<std::size_t> Names::side_of(const Expression& column) const {
  return column.path.empty() ? std::nullopt : look_up(side_places_, fold(column.path.back()));
}

Binding Names::bind(const Expression& column) const {
  if (column.literal == Expression::Literal::kInteger) return bind_place(number_in(column.name.substr(1)));
  Strings parts = column.path;
  parts.push_back(column.name);
  // A schema may come before the side's name, and the fields of a struct after the column's.
  for (std::size_t part = parts.size() - 1; part > 0; --part) {
    int level = 0;
    for (const Names* names = this; names != nullptr; names = names->outer_, ++level) {
      const std::optional<std::size_t> place = look_up(names->side_places_, fold(parts[part - 1]));
      if (!place) continue;
      const Entry& side = names->sides_[*place];
      Binding out{.has_fields = part + 1 < parts.size()};
      if (const std::optional<ValueId> value = look_up(side.values, fold(parts[part]))) {
        out.meanings.push_back({*value, false, level});
      } else {
        for (const ValueId rest : side.result.rest) out.meanings.push_back({rest, true, level});
      }
      return out;
    }
  }
  Binding out = bind_bare(fold(parts[0]));
  out.has_fields = parts.size() > 1;
  return out;
}

Binding Names::bind_place(std::size_t number) const {
  Binding out;
  for (const Entry& side : sides_) {
    // Columns that are not listed hide the places of those that are.
    for (const ValueId rest : side.result.rest) out.meanings.push_back({rest, true, 0});
    const auto& columns = side.result.columns;
    if (number > 0 && number <= columns.size()) {
      out.meanings.push_back({columns[number - 1].second, false, 0});
      break;
    }
    number -= columns.size();
  }
  return out;
}

Binding Names::bind_bare(const std::string& name) const {
  Binding out;
  int level = 0;
  const auto add = [&](const Values& values) {
    const std::optional<ValueId> value = look_up(values, name);
    if (value) out.meanings.push_back({*value, false, level});
    return value.has_value();
  };
  bool is_listed = false;
  for (const Names* names = this; names != nullptr && !is_listed; names = names->outer_, ++level) {
    is_listed = add(names->inputs_);
    add(names->aliases_);
    const Names* definer = level == 0 ? this : nullptr;
    while (definer != nullptr && !add(definer->defined_)) definer = definer->outer_;
    if (!is_listed) {
      for (const ValueId rest : names->rest_) out.meanings.push_back({rest, true, level});
    }
    add(names->shadows_);
  }
  return out;
}

void Names::select(const Expression& entry, const ValueOf& value_of) {
  if (entry.kind == Kind::kStar) return expand(entry, value_of);
  const ValueId value = value_of(entry);
  add_column(entry.alias.empty() && entry.kind == Kind::kColumn ? entry.name : entry.alias, value);
  add_alias(entry, value);
}

void Names::add_column(const std::string& name, ValueId value) {
  if (result_.columns.size() == kMaxColumns)
    throw compilation_error("A select in it has more than the limit of {} columns.", kMaxColumns);
  if (!name.empty()) result_places_.emplace(fold(name), result_.columns.size());
  result_.columns.emplace_back(name, value);
}

void Names::add_alias(const Expression& entry, ValueId value) {
  if (entry.alias.empty()) return;
  const std::string name = fold(entry.alias);
  const auto is_same = [&](const Expression* read) { return fold(read->name) == name; };
  (std::ranges::any_of(columns_in(entry), is_same) ? shadows_ : aliases_)[name] = value;
}

void Names::expand(const Expression& star, const ValueOf& value_of) {
  // The columns that the star changes, by the side that each is limited to and its name.
  constexpr std::size_t kAnySide = -1;
  std::map<std::pair<std::size_t, std::string>, const Expression*> changes;
  for (const Expression& entry : star.dropped) changes[{side_of(entry).value_or(kAnySide), fold(entry.name)}] = &entry;
  for (const Expression& entry : star.arguments) changes[{kAnySide, fold(entry.alias)}] = &entry;
  std::set<const Expression*> applied;
  const auto apply = [&](const Expression& change) {
    if (!change.alias.empty() && applied.insert(&change).second) select(change, value_of);
  };

  std::set<std::string> seen;
  const std::optional<std::size_t> only = side_of(star);
  for (std::size_t i = 0; i < sides_.size(); ++i) {
    const Join* join = star.path.empty() ? sides_[i].join : nullptr;
    if ((!star.path.empty() && only != i) || (join != nullptr && join->hides_right)) continue;
    std::set<std::string> shared;
    for (const std::string& name : join != nullptr ? join->shared : Strings()) shared.insert(fold(name));
    for (const auto& [name, value] : sides_[i].result.columns) {
      const std::string key = fold(name);
      const bool is_repeat = !seen.insert(key).second && !key.empty();
      if (is_repeat && join != nullptr && (join->natural || shared.contains(key))) continue;
      auto change = changes.find({i, key});
      if (change == changes.end()) change = changes.find({kAnySide, key});
      if (change == changes.end()) {
        add_column(name, star.path.empty() ? look_up(merged_, key).value_or(value) : value);
      } else {
        apply(*change->second);
      }
    }
    result_.rest.insert(sides_[i].result.rest.begin(), sides_[i].result.rest.end());
  }
  // What is left changes columns that are not listed.
  for (const Expression& entry : star.arguments) apply(entry);
  for (const Expression& entry : star.dropped) apply(entry);
}

std::optional<std::size_t> Names::place_of(const Expression& key) const {
  if (key.kind == Kind::kColumn && key.path.empty()) return look_up(result_places_, fold(key.name));
  const bool is_number = key.kind == Kind::kLiteral && key.literal == Expression::Literal::kInteger;
  const std::size_t number = is_number ? number_in(key.name) : 0;
  return number > 0 && number <= result_.columns.size() ? std::optional(number - 1) : std::nullopt;
}

std::pair<const Window*, const Window*> Names::bind(const Window& window, const Query& query) const {
  std::pair found(&window, &window);
  const Window* next = &window;
  // The count of steps ends a cycle of names.
  for (std::size_t step = 0; step < query.windows.size() && !next->base.empty(); ++step) {
    const std::string base = fold(next->base);
    const auto named = std::ranges::find(query.windows, base, [&](const Window& each) { return fold(each.name); });
    if (named == query.windows.end()) break;
    next = &*named;
    if (found.first->partition.empty()) found.first = next;
    if (found.second->order.empty()) found.second = next;
  }
  return found;
}

}  // namespace flowstone::sql
