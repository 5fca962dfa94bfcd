#include "plan/row_diff.h"

#include <algorithm>

#include "compare/diff.h"
#include "engine/column_changes.h"
#include "engine/dry_run.h"
#include "jinja/ops.h"
#include "manifest/model_config.h"

namespace flowstone::plan {
namespace {

/// Of a key that is guessed from the first columns.
constexpr std::size_t kLongestGuess = 3;

/// Rows that no engine merges or expires.
class PlainStore final : public Store {
 public:
  explicit PlainStore(std::string source) : source_(std::move(source)) {}
  std::string rows() const override { return source_; }
  std::string imitate(Executor& /*db*/, std::string_view /*name*/, const Strings& queries,
                      const Favourites& /*favourites*/) const override {
    return in_brackets(join(queries, "\nunion all\n"));
  }

 private:
  std::string source_;
};

std::string select_of(const Strings& cells, std::string_view source) {
  return fmt::format("select {} from {}", join(cells, ", "), source);
}

}  // namespace

RowDiff::RowDiff(Build& build, Comparer& comparer, const Forecast& forecast, std::size_t serial)
    : build_(build),
      session_(build.session),
      comparer_(comparer),
      forecast_(forecast),
      on_one_host_(session_, {}),
      name_(fmt::format("_flowstone_next_{}", serial)) {
  session_.writes_scratch = true;
  if (forecast.stored.empty()) return;
  if (session_.type_of(build.relation) == "table") store_ = comparer.open(session_, build.relation);
  if (!store_ || !store_->obstacle.empty()) store_ = std::make_unique<PlainStore>(build.relation.render());
}

RowDiff::~RowDiff() { session_.writes_scratch = false; }

std::string RowDiff::hold(std::string_view query) { return comparer_.hold(session_, name_ += "x", query); }

std::string RowDiff::after_rebuild(const std::string& query) {
  if (!store_ || !store_->imitated || !forecast_.changes.empty()) return hold(query);
  return store_->imitate(session_, name_ += "x", {query}, {});
}

std::string RowDiff::after_increment(const std::string& query, const std::string& window) {
  const Dialect& dialect = build_.dialect;
  // The query must read the table as it is, and so comes before the table gets its new columns.
  const std::string given = hold(query);
  const auto with_blanks = [&](const Columns& present, std::string_view source) {
    Strings cells = {"*"};
    for (const Column& column : missing_from(forecast_.columns, present, dialect))
      cells.push_back(fmt::format("{} as {}", comparer_.blank(column.type), dialect.quote(column.name)));
    return select_of(cells, source);
  };
  const std::string batch = with_blanks(session_.describe(given), given);
  PlainStore widened(in_brackets(with_blanks(forecast_.stored, store_->rows())));
  const Write write{build_.relation, batch, dialect.strategy(build_.config()), window};
  const bool adds_columns = !forecast_.changes.add.empty();
  if (adds_columns) widened.unmerged = widened.rows();
  const Store& store = adds_columns ? widened : *store_;
  const std::unique_ptr<DryRun> run = comparer_.stage_dry_run(build_, store, write, forecast_.columns);
  std::string next = hold("select * from " + run->preview());
  run->discard();
  return next;
}

std::vector<Strings> RowDiff::likely_keys(const Columns& shared) const {
  std::vector<Strings> keys;
  for (const Node& test : build_.manifest().nodes) {
    if (test.type != ResourceType::kTest || jinja::to_string(test.fields["attached_node"]) != build_.node.unique_id)
      continue;
    const Value& metadata = test.fields["test_metadata"];
    const std::string name = jinja::to_string(metadata["name"]);
    if (name == "unique") keys.push_back({jinja::to_string(test.fields["column_name"])});
    if (name == "unique_combination_of_columns")
      keys.push_back(text_list(metadata["kwargs"]["combination_of_columns"], name));
  }
  Strings first;
  while (first.size() + 1 < shared.size() && first.size() < kLongestGuess) {
    first.push_back(build_.dialect.quote(shared[first.size()].name));
    keys.push_back(first);
  }
  return keys;
}

RowChanges RowDiff::compare(const std::string& next) {
  const Dialect& dialect = build_.dialect;
  const Columns given = session_.describe(next);
  const Columns shared = store_ ? shared_with(session_.describe(store_->rows()), given, dialect) : Columns();
  if (shared.empty()) return {count_rows(session_, next), store_ ? count_rows(session_, store_->rows()) : 0};

  // A column whose two types have no common one is compared as text.
  Strings cells;
  for (const Column& column : shared) {
    const std::string name = dialect.quote(column.name);
    const std::string& type = dialect.find_column(given, column.name)->type;
    const bool is_comparable =
        type == column.type || !dialect.inspector().wider_types(session_, column.type, type).empty();
    cells.push_back(is_comparable ? name : fmt::format("{} as {}", dialect.to_text(name), name));
  }
  const std::string before = in_brackets(select_of(cells, store_->rows()));
  const std::string after = in_brackets(select_of(cells, next));
  compare::Layout layout(session_, dialect, comparer_);
  const Columns old_columns = session_.describe(before);
  const Columns new_columns = session_.describe(after);
  for (std::size_t i = 0; i < shared.size(); ++i) layout.add(old_columns[i], new_columns[i], before);

  const auto key_of = [&](const Strings& parts) {
    Key key = parse_key(parts, shared, dialect);
    return std::ranges::any_of(key, [](const KeyPart& part) { return part.reads.empty(); }) ? Key() : key;
  };
  const auto is_unique = [&](const Key& key, std::string_view source) {
    const std::string question =
        fmt::format("select count(*) = count(distinct {}) from {}", layout.hash_of(key), source);
    return session_.lookup(question).at(0).at(0).truthy();
  };
  layout.key = key_of(store_->merges ? store_->key : *build_.config().unique_key);
  for (const Strings& parts : layout.key.empty() ? likely_keys(shared) : std::vector<Strings>()) {
    const Key key = key_of(parts);
    if (key.empty() || !is_unique(key, before) || !is_unique(key, after)) continue;
    layout.key = key;
    break;
  }
  // The last digits of a sum of floats differ from one evaluation to the next.
  for (compare::Field& field : layout.fields) {
    if (!layout.is_in_key(field.name)) layout.allow_rounding(field, false);
  }

  RowChanges changes;
  for (const KeyPart& part : layout.key) changes.key.push_back(part.is_column() ? part.name : part.sql);
  compare::Diff diff(layout);
  if (!diff.suspect(after, before)) return changes;
  diff.gather(after, before);
  diff.classify("");
  const compare::Verdict verdict = diff.verdict();
  changes.added = verdict.missing;
  changes.removed = verdict.extra;
  changes.changed = verdict.different;
  for (const auto& [column, rows] : verdict.columns) changes.columns.emplace_back(column, rows);
  for (const auto& [kind, row] : verdict.samples) {
    if (kind != "different") changes.examples.emplace_back(kind == "missing" ? "added" : "removed", row);
  }
  for (std::string& row : verdict.different > 0 ? diff.examples(verdict.columns) : Strings())
    changes.examples.emplace_back("changed", std::move(row));
  return changes;
}

}  // namespace flowstone::plan
