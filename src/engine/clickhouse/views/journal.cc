#include "engine/clickhouse/views/journal.h"

#include <charconv>

#include "base/error.h"
#include "engine/clickhouse/query_log.h"
#include "engine/clickhouse/server_codes.h"

namespace flowstone::clickhouse::views {
namespace {

constexpr std::string_view kFormat = "A change to materialized views that Flowstone has not finished. Format 1.";

}  // namespace

Journal::Journal(Executor& db, const TableName& target) : db_(db), name_(work_name(target, "journal")) {}

std::optional<Change> Journal::load(const Table& table) {
  if (table.comment != kFormat) {
    throw runtime_error("{} was left by a newer release of Flowstone.", name_.display())
        .hint("Run that release again to finish its work.");
  }
  exists_ = true;
  std::optional<Change> change;
  for (const jinja::Values& row :
       db_.lookup(fmt::format("select entry, key, value from {} where entry > 0 order by entry", name_.sql()))) {
    entries_ = row[0].as_int();
    if (row[1].as_string() == "change") {
      change = decode(row[2].as_string());
      facts_.clear();
    } else {
      facts_[std::string(row[1].as_string())] = row[2].as_string();
    }
  }
  return change;
}

std::string Journal::insert_into() {
  if (!exists_) {
    db_.run(
        fmt::format("create table if not exists {} (entry UInt32, key String, value String) engine = MergeTree order "
                    "by entry comment '{}'",
                    name_.sql(), kFormat));
    exists_ = true;
  }
  return "insert into " + name_.sql();
}

void Journal::save(const Change& change) {
  note("change", encode(change));
  facts_.clear();
}

void Journal::note(const std::string& key, const std::string& value) {
  // A change holds the queries of all its views, and `values` has no limit on its size.
  db_.run(fmt::format("{} settings async_insert = 0 values ({}, {}, {})", insert_into(), ++entries_, literal(key),
                      literal(value)));
  facts_[key] = value;
}

void Journal::run_with_receipt(std::string_view statement, const std::string& key) {
  db_.run(fmt::format("{}\nparallel with {} select {}, {}, toString(toUnixTimestamp(nowInBlock()))", statement,
                      insert_into(), ++entries_, literal(key)));
  reread(key);
}

bool Journal::reread(const std::string& key) {
  const auto rows = db_.lookup(fmt::format("select value from {} where entry = {}", name_.sql(), entries_));
  if (!rows.empty()) facts_[key] = rows[0][0].as_string();
  return !rows.empty();
}

bool Journal::was_cut_off(const std::string& key) const {
  const std::string made =
      fmt::format("(select min(metadata_modification_time) from system.tables where {})", name_.located());
  flush_query_log(db_);
  try {
    // The latest, since a change that was repeated has had the same key before.
    const auto ends = db_.lookup(fmt::format(
        "select type != 'QueryFinish' from system.query_log where type != 'QueryStart' and event_date >= toDate({0}) - "
        "1 "
        "and event_time >= {0} and query_kind != 'Select' and position(query, {1}) > 0 and "
        "position(query, {2}) > 0 and position(query, {3}) > 0 order by event_time_microseconds desc limit 1",
        made, literal(kLetFinish), literal(name_.sql()), literal(literal(key))));
    if (!ends.empty()) return ends[0][0].truthy();
  } catch (const Error& error) {
    if (!is_refusal(error)) throw;
  }
  return db_.lookup(fmt::format("select {} < now() - uptime() - 1", made)).at(0).at(0).truthy();
}

std::string Journal::keep(std::string_view key, std::string_view query) {
  db_.run(fmt::format("{} select 0, {}, * from ({})", insert_into(), literal(key), query));
  return fmt::format("select value from {} where key = {}", name_.sql(), literal(key));
}

std::int64_t Journal::number(std::string_view key) const {
  const auto found = facts_.find(key);
  std::int64_t number = 0;
  if (found != facts_.end()) std::from_chars(found->second.data(), found->second.data() + found->second.size(), number);
  return number;
}

}  // namespace flowstone::clickhouse::views
