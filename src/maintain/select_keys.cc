#include "maintain/select_keys.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

namespace flowstone::maintain {
namespace {

using sql::Expression;
using sql::Join;
using Kind = Expression::Kind;
using Literal = Expression::Literal;

/// Functions of a date or a time that never fall as it rises.
constexpr std::string_view kCalendar =
    "date_trunc datetrunc year todate todate32 toyear tomonday toyyyymm toyyyymmdd tostartofyear tostartofquarter "
    "tostartofmonth tostartofweek tostartofday tostartofhour tostartofminute";

/// A column of a side. Columns that a condition makes equal share the keys of one of them.
struct Cell {
  std::size_t equal;  ///< Itself, or a cell that it is known to equal.
  std::string domain;
  std::map<std::pair<std::size_t, std::size_t>, SliceKey> keys;  ///< By side and input.
};

/// A cell, inside of calendar functions. Cell 0 stands for any other expression.
struct Term {
  std::size_t cell = 0;
  std::vector<std::pair<std::string, std::string>> calls;  ///< The text before and after the argument.
};

void add_conjuncts(const Expression& condition, std::vector<const Expression*>& out) {
  if (condition.kind != Kind::kCall || condition.name != "and") return out.push_back(&condition);
  for (const Expression& part : condition.arguments) add_conjuncts(part, out);
}

void add_windows(const Expression& value, std::vector<const sql::Window*>& out) {
  for (const sql::Window& window : value.over) out.push_back(&window);
  for (const Expression& part : value.arguments) add_windows(part, out);
  for (const Expression& part : value.filter) add_windows(part, out);
  for (const sql::Sort& sort : value.order) add_windows(sort.value, out);
}

/// A `group by` needs no step here. Whatever is selected beside its aggregates has one value in each group, so the rows
/// that have that value are all that the group depends on.
class Select {
 public:
  Select(const sql::Query& query, const Survey& survey, const Dialect& dialect, std::vector<Lineage>& lineages)
      : query_(query),
        survey_(survey),
        dialect_(dialect),
        lineages_(lineages),
        sides_(sql::sides_of(query)),
        names_(dialect.traits().case_sensitive) {
    for (const Expression& entry : query.columns) {
      for (const Expression& named : entry.kind == Kind::kStar ? entry.arguments : sql::Expressions()) {
        aliases_.emplace(lower(named.alias), nullptr);
      }
      for (const Expression& renamed : entry.dropped) aliases_.emplace(lower(renamed.alias), nullptr);
      if (!entry.alias.empty()) aliases_.emplace(lower(entry.alias), &entry);
    }
  }

  Rows run(const std::vector<Rows>& sides) {
    const Survey::Reads& reads = survey_.reads.at(&query_);
    for (const Rows& side : sides) add_side(side);
    for (const auto& [a, b] : equalities(query_.where)) unite(a, b);
    for (std::size_t cell = 0; cell < cells_.size(); ++cell) terms_.push_back({cell});
    for (const Expression& entry : query_.columns) {
      if (entry.kind == Kind::kStar && !entry.source.extras.empty()) return unknown_rows(reads.all);
      names_.select(entry, [&](const Expression& value) {
        terms_.push_back(term(value, lower(value.alias)));
        return terms_.size() - 1;
      });
    }
    if (!names_.result().rest.empty()) return unknown_rows(reads.all);
    const std::vector<std::vector<Term>> partitions = this->partitions();
    Rows rows{{}, reads.all};
    for (const auto& [name, index] : names_.result().columns) {
      const Term& own = terms_[index];
      const auto keeps = [&](const std::vector<Term>& keys) {
        return std::ranges::any_of(keys, [&](const Term& key) { return follows_from(own, key); });
      };
      Lineage lineage{domain_of(own)};
      if (has_keys_ && std::ranges::all_of(partitions, keeps)) {
        for (const std::size_t input : reads.all) {
          if (reads.in_expressions.contains(input)) continue;
          if (std::optional<SliceKey> key = key_for(own, input, sides)) lineage.keys[input] = std::move(*key);
        }
      }
      rows.columns.emplace_back(name, lineages_.size());
      lineages_.push_back(std::move(lineage));
    }
    return rows;
  }

 private:
  using Pairs = std::vector<std::pair<std::size_t, std::size_t>>;

  void add_side(const Rows& rows) {
    const std::size_t side = columns_.size();
    const Join* join = sides_[side].join;
    Pairs pairs;
    for (const std::string& name : join != nullptr ? join->shared : Strings()) pairs.emplace_back(bare(name), 0);
    const std::size_t first = cells_.size();
    sql::Result& own = columns_.emplace_back(sql::Result{.rest = rows.rest});
    for (const auto& [name, value] : rows.columns) {
      own.columns.emplace_back(name, cells_.size());
      Cell& cell = cells_.emplace_back(Cell{cells_.size(), lineages_[value].domain});
      for (const auto& [input, key] : lineages_[value].keys) cell.keys[{side, input}] = key;
    }
    names_.add_side(sides_[side], own);
    if (join == nullptr) return;

    for (std::size_t i = 0; i < pairs.size(); ++i) {
      pairs[i].second = in_side(side, join->shared[i]).value_or(0);
      // The joined column gets a type that holds both.
      if (!are_alike(pairs[i].first, pairs[i].second)) cells_[pairs[i].first].domain.clear();
    }
    std::ranges::copy(equalities(join->on), std::back_inserter(pairs));
    has_keys_ &= join->match == Join::Match::kAll;
    if (join->kind == Join::Kind::kInner || join->kind == Join::Kind::kCross) {
      for (const auto& [a, b] : pairs) unite(a, b);
      return;
    }
    has_keys_ &= join->kind == Join::Kind::kLeft || join->kind == Join::Kind::kSemi || join->kind == Join::Kind::kAnti;
    // A left row looks only at the right rows that equal it. Whether a right column is NULL depends on all of them.
    for (const auto& [a, b] : pairs) {
      const auto [left, right] = std::minmax(a, b);
      if (left < first && right >= first && are_alike(left, right))
        cells_[root(left)].keys.insert(cells_[right].keys.begin(), cells_[right].keys.end());
    }
    for (std::size_t cell = first; cell < cells_.size(); ++cell) cells_[cell].keys.clear();
  }

  Pairs equalities(const sql::Expressions& conditions) {
    std::vector<const Expression*> conjuncts;
    for (const Expression& condition : conditions) add_conjuncts(condition, conjuncts);
    Pairs pairs;
    for (const Expression* each : conjuncts) {
      if (each->kind != Kind::kCall || each->name != "=" || each->arguments.size() != 2) continue;
      const Term a = term(each->arguments[0], "");
      const Term b = term(each->arguments[1], "");
      if (a.calls.empty() && b.calls.empty()) pairs.emplace_back(a.cell, b.cell);
    }
    return pairs;
  }

  bool are_alike(std::size_t a, std::size_t b) const {
    return !cells_[a].domain.empty() && cells_[a].domain == cells_[b].domain;
  }

  std::size_t root(std::size_t cell) const {
    while (cells_[cell].equal != cell) cell = cells_[cell].equal;
    return cell;
  }

  void unite(std::size_t a, std::size_t b) {
    if (!are_alike(a, b) || root(a) == root(b)) return;
    Cell& joined = cells_[root(b)];
    cells_[root(a)].keys.insert(joined.keys.begin(), joined.keys.end());
    joined.equal = root(a);
  }

  /// Nothing if the side has no column of the name, and 0 if it has several.
  std::optional<std::size_t> in_side(std::size_t side, std::string_view name) const {
    std::optional<std::size_t> found;
    for (const auto& [own, cell] : columns_[side].columns) {
      if (dialect_.same_name(own, name)) found = found ? 0 : cell;
    }
    return found;
  }

  /// The cell that a name with no side means, or 0 if that is not certain.
  std::size_t bare(std::string_view name) const {
    std::optional<std::size_t> found;
    for (std::size_t side = 0; side < columns_.size(); ++side) {
      const std::optional<std::size_t> own = in_side(side, name);
      if (!found && !columns_[side].rest.empty()) return 0;
      if (!own) continue;
      const auto is_it = [&](const std::string& shared) { return dialect_.same_name(shared, name); };
      if (found && root(*found) != root(*own) && std::ranges::none_of(sides_[side].join->shared, is_it)) return 0;
      if (!found) found = own;
    }
    return found.value_or(0);
  }

  bool is_column(std::string_view name) const {
    for (std::size_t side = 0; side < columns_.size(); ++side) {
      if (!columns_[side].rest.empty() || in_side(side, name)) return true;
    }
    return false;
  }

  std::size_t qualified(const Expression& column) const {
    const std::string& qualifier = column.path.back();
    std::optional<std::size_t> found;
    for (std::size_t side = 0; side < columns_.size(); ++side) {
      const sql::Input& input = *sides_[side].input;
      // The name may mean a field of such a column.
      if (in_side(side, column.path.front())) return 0;
      if (!dialect_.same_name(input.alias.empty() && !input.path.empty() ? input.path.back() : input.alias, qualifier))
        continue;
      found = found ? 0 : in_side(side, column.name).value_or(0);
    }
    return aliases_.contains(lower(column.path.front())) ? 0 : found.value_or(0);
  }

  /// The engines differ in whether an alias or a column comes first, so a name that is both must mean the same.
  /// `own_alias` is that of the entry which holds the name.
  Term named(const Expression& column, const std::string& own_alias) {
    const std::string name = lower(column.name);
    if (survey_.aliases.contains(name)) return {};
    if (name == own_alias || !aliases_.contains(name)) return {bare(column.name)};
    const Expression* entry = aliases_.find(name)->second;
    if (entry == nullptr || aliases_.count(name) > 1 || !dialect_.same_name(entry->alias, column.name) ||
        !resolving_.insert(name).second)
      return {};
    const Term aliased = term(*entry, name);
    resolving_.erase(name);
    return !is_column(column.name) || follows_from({bare(column.name)}, aliased) ? aliased : Term{};
  }

  Term term(const Expression& value, const std::string& own_alias) {
    if (!value.source.extras.empty()) return {};
    if (value.kind == Kind::kColumn && value.literal != Literal::kInteger)
      return value.path.empty() ? named(value, own_alias) : Term{qualified(value)};
    if (value.kind != Kind::kCall || !value.over.empty() || !value.path.empty()) return {};
    const std::string name = lower(value.name);
    if (name == "cast" && value.arguments.size() == 2 && lower(value.arguments[1].name) == "date")
      return called(term(value.arguments[0], own_alias), "cast(", " as date)");
    if (!sql::has_word(kCalendar, name)) return {};
    std::optional<Term> argument;
    std::string before = value.name + "(";
    std::string after;
    for (const Expression& each : value.arguments) {
      const bool is_word = each.literal == Literal::kString && is_plain_name(replace_all(each.name, "/", ""));
      if (each.kind == Kind::kLiteral && (is_word || each.literal == Literal::kInteger)) {
        const std::string text = is_word ? dialect_.literal(each.name) : each.name;
        (argument ? after : before) += argument ? ", " + text : text + ", ";
      } else {
        argument = argument ? Term{} : term(each, own_alias);
      }
    }
    return called(argument.value_or(Term{}), before, after + ")");
  }

  Term called(Term argument, std::string before, std::string after) const {
    const std::string& domain = cells_[argument.cell].domain;
    if (domain.empty() || domain == kIntegers) return {};
    argument.calls.emplace_back(std::move(before), std::move(after));
    return argument;
  }

  static std::string inside(const Term& term, std::string text) {
    for (const auto& [before, after] : term.calls) text = concat({before, text, after});
    return text;
  }

  std::string domain_of(const Term& term) const { return inside(term, cells_[term.cell].domain); }

  /// Whether rows with the same `key` have the same `value`.
  bool follows_from(const Term& value, const Term& key) const {
    return key.cell != 0 && root(key.cell) == root(value.cell) && key.calls.size() <= value.calls.size() &&
           std::equal(key.calls.begin(), key.calls.end(), value.calls.begin());
  }

  /// The keys of each step that looks at several rows together, other than grouping.
  std::vector<std::vector<Term>> partitions() {
    std::vector<const sql::Window*> windows;
    for (const sql::Expressions* list : {&query_.columns, &query_.qualify, &query_.having, &query_.first_by}) {
      for (const Expression& value : *list) add_windows(value, windows);
    }
    for (const sql::Sort& sort : query_.order) {
      add_windows(sort.value, windows);
      has_keys_ &= !sort.fills;
    }
    has_keys_ &= !query_.is_limited() && query_.source.extras.empty();
    std::vector<std::vector<Term>> all;
    const auto add = [&](const sql::Expressions& keys) {
      all.emplace_back();
      for (const Expression& key : keys) all.back().push_back(term(key, ""));
    };
    for (const sql::Window* window : windows) add(names_.bind(*window, query_).first->partition);
    if (!query_.first_by.empty()) add(query_.first_by);
    return all;
  }

  /// Each side that reads the input must have the same key.
  std::optional<SliceKey> key_for(const Term& term, std::size_t input, const std::vector<Rows>& sides) const {
    const auto& keys = cells_[root(term.cell)].keys;
    std::optional<SliceKey> key;
    for (std::size_t side = 0; side < sides.size(); ++side) {
      if (!sides[side].reads.contains(input)) continue;
      const auto own = keys.find({side, input});
      if (own == keys.end() || (key && key->sql != own->second.sql)) return std::nullopt;
      key = own->second;
    }
    if (key) key->sql = inside(term, key->sql);
    return key;
  }

  const sql::Query& query_;
  const Survey& survey_;
  const Dialect& dialect_;
  std::vector<Lineage>& lineages_;
  const std::vector<sql::Side> sides_;
  sql::Names names_;                  ///< Its values are indexes in `terms_`, which starts with one for each cell.
  std::vector<sql::Result> columns_;  ///< The cells of each side that has been added.
  std::vector<Cell> cells_ = {{0}};
  std::vector<Term> terms_;
  std::multimap<std::string, const Expression*> aliases_;  ///< Null for one that a star gives.
  std::set<std::string> resolving_;
  bool has_keys_ = true;
};

}  // namespace

Rows select_rows(const sql::Query& query, const std::vector<Rows>& sides, const Survey& survey, const Dialect& dialect,
                 std::vector<Lineage>& lineages) {
  return Select(query, survey, dialect, lineages).run(sides);
}

}  // namespace flowstone::maintain
