#include "engine/clickhouse/views/fill.h"

#include <algorithm>

#include "base/clock.h"
#include "engine/clickhouse/features.h"
#include "engine/clickhouse/tables.h"
#include "engine/clickhouse/views/cut.h"
#include "engine/clickhouse/views/hosts.h"
#include "engine/clickhouse/views/probe.h"
#include "engine/clickhouse/views/tap.h"

namespace flowstone::clickhouse::views {
namespace {

/// Skip the gate only after a fill shorter than this: if a row arrives, the whole fill is repeated.
constexpr double kLongestUngatedFill = 5;

void fill_feed(Server& server, Journal& journal, Change& change, std::size_t index) {
  Feed& feed = change.feeds[index];
  Filling filling{journal, feed, feed.tapped ? server.table(feed.sources.front()).value_or(Table{}) : Table{}};
  if (feed.tapped) create_slot(server, change.slot(index), feed, filling.source);
  for (const std::unique_ptr<Cut>& cut : cuts_for(server, change, index)) {
    if (cut->read_history(filling)) return;
  }
}

/// Whether rows have arrived. Throws if the change could not place them, or the view's query fails on them: the new
/// view would then fail the next such insert.
bool check_arrivals(Server& server, const Change& change, std::size_t index) {
  const Feed& feed = change.feeds[index];
  const std::unique_ptr<Cut> cut = std::move(cuts_for(server, change, index).front());
  if (!cut->has_tap() || !has_rows(server.db, work_rows(server, change.slot(index)))) return false;
  if (change.consumers.empty() && cut->count_background() > 0)
    throw not_exact(feed, feed.unseen.empty() ? kHiddenFeed : feed.unseen);
  if (!feed.unseen.empty()) throw not_exact(feed, fmt::format("rows are arriving, and {}", feed.unseen));
  for (const Share& share : feed.raw.empty() ? Shares{} : cut->shares()) {
    const OnShare there(server, share);
    server.db.lookup("select sum(ignore(*)) from " + cut->missed_rows({}, share, change.draft()));
  }
  return true;
}

}  // namespace

std::string count_sources(Server& server, const Change& change) {
  Strings names;
  for (const Feed& feed : change.feeds) {
    for (const TableName& source : feed.sources) names.push_back(fmt::format("({})", source.located()));
  }
  if (names.empty()) return "";
  return std::to_string(
      server.number("select toInt64(sum(ifNull(total_rows, 0))) from system.tables where " + join(names, " or ")));
}

bool fill(Server& server, Journal& journal, Change& change) {
  const Instant start = now();
  if (change.compared_at != 0) change.began_at = server.milliseconds();
  change.source_rows = count_sources(server, change);
  // The history of a partitioned target comes in one insert, however many partitions it spans. The work tables may have
  // any type that the source has.
  Value settings = Value::dict({{"max_partitions_per_insert_block", 0},
                                {"insert_deduplicate", 0},
                                {"allow_suspicious_low_cardinality_types", 1}});
  // What can change a view's rows is in its own query. The live view would not have it otherwise.
  const bool is_live = std::ranges::any_of(change.feeds, [](const Feed& feed) { return feed.view.refresh.empty(); });
  const Value wanted = is_live ? limits_in(change.settings) : change.settings;
  if (wanted.is_dict()) settings.as_dict().update(wanted.as_dict());
  server.with_settings(settings, [&] {
    for (std::size_t i = 0; i < change.feeds.size(); ++i) {
      Feed& feed = change.feeds[i];
      feed.raw = probe(server, change, i);
      // A tap that runs the query cannot show one insert the rows of another, as the target would.
      if (feed.tapped && feed.raw.empty() && feed.reads_target && !feed.boundary)
        feed.unseen = "the view reads its own target";
    }
    for (std::size_t i = 0; i < change.feeds.size(); ++i) {
      const TableNames& sources = change.feeds[i].sources;
      server.with_source(sources.empty() ? change.draft() : sources.front(),
                         [&] { fill_feed(server, journal, change, i); });
    }
  });
  change.idle = change.lag() == 0 && count_sources(server, change) == change.source_rows;
  for (std::size_t i = 0; i < change.feeds.size(); ++i) change.idle &= !check_arrivals(server, change, i);
  return change.idle && change.consumers.empty() && seconds_since(start) < kLongestUngatedFill;
}

std::string create_sql(const View& view, const TableName& target, const Columns& columns) {
  if (view.refresh.empty()) {
    return fmt::format("create materialized view {} to {}{} as\n{}", view.name.sql(), target.sql(),
                       columns.empty() ? "" : fmt::format(" ({})", column_definitions(columns)), view.query);
  }
  return fmt::format("create materialized view {} {} to {} empty as\n{}", view.name.sql(), view.refresh, target.sql(),
                     view.query);
}

std::string narrowed(const Feed& feed, std::string_view query) {
  return fmt::format("select {} from (\n{}\n)", column_list(feed.columns), query);
}

std::string in_target_types(const Feed& feed, std::string_view query) {
  Strings casts;
  for (const Column& column : feed.columns) {
    casts.push_back(fmt::format("cast(_flowstone_rows.{0}, {1}) as {0}", quote(column.name), literal(column.type)));
  }
  return fmt::format("select {} from (\n{}\n) as _flowstone_rows", join(casts, ", "), query);
}

std::string join_setting(Server& server, std::string_view query) {
  if (!contains(lower(query), "join") || !server.db.has(feature::kJoinOrder)) return "";
  return fmt::format(" settings {} = 0", feature::kJoinOrder);
}

}  // namespace flowstone::clickhouse::views
