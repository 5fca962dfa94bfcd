#include "engine/clickhouse/views/fill.h"

#include <algorithm>

#include "base/clock.h"
#include "engine/clickhouse/features.h"
#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/tables.h"
#include "engine/clickhouse/views/cut.h"
#include "engine/clickhouse/views/deduplication.h"
#include "engine/clickhouse/views/hosts.h"

namespace flowstone::clickhouse::views {
namespace {

/// Skip the gate only after a fill shorter than this: if a row arrives, the whole fill is repeated.
constexpr double kLongestUngatedFill = 5;

void refuse_replicas(Server& server, const Deployment& deployment, const Feed& feed) {
  for (const TableName& name : deployment.upstream(feed.sources)) {
    const Table* table = deployment.find(name);
    if (table != nullptr && table->is_replicated() &&
        server.number("select max(total_replicas) from system.replicas where " + name.located("table")) > 1) {
      throw not_exact(feed, fmt::format("{} has other replicas, whose inserts cannot be waited for", name.display()))
          .hint(
              "Pause the inserts and set cutover='window', with which rows that arrive during the change may be lost.");
    }
  }
}

void fill_feed(Server& server, Journal& journal, Change& change, std::size_t index) {
  Feed& feed = change.feeds[index];
  Filling filling{journal, feed, feed.tapped ? server.table(feed.sources.front()).value_or(Table{}) : Table{}};
  Strings columns;
  for (const Column& column : feed.columns) columns.push_back(quote(column.name) + " " + column.type);
  // The id is matched with system.part_log, which knows an insert that another host passed on by its own.
  server.db.run(
      fmt::format("create table {} ({}, {} DateTime default initialQueryStartTime(), {} String default {}()) engine = "
                  "MergeTree order by tuple(){}",
                  change.slot(index).sql(), join(columns, ", "), kStartColumn, kInsertColumn,
                  is_on_shard(server) ? "queryID" : "initialQueryID", deduplication_like(filling.source)));
  for (const std::unique_ptr<Cut>& cut : cuts_for(server, change, index)) {
    if (cut->read_history(filling)) return;
  }
}

}  // namespace

bool can_see_inserts(Server& server) {
  try {
    server.number("select count() from system.processes");
    return true;
  } catch (const Error& error) {
    if (!has_code(error, kAccessDenied)) throw;
    return false;
  }
}

std::string count_sources(Server& server, const Change& change) {
  Strings names;
  for (const Feed& feed : change.feeds) {
    for (const TableName& source : feed.sources) names.push_back(fmt::format("({})", source.located()));
  }
  if (names.empty()) return "";
  return std::to_string(
      server.number("select toInt64(sum(ifNull(total_rows, 0))) from system.tables where " + join(names, " or ")));
}

void prepare(Server& server, const Deployment& deployment, Change& change) {
  const Table* target = deployment.find(change.target);
  change.target_uuid = target != nullptr ? target->uuid : "";
  change.chained = target != nullptr && !target->readers.empty();
  change.watched.clear();
  for (Feed& feed : change.feeds) {
    feed.reads_target = change.rebuilds && feed.history && feed.view.refresh.empty() &&
                        names_table(feed.view.query, change.target, feed.view.name.database);
  }
  if (server.is_embedded()) return;

  const bool visible = can_see_inserts(server);
  TableNames sources;
  for (Feed& feed : change.feeds)
    feed.tapped = feed.view.refresh.empty() && !feed.window && (feed.history || change.is_seamless(feed));
  check_hosts(server, deployment, change);
  for (std::size_t i = 0; i < change.feeds.size(); ++i) {
    const Feed& feed = change.feeds[i];
    if (!feed.tapped) continue;
    refuse_replicas(server, deployment, feed);
    sources.insert(sources.end(), feed.sources.begin(), feed.sources.end());
    cuts_for(server, change, i).front()->check(deployment, visible);
  }
  for (const Retired& view : change.retired) sources.push_back(view.source);
  if (visible) change.watched = deployment.entrances(sources);
}

void fill(Server& server, Journal& journal, Change& change) {
  const Instant start = now();
  if (change.compared_at != 0) change.began_at = server.milliseconds();
  change.source_rows = count_sources(server, change);
  // The history of a partitioned target comes in one insert, however many partitions it spans.
  Value settings = Value::dict({{"max_partitions_per_insert_block", 0}, {"insert_deduplicate", 0}});
  // What can change a view's rows is in its own query. The live view would not have it otherwise.
  const bool is_live = std::ranges::any_of(change.feeds, [](const Feed& feed) { return feed.view.refresh.empty(); });
  const Value wanted = is_live ? limits_in(change.settings) : change.settings;
  if (wanted.is_dict()) settings.as_dict().update(wanted.as_dict());
  server.with_settings(std::ranges::any_of(change.feeds, &Feed::history) ? settings : Value(), [&] {
    for (std::size_t i = 0; i < change.feeds.size(); ++i) {
      const TableNames& sources = change.feeds[i].sources;
      server.with_source(sources.empty() ? change.draft() : sources.front(),
                         [&] { fill_feed(server, journal, change, i); });
    }
  });
  change.idle = change.lag() == 0 && count_sources(server, change) == change.source_rows;
  for (std::size_t i = 0; i < change.feeds.size() && change.idle; ++i)
    change.idle = !change.feeds[i].tapped || count_rows(server.db, change.slot(i).sql()) == 0;
  change.skips_gate = change.idle && change.can_repeat() && seconds_since(start) < kLongestUngatedFill;
}

std::string create_sql(const View& view, const TableName& target) {
  if (view.refresh.empty())
    return fmt::format("create materialized view {} to {} as\n{}", view.name.sql(), target.sql(), view.query);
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
