#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/clickhouse/views/deployment.h"

// A change to the views of one target, and the decisions about it. Nothing here reaches a server. docs/cutover.md
// explains the protocol.
namespace flowstone::clickhouse::views {

struct View {
  TableName name;
  std::string query;
  std::string refresh;  ///< The `refresh` clause; "" for a view that inserts fire.
  std::string written;  ///< For a model's view, its query without the settings of its configs, as dbt deploys it.
};

/// The user's word that a column of the source holds a time within each row's insert. The cut is then made by
/// that column, and needs no sight of the inserts.
struct Boundary {
  std::string column;    ///< "" if there is none.
  std::int64_t lag = 0;  ///< How many seconds an insert lasts at most.

  // The rest is filled in as the change is prepared.
  std::int64_t history_end = 0;   ///< The history is the rows from before this time.
  std::int64_t history_rows = 0;  ///< How many of those the source had.

  explicit operator bool() const { return !column.empty(); }
};

/// A view to create, with what the change knows of its sources and its history.
struct Feed {
  View view;
  TableNames sources;
  bool history = false;   ///< Whether the target gets what the sources already hold.
  bool succeeds = false;  ///< Whether it replaces a retired view of the same source.
  bool window = false;    ///< Whether the user accepts that rows which arrive meanwhile are lost.
  std::string comment;
  Boundary boundary;
  bool accepts_loss = false;  ///< Whether the target may lose history that the sources no longer have.

  // The rest is filled in as the change is prepared.
  Columns columns;  ///< The query's columns that the target has, with the target's types.
  /// The source's columns that the slot holds. If there are none, the tap runs the query, and the slot holds `columns`.
  Columns raw;
  bool has_more = false;  ///< Whether the query has others too.
  /// Whether the rows that arrive meanwhile are kept for it: by a second view in a slot, or with a boundary by the
  /// source itself.
  bool tapped = false;
  bool repeatable = true;     ///< Whether its history could be read again while inserts arrive.
  bool reads_target = false;  ///< Whether its query reads the target that the change replaces.
  std::string unread = "1";   ///< The condition for the slot's rows that the history lacks.
  /// Why its inserts cannot be waited for or gated; "" if they can. The change is then exact only on an idle source.
  std::string unseen;
  std::string marks;  ///< For such a feed: the state of its sources before they were tapped.
};

/// A view to drop, or a table that has the name which a new view needs.
struct Retired {
  TableName name;
  std::string uuid;  ///< On a cluster, those of all hosts.
  std::string query;
  TableName source;
};

struct Change {
  TableName target;
  bool rebuilds = false;  ///< Whether a new table takes the target's place.
  std::vector<Feed> feeds;
  std::vector<Retired> retired;
  jinja::Value settings;  ///< A dict for the queries that read history, or None.
  /// For a refill or a repair: when the comparison of the target with its views began, in milliseconds since 1970. Else
  /// 0.
  std::int64_t compared_at = 0;

  // The rest is filled in as the change is prepared.
  std::string target_uuid;  ///< "" if there is no target yet. On a cluster, this and the next are of all hosts.
  std::string draft_uuid;
  std::int64_t began_at = 0;  ///< For a refill: when its fill began, in milliseconds since 1970.
  bool has_own_rows = false;  ///< Whether the draft got rows from a table model too.
  bool chained = false;       ///< Whether other views read the target, and must not miss a row meanwhile.
  Strings watched;            ///< The tables whose inserts are waited for. None if nobody else can insert.
  TableNames consumers;       ///< The Kafka tables that are stopped while the views change.
  std::string peers;          ///< The cluster whose servers share the sources, as on ClickHouse Cloud; else "".
  std::string source_rows;    ///< What count_sources() gave before the history was read.
  bool idle = false;          ///< Whether no row arrived while the history was read.
  bool skips_gate = false;    ///< Whether the views open with no gate. If a row arrives, the fill is repeated.

  /// Whether the feed must start at the very insert where the retired views of its source stop.
  bool is_seamless(const Feed& feed) const { return feed.succeeds && (rebuilds ? chained : !feed.history); }
  bool is_gated(const Feed& feed) const { return feed.tapped && feed.unseen.empty() && !skips_gate; }
  /// The feed that goes on from the gate where the view stops. Null if it merely stops when it is dropped.
  const Feed* successor(const Retired& view) const;
  /// How long an insert that cannot be seen may take, in seconds.
  std::int64_t lag() const;
  /// Whether doing it all again mends whatever went wrong.
  bool can_repeat() const;

  /// Where the history is gathered: the new table, or a stage for the one that stays.
  TableName draft() const { return work_name(target, "fill"); }
  TableName tap(std::size_t feed) const;
  TableName slot(std::size_t feed) const;
};

std::string encode(const Change& change);
Change decode(std::string_view json);

/// One step of a change, after the history has been read. Doing a step twice does no harm, so any run can resume them.
struct Step {
  enum class Kind : std::uint8_t {
    kClose,       ///< Has a retired view ignore the inserts that start after a time just ahead.
    kAwait,       ///< Waits until every time chosen so far has passed, and the inserts that started before have ended.
    kRetire,      ///< Drops the retired views.
    kLinger,      ///< Waits out the inserts that cannot be seen.
    kTopUp,       ///< Gives the draft the rows that the old view passed on before it closed.
    kSwap,        ///< Puts the draft in the target's place.
    kOpen,        ///< Creates a view. If it is tapped, it ignores the inserts that start before a time just ahead.
    kAddHistory,  ///< Moves the draft's rows into the target.
    kUngate,      ///< Gives a view its own query, and drops its tap.
    kDrain,       ///< Waits for the inserts that are running.
    kCatchUp,     ///< Gives the target the slot's rows that no view brought.
    kKeepDirect,  ///< Gives a refilled target the rows that were inserted directly into its old table.
  };

  Kind kind;
  std::size_t index = 0;  ///< The index of the feed, or for kClose of the retired view.

  bool operator==(const Step&) const = default;
};

std::vector<Step> plan_steps(const Change& change);

/// What a journal says has happened since its change was saved.
using Facts = std::map<std::string, std::string, std::less<>>;

enum class Recovery : std::uint8_t {
  kUndo,           ///< The live pipeline was not touched, or has been rebuilt since: drop the work tables.
  kFinish,         ///< Go through the steps.
  kFinishOverGap,  ///< Go through the steps, though neither a view nor a tap has seen the rows that arrived since.
  kRepeat,         ///< Gather the history again.
};

Recovery plan_recovery(const Change& change, const Facts& facts, const Deployment& deployment);

/// Why inserts into these tables cannot all be waited for; nothing if they can. On a cluster, those that a
/// Distributed table passes on can.
std::optional<std::string> unseen_inserts(const Deployment& deployment, const TableNames& sources,
                                          bool on_cluster = false);

}  // namespace flowstone::clickhouse::views
