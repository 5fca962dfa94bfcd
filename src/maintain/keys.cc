#include "maintain/keys.h"

#include <algorithm>

#include "maintain/select_keys.h"

namespace flowstone::maintain {
namespace {

using sql::Input;
using sql::Query;

/// Whether it is a chain of joins from left to right, of sides that only give their rows.
bool is_plain(const Input& input) {
  using enum Input::Kind;
  if (!input.source.extras.empty()) return false;
  if (input.kind != kJoin)
    return input.kind == kTable || input.kind == kQuery || input.kind == kFunction || input.kind == kValues;
  return input.alias.empty() && !input.join.natural && input.inputs.at(1).kind != kJoin &&
         std::ranges::all_of(input.inputs, is_plain);
}

class KeyFinder final : public sql::Binder<Rows> {
 public:
  KeyFinder(const Survey& survey, const std::vector<Columns>& columns, const Dialect& dialect)
      : survey_(survey), columns_(columns), dialect_(dialect) {}

  std::vector<std::vector<KeyPair>> run() {
    const Rows rows = of_statement(survey_.query());
    std::vector<std::vector<KeyPair>> pairs(survey_.inputs.size());
    for (const auto& column : rows.columns) {
      const auto is_namesake = [&](const auto& other) { return dialect_.same_name(other.first, column.first); };
      if (column.first.empty() || std::ranges::count_if(rows.columns, is_namesake) > 1) continue;
      for (const auto& [input, key] : lineages_[column.second].keys) pairs[input].push_back({column.first, key});
    }
    return pairs;
  }

 private:
  Rows of_statement(const Query& query) {
    if (!views_.contains(&query)) {
      Rows rows = rows_of(query, sql::Scope<Rows>(dialect_.traits().case_sensitive));
      views_[&query] = std::move(rows);
    }
    return views_.at(&query);
  }

  Rows read(const Input& input) override {
    const auto found = survey_.meanings.find(&input);
    if (found == survey_.meanings.end()) return unknown_rows({});
    const Survey::Meaning& meaning = found->second;
    if (meaning.view != nullptr)
      return meaning.is_opaque ? unknown_rows(survey_.reads.at(meaning.view).all) : of_statement(*meaning.view);
    Rows rows{{}, {meaning.input}};
    for (const Column& column : columns_[meaning.input]) {
      rows.columns.emplace_back(column.name, lineages_.size());
      Lineage& lineage = lineages_.emplace_back();
      const TypeFamily family = dialect_.family(column.type);
      if (family == TypeFamily::kInteger) lineage.domain = kIntegers;
      if (family == TypeFamily::kDate || family == TypeFamily::kTimestamp)
        lineage.domain = dialect_.bare_type(column.type);
      if (!lineage.domain.empty()) lineage.keys[meaning.input] = {column, dialect_.quote(column.name)};
    }
    return rows;
  }

  Rows evaluate(const Query& query, sql::Scope<Rows>& scope) override {
    const auto reads = survey_.reads.find(&query);
    // The binder makes up a query for each value of a `with`.
    if (reads == survey_.reads.end()) return {};
    if (!query.branches.empty()) return combine(query, scope, reads->second);
    if (!std::ranges::all_of(query.from, is_plain)) return unknown_rows(reads->second.all);
    std::vector<Rows> sides;
    for (const sql::Side& side : sql::sides_of(query)) sides.push_back(rows_of(*side.input, scope));
    return select_rows(query, sides, survey_, dialect_, lineages_);
  }

  /// A set operation compares whole rows, so it keeps the keys on which all branches that read an input agree.
  Rows combine(const Query& query, const sql::Scope<Rows>& scope, const Survey::Reads& reads) {
    std::vector<Rows> branches;
    for (const Query& branch : query.branches) branches.push_back(rows_of(branch, scope));
    Rows rows{branches.front(), reads.all};
    const auto fits = [&](const Rows& branch) {
      return branch.rest.empty() && branch.columns.size() == rows.columns.size();
    };
    if (query.by_name || query.is_limited() || !query.order.empty() || !query.first_by.empty() ||
        !query.source.extras.empty() || !std::ranges::all_of(branches, fits))
      return unknown_rows(reads.all);
    for (std::size_t place = 0; place < rows.columns.size(); ++place) {
      Lineage joint = lineages_[rows.columns[place].second];
      InputSet lost = reads.in_expressions;
      for (const Rows& branch : branches) {
        const Lineage& own = lineages_[branch.columns[place].second];
        if (own.domain != joint.domain) joint.domain.clear();
        for (const std::size_t input : branch.reads) {
          const auto key = own.keys.find(input);
          if (key == own.keys.end() || joint.keys.insert(*key).first->second.sql != key->second.sql) lost.insert(input);
        }
      }
      for (const std::size_t input : lost) joint.keys.erase(input);
      rows.columns[place].second = lineages_.size();
      lineages_.push_back(std::move(joint));
    }
    return rows;
  }

  const Survey& survey_;
  const std::vector<Columns>& columns_;
  const Dialect& dialect_;
  std::vector<Lineage> lineages_ = {{}};
  std::map<const Query*, Rows> views_;
};

}  // namespace

std::vector<std::vector<KeyPair>> find_keys(const Survey& survey, const std::vector<Columns>& columns,
                                            const Dialect& dialect) {
  if (!survey.unpatchable.empty()) throw Doubt(survey.unpatchable);
  if (!survey.query().order.empty()) throw Doubt("its query has an `order by`, which a patch would not keep");
  return KeyFinder(survey, columns, dialect).run();
}

}  // namespace flowstone::maintain
