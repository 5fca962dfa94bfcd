#include "materialize/repeated_keys.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "jinja/ops.h"

namespace flowstone {

std::string repeated_keys(Executor& db, const Dialect& dialect, std::string_view rows, const Key& key) {
  constexpr int kSampleKeys = 5;
  Strings texts;
  for (const KeyPart& part : key) texts.push_back(dialect.to_text(part.sql));
  std::string samples;
  for (const jinja::Values& row :
       db.lookup(fmt::format("select count(*), {0} from {1} group by {2} having count(*) > 1 order by {2} limit {3}",
                             join(texts, ", "), rows, key_sql(key), kSampleKeys))) {
    Strings parts;
    for (std::size_t i = 0; i < key.size(); ++i) {
      parts.push_back(fmt::format("{} = {}", key[i].is_column() ? key[i].name : key[i].sql,
                                  row[i + 1].is_none() ? "NULL" : jinja::to_string(row[i + 1])));
    }
    samples += fmt::format("\n  {} ({} rows)", join(parts, ", "), row[0].as_int());
  }
  return samples;
}

std::optional<Error> missing_key(const Key& key, const Columns& columns) {
  const auto part = std::ranges::find_if(key, [](const KeyPart& p) { return p.is_column() && p.reads.empty(); });
  if (part == key.end()) return std::nullopt;
  return compilation_error("The unique_key names the column {}, which is not among the columns written: {}.",
                           part->name, join(column_names(columns), ", "))
      .hint(suggest(part->name, column_names(columns)));
}

void check_repeats(NodeBuild& build, Strategy strategy, const Relation& rows, const Key& key) {
  // A merge would insert both rows or pick one. Under delete+insert, repeats are how a whole group is replaced.
  if (strategy != Strategy::kMerge || key.empty()) return;
  const std::string samples = repeated_keys(build.db, build.dialect, rows.render(), key);
  if (samples.empty()) return;
  throw runtime_error(
      "The query gives duplicate values of the unique_key, and a merge cannot tell which row to keep. Nothing was "
      "written. For example:{}",
      samples)
      .hint(
          "Keep one row for each key in the query, or use incremental_strategy='delete+insert' to replace whole "
          "groups.");
}

void check_keys(NodeBuild& build, Strategy strategy, const Relation& batch, const Columns& columns, bool reads_rows) {
  const Key key = parse_key(build.dialect.key(strategy, build.config()), columns, build.dialect);
  // A strategy that the project supplies may mean anything by its `unique_key`.
  if (strategy == Strategy::kCustom) return;
  // In a subquery, a name that the batch lacks would mean the table's column, and every row would match.
  if (std::optional<Error> error = missing_key(key, columns)) throw std::move(*error);
  if (!std::ranges::all_of(key, &KeyPart::is_column)) {
    try {
      build.db.describe(fmt::format("(select {} from {})", key_sql(key), batch.render()));
    } catch (Error& error) {
      error.cause = "In the unique_key: " + error.cause;
      throw;
    }
  }
  if (reads_rows) check_repeats(build, strategy, batch, key);
}

}  // namespace flowstone
