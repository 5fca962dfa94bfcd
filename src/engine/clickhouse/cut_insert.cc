#include "engine/clickhouse/cut_insert.h"

#include <cstdint>
#include <optional>
#include <random>
#include <utility>

#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/query_log.h"
#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/tables.h"
#include "engine/cluster.h"
#include "engine/inspector.h"

namespace flowstone::clickhouse {
namespace {

/// A number that any insert raises and a merge does not change, and where rows merge, the highest number of an insert.
std::pair<std::int64_t, std::int64_t> measure(Executor& db, const Relation& target, bool merges) {
  if (!merges) return {count_rows(db, target.render()), 0};
  const std::string lasts =
      fmt::format("select max(max_block_number) as last from system.parts where {} and active group by partition_id",
                  located(holder_of(db, target), "table"));
  const jinja::Values row =
      db.lookup("select toInt64(sum(last + 1)), toInt64(max(last)) from " + from_all_hosts(db, lasts)).at(0);
  return {row[0].as_int(), row[1].as_int()};
}

enum class Logged : std::uint8_t { kUnknown, kFinished, kNeverBegun };

/// The insert has the journal's token in its text, and so has the statement that saved the journal just before it. A
/// log that is whole from that statement on, and lacks the insert, shows that it never arrived.
Logged ask_log(Executor& db, const Relation& target, const Journal& journal) {
  if (journal.token.empty()) return Logged::kUnknown;
  const bool flushed = flush_query_log(db);
  const std::string entries = fmt::format(
      "select query_kind = 'Insert' as inserts, type = 'QueryFinish' as finished, event_time > now() - uptime() as "
      "recent from system.query_log where is_initial_query and query_kind in ('Insert', 'Alter') and event_date >= "
      "(select toDate(min(metadata_modification_time)) - 1 from system.tables where {}) and position(query, {}) > 0",
      located(stage_table(target)), literal(journal.token));
  jinja::Values row;
  try {
    row = db.lookup("select countIf(inserts and finished), countIf(inserts), countIf(recent) from " +
                    from_all_hosts(db, entries))
              .at(0);
  } catch (const Error& error) {
    // The server has no such log, or the user no grant for it.
    if (!is_refusal(error)) throw;
    return Logged::kUnknown;
  }
  if (row[0].truthy()) return Logged::kFinished;
  // Only this host's log has been flushed.
  return flushed && db.reach().cluster == nullptr && !row[1].truthy() && row[2].truthy() ? Logged::kNeverBegun
                                                                                         : Logged::kUnknown;
}

/// The stage was filled in the same blocks, so the whole insert writes parts that equal the stage's, file for file.
bool has_parts_of_stage(Executor& db, const Relation& target, const Journal& journal) {
  if (db.reach().cluster != nullptr) return false;
  const auto unmerged = [](const Relation& table, std::int64_t after) {
    return fmt::format(
        "select hash_of_all_files as hash, row_number() over (partition by hash) from (select any(hash_of_all_files) "
        "as "
        "hash_of_all_files from system.parts where {} and min_block_number = max_block_number and min_block_number > "
        "{} group by partition_id, min_block_number)",
        located(table, "table"), after);
  };
  const Relation stage = stage_table(target);
  return db
      .lookup(fmt::format("select n > 0 and n = (select max(max_block_number) from system.parts where {}) from (select "
                          "count() as n from ({} intersect {}))",
                          located(stage, "table"), unmerged(stage, 0), unmerged(target, journal.newest.value_or(0))))
      .at(0)
      .at(0)
      .truthy();
}

/// For a table that keeps each row as it is. Nothing if its rows fit neither a whole insert nor the start of one.
std::optional<std::string> missing_by_content(Executor& db, const Relation& target, const Journal& journal,
                                              std::int64_t grown, Logged logged) {
  const std::string batch = "(" + journal.rows + ")";
  const std::string missing = rows_not_in(journal.columns, journal.columns, batch, target.render(), journal.rows);
  const std::int64_t size = count_rows(db, batch);
  const std::int64_t left = count_rows(db, "(" + missing + ")");
  // A table that has grown by just a part of the batch outweighs a log, which may record only a sample of statements.
  if (left == size || (left > 0 && left == size - grown)) return missing;
  if (logged == Logged::kNeverBegun) return journal.rows;
  if (left == 0 && grown >= size) return "";
  return std::nullopt;
}

}  // namespace

void note_start(Executor& db, const Relation& target, Journal& journal) {
  const auto [total, newest] = measure(db, target, journal.merges);
  journal.before = total;
  if (journal.merges) journal.newest = newest;
  std::random_device random;
  journal.token = fmt::format("{:08x}{:08x}{:08x}", random(), random(), random());
}

std::string unwritten_rows(Executor& db, const Relation& target, const Journal& journal) {
  const Logged logged = ask_log(db, target, journal);
  if (logged == Logged::kFinished) return "";
  const std::int64_t grown = measure(db, target, journal.merges).first - journal.before.value_or(0);
  if (grown == 0 || (journal.merges && logged == Logged::kNeverBegun)) return journal.rows;
  if (journal.merges && has_parts_of_stage(db, target, journal)) return "";
  if (!journal.merges) {
    if (const std::optional<std::string> missing = missing_by_content(db, target, journal, grown, logged))
      return *missing;
  }
  throw runtime_error(
      "An insert into {} was cut off, and it cannot be told which of its rows arrived. They are kept in {}.",
      target.display(), stage_table(target).display())
      .hint(
          fmt::format("Run with --full-refresh to rebuild the table. Or insert the missing rows yourself, and drop {}.",
                      stage_table(target).display()));
}

}  // namespace flowstone::clickhouse
