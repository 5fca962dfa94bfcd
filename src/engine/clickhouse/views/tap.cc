#include "engine/clickhouse/views/tap.h"

#include "engine/clickhouse/features.h"
#include "engine/clickhouse/tables.h"
#include "engine/clickhouse/views/consumers.h"
#include "engine/clickhouse/views/deduplication.h"
#include "engine/clickhouse/views/fill.h"

namespace flowstone::clickhouse::views {
namespace {

constexpr std::string_view kInBackground = "toUInt32(initialQueryStartTime()) = 0";

std::string start_or_arrival() { return fmt::format("if({}, nowInBlock(), initialQueryStartTime())", kInBackground); }

}  // namespace

void create_slot(Server& server, const TableName& slot, const Feed& feed, const Table& source) {
  const bool has_start = server.db.has(feature::kInsertStart);
  // The id is matched with system.part_log, which knows an insert that another host passed on by its own.
  server.db.run(fmt::format(
      "create table {} ({}, {} DateTime default {}, {} String default {}) engine = MergeTree order by "
      "tuple(){}",
      slot.sql(), column_definitions(feed.raw.empty() ? feed.columns : feed.raw), kStartColumn,
      has_start ? start_or_arrival() : "now()", kInsertColumn,
      has_start ? fmt::format("if({}, '', queryID())", kInBackground) : "queryID()", deduplication_like(source)));
}

TapCut::TapCut(Server& server, const Change& change, std::size_t index)
    : Cut(server, change, index), tap_(change.tap(index)), slot_(change.slot(index)) {}

bool TapCut::read_history(Filling& filling) {
  if (!feed_.unseen.empty()) {
    stop_consumers(server_, filling.journal, change_);
    filling.feed.marks = marks();
  }
  create_tap();
  return true;
}

Gated TapCut::gate(std::string_view query, std::string_view comparison, std::int64_t time) const {
  // A consumer is stopped while the time passes, but may be started under a gate if the change is cut off.
  const std::string start = change_.consumers.empty() ? "initialQueryStartTime()" : start_or_arrival();
  return {std::string(query), fmt::format("{} {} toDateTime({})", start, comparison, time)};
}

std::string TapCut::missed_rows(Period period, const Share& share, const TableName& target) const {
  std::string rows = unread_rows(period, share);
  if (feed_.raw.empty()) return rows;
  return in_brackets(in_target_types(feed_, beside_target(over_slot(rows), target.sql())));
}

std::int64_t TapCut::count_missed_on(Period period, const Share& share) const {
  return count_rows(server_.db, unread_rows(period, share));
}

std::int64_t TapCut::count_background() const {
  return count_rows(server_.db, fmt::format("{} where {} = ''", slot_rows(), kInsertColumn));
}

std::optional<std::string> TapCut::doubt() const {
  if (!feed_.unseen.empty() && marks() != feed_.marks) return "rows began to arrive during the change";
  // Those inserts reached the target in another order than they reached the source.
  if (feed_.reads_target &&
      server_.number(fmt::format("select toInt64(uniqExact({})) from {}", kInsertColumn, slot_rows())) > 1)
    return "its view reads it, and several inserts arrived during the change";
  return std::nullopt;
}

std::string TapCut::tap_sql(std::string_view keyword) const {
  const std::string query = feed_.raw.empty()
                                ? in_target_types(feed_, beside_target(feed_.view.query, no_rows_of(change_.target))) +
                                      join_setting(server_, feed_.view.query)
                                : fmt::format("select {} from {}", column_list(feed_.raw), feed_.sources.front().sql());
  // Without a definer, each writer would need the right to read what the tap reads.
  return fmt::format("create materialized view {} to {} {}definer = current_user sql security definer as\n{}",
                     tap_.sql(), slot_.sql(), keyword, query);
}

void TapCut::create_tap() const {
  server_.db.run(tap_sql(""));
  server_.drain(change_.watched);
}

std::string TapCut::slot_rows(const Share& share) const {
  // Servers that share their tables share the slot too.
  if (!change_.peers.empty()) server_.sync(slot_);
  return work_rows(server_, slot_, share);
}

std::string TapCut::over_slot(std::string_view rows) const {
  return with_table(feed_.view.query, feed_.sources.front(),
                    fmt::format("(select {} from {})", column_list(feed_.raw), rows), server_.default_database());
}

std::string TapCut::marks() const {
  Strings found;
  for (const TableName& name : feed_.sources) {
    const Table source = server_.table(name).value_or(Table{});
    if (!source.keeps_history()) continue;
    // A merge may take rows away, but leaves each partition's highest block as it is.
    const std::string query = source.is_merge_tree() ? fmt::format(
                                                           "select _partition_id, max({}) from (select distinct "
                                                           "_partition_id, _part from {}) group by _partition_id",
                                                           kLastBlock, name.sql())
                                                     : fmt::format("select count() from {}", name.sql());
    server_.sync(name);
    found.push_back(std::to_string(
        server_.number(fmt::format("select toInt64(sum(distinct sipHash64(*))) from {}", server_.everywhere(query)))));
  }
  return join(found, " ");
}

std::string TapCut::unread_rows(Period period, const Share& share) const {
  return fmt::format("{0} where {1} and {2} >= {3} and {2} < {4}", slot_rows(share), feed_.unread, kStartColumn,
                     period.from, period.until);
}

}  // namespace flowstone::clickhouse::views
