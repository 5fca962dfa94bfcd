#include "engine/clickhouse/views/journal.h"

#include <charconv>

#include "base/error.h"
#include "base/hash.h"
#include "engine/clickhouse/cluster.h"
#include "engine/clickhouse/features.h"
#include "engine/clickhouse/query_log.h"
#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/tables.h"
#include "engine/inspector.h"

namespace flowstone::clickhouse::views {
namespace {

constexpr std::string_view kFirstFormat = "A change to materialized views that Flowstone has not finished. Format 1.";
constexpr std::string_view kFormat = "A change to materialized views that Flowstone has not finished. Format 2.";
constexpr std::string_view kClusterFormat =
    "A change to materialized views on all hosts that Flowstone has not finished. Format 2.";

}  // namespace

Journal::Journal(Executor& db, const TableName& target) : db_(db), name_(work_name(target, "journal")) {}

bool Journal::is_of_cluster(const Table& table) { return table.comment == kClusterFormat; }

std::string_view Journal::comment() const { return db_.reach().cluster != nullptr ? kClusterFormat : kFormat; }

std::string Journal::entries() const {
  return db_.reach().cluster != nullptr ? from_all_hosts(db_, "select * from " + name_.sql()) : name_.sql();
}

void Journal::forget_change() {
  std::erase_if(facts_, [](const auto& fact) { return fact.first != kStoppedFact; });
}

std::optional<Change> Journal::load(const Table& table) {
  if (table.comment != kFirstFormat && table.comment != kFormat && !is_of_cluster(table)) {
    throw runtime_error("{} was left by a newer release of Flowstone.", name_.display())
        .hint("Run that release again to finish its work.");
  }
  stored_comment_ = table.comment;
  std::optional<Change> change;
  for (const jinja::Values& row :
       db_.lookup(fmt::format("select entry, key, value from {} where entry > 0 order by entry", entries()))) {
    entries_ = row[0].as_int();
    if (row[1].as_string() == "change") {
      change = decode(row[2].as_string());
      forget_change();
    } else {
      facts_[std::string(row[1].as_string())] = row[2].as_string();
    }
  }
  return change;
}

void Journal::create() {
  db_.run(
      fmt::format("create table if not exists {} (entry UInt32, key String, value String) engine = MergeTree order "
                  "by entry comment '{}'",
                  name_.sql(), comment()));
}

std::string Journal::insert_into() {
  if (stored_comment_.empty()) {
    create();
  } else if (stored_comment_ == kFirstFormat) {
    db_.run(fmt::format("alter table {} modify comment '{}'", name_.sql(), comment()));
  }
  stored_comment_ = comment();
  return "insert into " + name_.sql();
}

void Journal::save(const Change& change) {
  note("change", encode(change));
  forget_change();
}

void Journal::note(const std::string& key, const std::string& value) {
  // A change holds the queries of all its views, and `values` has no limit on its size.
  db_.run(fmt::format("{} settings async_insert = 0 values ({}, {}, {})", insert_into(), ++entries_, literal(key),
                      literal(value)));
  facts_[key] = value;
}

void Journal::run_with_receipt(std::string_view statement, const std::string& key) {
  if (!db_.has(feature::kParallelWith)) {
    note(key, "");
    return db_.run(statement);
  }
  db_.run(fmt::format("{}\nparallel with {} select {}, {}, toString(toUnixTimestamp(nowInBlock()))", statement,
                      insert_into(), ++entries_, literal(key)));
  reread(key);
}

bool Journal::reread(const std::string& key) {
  const auto rows = db_.lookup(fmt::format("select value from {} where entry = {}", entries(), entries_));
  if (!rows.empty()) facts_[key] = rows[0][0].as_string();
  return !rows.empty();
}

bool Journal::was_cut_off(const std::string& key) const {
  const std::string made =
      fmt::format("(select min(metadata_modification_time) from system.tables where {})", name_.located());
  flush_log(db_, "query_log", db_.reach().cluster != nullptr ? HouseCluster::of(db_).clause() : "");
  try {
    const std::string ends = fmt::format(
        "select type != 'QueryFinish' as failed, event_time_microseconds as at from system.query_log where type != "
        "'QueryStart' and event_date >= toDate({0}) - 1 and event_time >= {0} and query_kind != 'Select' and "
        "position(query, {1}) > 0 and position(query, {2}) > 0 and position(query, {3}) > 0",
        made, literal(kLetFinish), literal(name_.sql()), literal(literal(key)));
    // The latest, since a change that was repeated has had the same key before.
    const auto last =
        db_.lookup(fmt::format("select failed from {} order by at desc limit 1", from_all_hosts(db_, ends)));
    if (!last.empty()) return last[0][0].truthy();
  } catch (const Error& error) {
    if (!is_refusal(error)) throw;
  }
  return has_rows(db_, from_all_hosts(db_, fmt::format("select 1 where {} < now() - uptime() - 1", made)));
}

std::string Journal::keep(const std::set<std::string>& texts) {
  const std::string key = literal(random_uuid());
  Strings rows;
  for (const std::string& text : texts) rows.push_back(fmt::format("(0, {}, {})", key, literal(text)));
  db_.run(fmt::format("{} settings async_insert = 0 values {}", insert_into(), join(rows, ", ")));
  return fmt::format("select value from {} where key = {}", entries(), key);
}

std::int64_t Journal::number(std::string_view key) const {
  const auto found = facts_.find(key);
  std::int64_t number = 0;
  if (found != facts_.end()) std::from_chars(found->second.data(), found->second.data() + found->second.size(), number);
  return number;
}

}  // namespace flowstone::clickhouse::views
