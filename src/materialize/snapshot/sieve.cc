#include "materialize/snapshot/sieve.h"

#include <algorithm>

namespace flowstone::snapshot {
namespace {

/// Whether the key is the same in the batch as in the table, and of types whose groups are just what their joins match.
bool can_be_sieved(Build& build, const History& history, const History::Batch& batch, const Fit& fit) {
  const Dialect& dialect = build.dialect;
  const Key key = parse_key(history.strategy().fields["unique_key"], batch.staged, dialect);
  for (const KeyPart& part : key) {
    const auto is_read = [&](const Column& column) { return std::ranges::count(part.reads, column.name) > 0; };
    if (part.reads.empty() || std::ranges::any_of(fit.converted, is_read) ||
        std::ranges::any_of(fit.changes.add, is_read))
      return false;
  }
  return std::ranges::all_of(
      build.db.describe(fmt::format("(select {} from {})", key_sql(key), batch.table)), [&](const Column& part) {
        const TypeFamily family = dialect.family(part.type);
        return dialect.bare_type(part.type) == "UUID" || (family != TypeFamily::kOther && family != TypeFamily::kFloat);
      });
}

}  // namespace

std::optional<Relation> sieve_keys(Build& build, const History& history, const History::Batch& batch, const Fit& fit,
                                   std::int64_t rows, std::int64_t current) {
  if (!can_be_sieved(build, history, batch, fit)) return std::nullopt;
  Relation keys = build.writer().work_table(Work::kKeys, history.sieve_sql(batch));
  const jinja::Values totals =
      build.db
          .lookup(fmt::format("select cast(coalesce(sum(_flowstone_pairs * _flowstone_new), 0) as bigint), "
                              "cast(coalesce(sum(_flowstone_pairs * _flowstone_old), 0) as bigint), count(*) from {}",
                              keys.render()))
          .at(0);
  // A key that one side repeats would have the join give the other side's row more than once.
  if (totals[0].as_int() == rows && totals[1].as_int() == current && totals[2].as_int() < std::max(rows, current) / 2)
    return keys;
  build.db.run(build.dialect.drop_sql(keys));
  return std::nullopt;
}

}  // namespace flowstone::snapshot
