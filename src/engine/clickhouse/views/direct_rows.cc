#include "engine/clickhouse/views/direct_rows.h"

#include <algorithm>
#include <optional>

#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/views/hosts.h"

namespace flowstone::clickhouse::views {
namespace {

struct Parts {
  Strings names;  ///< As literals.
  std::int64_t rows = 0;
};

std::string logged_after(std::int64_t milliseconds) {
  return fmt::format("toUnixTimestamp64Milli(event_time_microseconds) >= {}", milliseconds);
}

std::string is_of(const TableName& table) { return fmt::format("({})", table.located("table")); }

class DirectRows {
 public:
  DirectRows(Server& server, Journal& journal, const Change& change, Table old)
      : server_(server), journal_(journal), change_(change), old_(std::move(old)) {}

  void keep() {
    const Parts parts = find_parts();
    if (parts.rows == 0) return;
    if (are_surely_direct() && carry_over(parts)) {
      return server_.build.inform(
          fmt::format("Kept the rows that were inserted directly into {} during its refill: {}.",
                      change_.target.display(), parts.rows));
    }
    const TableName kept = work_name(change_.target, fmt::format("kept{}", change_.began_at));
    server_.db.run(fmt::format("rename table {} to {}", old_.name.sql(), kept.sql()));
    server_.build.warn(fmt::format(
        "Rows seem to have been inserted directly into {} during its refill, and they cannot be told from those of its "
        "views. The old table, which has them, is kept as {}. Copy them from there, and then drop it.",
        change_.target.display(), kept.display()));
  }

 private:
  std::string new_parts() const {
    return server_.everywhere(fmt::format("select * from system.part_log where event_type = 'NewPart' and event_date "
                                          ">= toDate({0}) - 1 and event_time >= {0}",
                                          change_.compared_at / 1000)) +
           " where 1";
  }

  /// An insert that came through a view has written to that view's source too, and one of ours to the journal. An
  /// insert that outlasts a swap, of the target or of a source, is logged under the old table's new name.
  Parts find_parts() const {
    Strings others = {is_of(journal_.name())};
    for (const Feed& feed : change_.feeds) {
      for (const TableName& source : feed.sources) {
        const TableName draft = source.sibling(source.table + std::string(kDraftSuffix));
        others.insert(others.end(), {is_of(source), is_of(draft), is_of(work_name(source, "fill"))});
      }
    }
    Parts parts;
    for (const auto& row : server_.db.lookup(
             fmt::format("select part_name, toInt64(rows) from {0} and error = 0 and position('{1}', "
                         "toString(table_uuid)) > 0 and ({2} and {3} "
                         "or {4} and {5}) and query_id global not in (select query_id from {0} and ({6}))",
                         new_parts(), change_.target_uuid, is_of(change_.target), logged_after(change_.compared_at),
                         is_of(old_.name), logged_after(change_.began_at), join(others, " or ")))) {
      parts.names.push_back(literal(row[0].as_string()));
      parts.rows += row[1].as_int();
    }
    return parts;
  }

  /// The log misleads if a source writes no parts, if it cannot tell the old table from the new one, or if another
  /// change has given the target history since the comparison. And rows that the draft started with, as in a repair
  /// that keeps extra rows, may include these.
  bool are_surely_direct() const {
    const auto writes_parts = [&](const TableName& name) {
      return server_.table(name).value_or(Table{}).is_merge_tree();
    };
    return !change_.has_own_rows && !has_uuid(change_.draft_uuid, old_.uuid) &&
           shares_of(server_, old_.name).size() == 1 &&
           std::ranges::all_of(change_.feeds,
                               [&](const Feed& feed) { return std::ranges::all_of(feed.sources, writes_parts); }) &&
           server_.number(fmt::format("select toInt64(uniqExact(table_uuid)) from {} and {} and {}", new_parts(),
                                      is_of(journal_.name()), logged_after(change_.compared_at))) <= 1;
  }

  /// False if a merge has mixed the parts with others, or a killed run may have carried them over already. They are
  /// attached and not inserted, since the views that read the target have seen them.
  bool carry_over(const Parts& parts) const {
    if (journal_.facts().contains("carry")) return false;
    journal_.note("carry", "");
    const std::string copy = work_name(change_.target, "clone").sql();
    const std::string rows = fmt::format("{} where _part in ({})", old_.name.sql(), join(parts.names, ", "));
    try {
      server_.sync(old_.name);
      server_.db.run(fmt::format("create table {} as {}", copy, change_.target.sql()));
      server_.db.run(fmt::format(
          "insert into {} select * from {} settings insert_deduplicate = 0, max_partitions_per_insert_block = 0", copy,
          rows));
      if (count_rows(server_.db, rows) != parts.rows) return false;
      run_here(server_, fmt::format("alter table {} attach partition all from {}", change_.target.sql(), copy));
    } catch (const Error& error) {
      if (!is_refusal(error)) throw;
      return false;
    }
    journal_.note("carry done", "");
    return true;
  }

  Server& server_;
  Journal& journal_;
  const Change& change_;
  const Table old_;
};

}  // namespace

void keep_direct_rows(Server& server, Journal& journal, const Change& change) {
  if (journal.facts().contains("carry done")) return;
  std::optional<Table> old = server.table(change.draft());
  if (!old) old = server.table(work_name(change.target, "old"));
  if (!old) return;
  server.drain({change.target.table});
  if (old->is_merge_tree() && server.flush_part_log()) return DirectRows(server, journal, change, *old).keep();
  server.build.inform(
      fmt::format("Whether rows were inserted directly into {} during its refill is not known: that takes a table of "
                  "the MergeTree family, and system.part_log.",
                  change.target.display()));
}

}  // namespace flowstone::clickhouse::views
