#include <algorithm>
#include <utility>
#include <vector>

#include "check/spelling.h"
#include "check/tracer.h"

namespace flowstone::check {
namespace {

using sql::columns_in;
using sql::Expression;
using sql::Expressions;
using sql::Query;
using Kind = Expression::Kind;
using Conditions = std::vector<const Expression*>;

Conditions conjuncts(const Expressions& conditions) {
  Conditions out;
  add_conjuncts(conditions, out);
  return out;
}

bool has_aggregate(const Expression& expression) {
  return expression.aggregate || !expression.over.empty() || std::ranges::any_of(expression.arguments, has_aggregate);
}

/// One select, in the order in which its clauses apply.
class Select {
 public:
  Select(Tracer& tracer, const Query& query, Scope& scope)
      : tracer_(tracer), terms_(tracer.out.terms), query_(query), scope_(scope), inputs_(sql::sides_of(query)) {}

  Rows run() {
    Conditions conditions;
    for (const sql::Side& side : inputs_) {
      sides_.push_back(tracer_.rows_of(*side.input, scope_));
      scope_.add_side(side, sides_.back());
      if (side.join != nullptr) add_conjuncts(side.join->on, conditions);
    }
    add_conjuncts(query_.where, conditions);
    for (const Expression& column : query_.columns)
      scope_.select(column, [&](const Expression& value) { return term(value); });
    static_cast<sql::Result&>(rows_) = scope_.result();
    join(conditions);
    for (const Expression* condition : conditions) filter(*condition);
    find_self_joins();
    if (query_.group_all || !query_.group.empty()) group();
    for (const Expression* condition : conjuncts(query_.having)) filter(*condition);
    for (const Expression* condition : conjuncts(query_.qualify)) term(*condition);
    add_windows();
    for (const Expression* condition : conjuncts(query_.qualify)) filter(*condition);
    deduplicate();
    if (rows_.compared) tracer_.mark(rows_, &Step::compared);
    return std::move(rows_);
  }

 private:
  /// An expression is traced once, so that its windows and subqueries are.
  TermId term(const Expression& expression) {
    if (const auto known = traced_.find(&expression); known != traced_.end()) return known->second;
    const TermId id = new_term(expression);
    return traced_[&expression] = id;
  }

  TermId new_term(const Expression& expression) {
    if (expression.kind == Kind::kColumn) return column_term(expression, scope_, terms_);
    if (expression.kind == Kind::kQuery) return subquery(tracer_.rows_of(expression.query[0], scope_));
    // A parser may give `>= all (...)` as `max(*)` of that subquery.
    if (expression.kind == Kind::kStar && sides_.size() == 1 && sides_[0].is_stored() && sides_[0].columns.size() == 1)
      return sides_[0].columns[0].second;
    const bool is_window = !expression.over.empty();
    const bool is_call = expression.kind == Kind::kCall || expression.kind == Kind::kLambda;
    Term out{is_window ? Term::Kind::kSummary : (is_call ? Term::Kind::kCall : Term::Kind::kConstant),
             lower(expression.name)};
    for (const Expression& argument : expression.arguments) {
      const bool is_set = expression.name == "in" && !out.arguments.empty() && argument.kind == Kind::kColumn;
      const Rows* cte = is_set ? scope_.find_cte(argument.name) : nullptr;
      out.arguments.push_back(cte != nullptr ? subquery(*cte) : term(argument));
    }
    if (is_window) windows_.push_back(&expression);
    return terms_.add(std::move(out));
  }

  TermId subquery(const Rows& rows) {
    Term inner{.kind = Term::Kind::kSubquery, .reads_stored = rows.reads_stored, .reads_batch = rows.is_batch};
    if (!rows.columns.empty()) inner.arguments.push_back(rows.columns[0].second);
    const TermId id = terms_.add(std::move(inner));
    tracer_.out.subqueries[id] = {rows.tables, rows.passed, rows.skips_newest};
    if (rows.links.empty()) return id;
    correlated_.push_back(rows);
    // Its value follows from those that it is tied by.
    Term tied{Term::Kind::kCall, "", {rows.links.begin(), rows.links.end()}};
    tied.arguments.push_back(id);
    return terms_.add(std::move(tied));
  }

  /// Whether it equates the values of two inputs.
  bool is_link(const Expression& condition) {
    const auto varies = [&](const Expression& side) {
      const Term& value = terms_[term(side)];
      return !columns_in(side).empty() && (value.reads_row || value.kind == Term::Kind::kStored);
    };
    return condition.name == "=" && condition.arguments.size() == 2 && std::ranges::all_of(condition.arguments, varies);
  }

  void link(const Expression& condition) {
    const auto is_outer = [&](const Expression* column) { return !column->path.empty() && !scope_.side_of(*column); };
    const auto columns = columns_in(condition);
    const bool correlates = std::ranges::any_of(columns, is_outer);
    if (!is_link(condition)) {
      const auto elsewhere = [&](const Expression* column) {
        return scope_.side_of(*column) != scope_.side_of(*columns[0]);
      };
      only_equalities_ &= std::ranges::none_of(columns, elsewhere) || terms_[term(condition)].reads_stored;
      return;
    }
    TermId a = term(condition.arguments[0]);
    TermId b = term(condition.arguments[1]);
    if (terms_[a].reads_stored) std::swap(a, b);
    if (correlates) rows_.links.insert(a);
    if (terms_[b].reads_stored) return static_cast<void>(lookups_.insert(a));
    (a == b ? same_ : others_).insert({a, b});
    equal_.emplace_back(a, b);
  }

  void join(const Conditions& conditions) {
    for (const Expression* condition : conditions) link(*condition);
    const bool has_stored = std::ranges::any_of(sides_, &Rows::is_stored);
    for (const sql::Side& side : inputs_) {
      if (side.join == nullptr) continue;
      for (const std::string& name : side.join->shared) {
        const TermId id = column_term(sql::column({name}), scope_, terms_);
        same_.insert(id);
        if (has_stored) lookups_.insert(id);
      }
    }
    reads_whole_ = std::ranges::any_of(sides_, [](const Rows& side) { return !side.is_batch && !side.tables.empty(); });
    // In a self-join the two columns are of different rows, which names alone cannot tell.
    for (const auto& [a, b] : reads_whole_ && !has_repeated_table() ? equal_ : decltype(equal_){}) terms_.equate(a, b);
    for (std::size_t i = 0; i < sides_.size(); ++i) add_side(inputs_[i].join, sides_[i]);
    if (sides_.size() == 1) rows_.grouping = sides_[0].grouping;
  }

  bool has_repeated_table() const {
    std::set<std::string> seen;
    return std::ranges::any_of(inputs_, [&](const sql::Side& side) {
      return !side.input->path.empty() && !seen.insert(lower(side.input->path.back())).second;
    });
  }

  void add_side(const sql::Join* join, Rows& side) {
    const sql::Join::Kind kind = join != nullptr ? join->kind : sql::Join::Kind::kCross;
    if (kind == sql::Join::Kind::kAnti && side.is_stored()) return exclude_stored();
    if (side.is_batch && reads_whole_ && kind == sql::Join::Kind::kSemi) {
      side.filters = same_;
      side.filters.insert(others_.begin(), others_.end());
      side.steps.clear();
    } else if (side.is_batch && reads_whole_ && side.grouping) {
      // The groups that have new rows pick all their rows from the other input.
      Step& step = tracer_.out.steps[*side.grouping];
      step.joined = true;
      if (!step.by_all) side.filters = step.by;
    }
    rows_.absorb(side);
    tracer_.add_passed(rows_, side.passed, "and");
  }

  void exclude_stored() {
    rows_.is_batch = rows_.compared = true;
    rows_.filters.insert(lookups_.begin(), lookups_.end());
  }

  void filter(const Expression& condition) {
    const TermId id = term(condition);
    const std::string shape = signature(condition, false);
    const std::string text = signature(condition, true);
    tracer_.out.conditions.insert({shape, text});
    note_first_rank(terms_[id]);
    // Other constants may differ between two renders for reasons of their own.
    const bool is_new =
        tracer_.full != nullptr && !tracer_.full->conditions.contains(is_inequality(terms_[id].name) ? text : shape);
    rows_.skips_newest |= rows_.is_stored() && skips_newest(terms_[id]);
    if (is_link(condition) || rows_.is_stored()) return;
    if (!is_new && !terms_[id].reads_stored && !terms_[id].reads_batch)
      return static_cast<void>(rows_.standing.insert(id));
    if (!terms_[id].reads_row) {
      if (terms_[id].reads_stored && !lookups_.empty()) exclude_stored();
      return;
    }
    rows_.is_batch = true;
    rows_.filters.insert(id);
    tracer_.add_passed(rows_, id, "and");
    rows_.compared |= terms_[id].reads_stored && is_one_of(terms_[id].name, {"not", "notin"});
    for (const Expression* column : columns_in(condition)) {
      const std::size_t side = column->path.empty() ? 0 : scope_.side_of(*column).value_or(sides_.size());
      if (side < sides_.size()) sides_[side].is_batch = true;
    }
  }

  /// As `day < current_date` and `day < (select max(day) ...)` do.
  bool skips_newest(const Term& condition) const {
    if (!is_one_of(condition.name, {"<", ">"}) || condition.arguments.size() != 2) return false;
    const Term& limit = terms_[condition.arguments[condition.name == "<" ? 1 : 0]];
    return limit.kind == Term::Kind::kSubquery ? limit.reads_stored : clock_grid(limit.name) == Grid::days();
  }

  void note_first_rank(const Term& condition) {
    if (condition.arguments.size() != 2) return;
    for (const std::size_t side : {0, 1}) {
      const auto window = tracer_.windows.find(condition.arguments[side]);
      const std::string test = condition.name + terms_[condition.arguments[1 - side]].name;
      if (window != tracer_.windows.end() && (test == "=1" || (side == 0 && is_one_of(test, {"<=1", "<2"}))))
        tracer_.out.steps[window->second].first_kept = true;
    }
  }

  std::size_t add_step(Step step) {
    step.cte = lower(scope_.cte);
    step.on_batch = rows_.is_batch;
    step.filters = rows_.filters;
    tracer_.out.steps.push_back(std::move(step));
    return *rows_.steps.insert(tracer_.out.steps.size() - 1).first;
  }

  void find_self_joins() {
    std::set<std::string> seen;
    for (const std::vector<Rows>* sides : {&sides_, &correlated_}) {
      for (const Rows& side : *sides) {
        for (const std::string& table : side.is_batch ? side.tables : std::set<std::string>{}) {
          if (seen.insert(table).second) continue;
          const bool joins = sides == &sides_;
          add_step({.kind = Step::Kind::kSelfJoin,
                    .name = table,
                    .by = joins ? same_ : side.links,
                    .plain = joins && only_equalities_});
          return;
        }
      }
    }
  }

  /// The terms of `group by` and the like, where a number or an alias means a column of the result.
  TermSet keys(const Expressions& list) {
    TermSet out;
    for (const Expression& key : list) {
      const std::optional<std::size_t> place = scope_.place_of(key);
      out.insert(place ? rows_.columns[*place].second : term(key));
    }
    return out;
  }

  bool is_filtered_on(TermId id) const { return terms_[id].reads_row && terms_.reach(rows_.filters).contains(id); }

  /// Whether the newest rows of a group are enough to work it out.
  bool is_latest(const Term& value) const {
    if (is_one_of(value.name, {"any", "any_value", "anylast", "last"})) return true;
    return is_one_of(value.name, {"max", "argmax", "arg_max", "max_by"}) && !value.arguments.empty() &&
           is_filtered_on(value.arguments.back());
  }

  void group() {
    Step step{.kind = Step::Kind::kGroup, .by = keys(query_.group)};
    for (const Expression& column : query_.columns) {
      if (query_.group_all && column.kind != Kind::kStar && !has_aggregate(column)) step.by.insert(term(column));
    }
    step.by_all = query_.group_all && rows_.is_open();
    if (gathers_whole_input(step.by)) rows_.filters = shared_with(step.by);
    for (auto& [name, id] : rows_.columns) {
      if (terms_[id].kind == Term::Kind::kSummary) continue;
      // `count(*)` names no column, so it looks like a constant.
      const auto counts = [&](TermId part) {
        return terms_[part].kind == Term::Kind::kCall && terms_[part].name.starts_with("count");
      };
      if (step.by.contains(id) ||
          (terms_.determine(step.by, {id}) && std::ranges::none_of(terms_.reach({id}), counts) && !sums_constant(id)))
        continue;
      step.plain &= is_latest(terms_[id]);
      id = terms_.add({Term::Kind::kSummary, "", {id}});
      step.values.insert(id);
    }
    rows_.grouping = add_step(std::move(step));
  }

  bool sums_constant(TermId id) const { return terms_[id].kind == Term::Kind::kCall && terms_[id].name == "sum"; }

  /// The values by which the inputs are joined, as far as they are among these.
  TermSet shared_with(const TermSet& by) const {
    TermSet out = by;
    std::erase_if(out, [&](TermId id) { return !same_.contains(id) && !others_.contains(id); });
    return out;
  }

  /// As when new orders are joined to all their lines, and those are summed for each order.
  bool gathers_whole_input(const TermSet& by) {
    const auto is_whole = [&](const Expression* column) {
      const std::optional<std::size_t> side = scope_.side_of(*column);
      return side && !sides_[*side].is_batch;
    };
    if (!reads_whole_ || !rows_.is_batch || shared_with(by).empty()) return false;
    bool gathers = false;
    for (const Expression& column : query_.columns) {
      if (terms_.determine(by, {term(column)}) || is_latest(terms_[term(column)])) continue;
      if (!std::ranges::all_of(columns_in(column), is_whole)) return false;
      gathers = true;
    }
    return gathers;
  }

  /// False if the order puts the oldest row first, which a later batch would then replace.
  bool may_put_latest_first(const std::vector<sql::Sort>& order, const TermSet& by) {
    const auto first =
        std::ranges::find_if(order, [&](const sql::Sort& sort) { return !by.contains(term(sort.value)); });
    return first == order.end() || first->descending || !is_filtered_on(term(first->value));
  }

  void add_windows() {
    for (const Expression* window : std::exchange(windows_, {})) {
      Step step{.name = window->name, .values = {term(*window)}};
      const auto [partitioned, ordered] = scope_.bind(window->over[0], query_);
      for (const Expression& key : partitioned->partition) step.by.insert(term(key));
      step.plain = may_put_latest_first(ordered->order, step.by);
      step.first_kept = is_latest(terms_[term(*window)]) || window->name == "first_value";
      tracer_.windows[term(*window)] = add_step(std::move(step));
    }
  }

  void deduplicate() {
    if (query_.distinct) {
      Step step{.kind = Step::Kind::kDistinct, .by_all = rows_.is_open()};
      for (const auto& column : rows_.columns) step.by.insert(column.second);
      rows_.grouping = add_step(std::move(step));
    }
    if (!query_.first_by.empty()) {
      const TermSet by = keys(query_.first_by);
      add_step({.kind = Step::Kind::kFirstBy, .by = by, .plain = may_put_latest_first(query_.order, by)});
    }
    // An inner order may decide which row of a group is taken.
    if (!query_.group.empty() || query_.group_all || !query_.first_by.empty() || query_.is_limited())
      std::erase_if(rows_.steps, [&](std::size_t step) { return tracer_.out.steps[step].kind == Step::Kind::kOrder; });
  }

  Tracer& tracer_;
  Terms& terms_;
  const Query& query_;
  Scope& scope_;
  std::vector<sql::Side> inputs_;
  std::vector<Rows> sides_;  ///< The rows of each input.
  Rows rows_;
  std::map<const Expression*, TermId> traced_;
  std::vector<const Expression*> windows_;
  std::vector<Rows> correlated_;  ///< The rows of the subqueries that are tied to this select.
  std::vector<std::pair<TermId, TermId>> equal_;
  TermSet same_;     ///< The values that the joins equate with themselves in another input.
  TermSet others_;   ///< The values that the joins equate with other values.
  TermSet lookups_;  ///< The values that the joins equate with a column of the model's table.
  bool only_equalities_ = true;
  bool reads_whole_ = false;  ///< Whether an input has all its rows.
};

}  // namespace

Rows Tracer::select(const Query& query, Scope& scope) { return Select(*this, query, scope).run(); }

}  // namespace flowstone::check
