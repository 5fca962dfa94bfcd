// The cut by a snapshot: hard links to the source's parts, in a table that never merges them.

#include <algorithm>
#include <iterator>
#include <map>

#include "engine/clickhouse/features.h"
#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/table_engine.h"
#include "engine/clickhouse/tables.h"
#include "engine/clickhouse/views/consumers.h"
#include "engine/clickhouse/views/parts.h"
#include "engine/clickhouse/views/tap.h"

namespace flowstone::clickhouse::views {
namespace {

constexpr int kTries = 20;
/// Without the logs, a snapshot is exact only if no insert ran while it was taken.
constexpr int kTriesWithoutLogs = 5;

/// The rows that each tapped insert has left in the slot, by its id.
using Tapped = std::map<std::string, std::int64_t>;
using Inserts = std::set<std::string>;

class SnapshotCut final : public TapCut {
 public:
  using TapCut::TapCut;

  bool read_history(Filling& filling) override {
    stored_ = filling.source.engine == "Distributed" ? table_behind(filling.source) : filling.source;
    if (!stored_.is_merge_tree() || !server_.db.has(feature::kAttachAll)) return false;
    const TableEngine engine = TableEngine::of_definition(stored_.definition);
    for (std::size_t i = 0; i < shares().size(); ++i) {
      server_.db.run(
          fmt::format("create table {} as {} engine = {} {} settings max_bytes_to_merge_at_max_space_in_pool = 0, "
                      "max_number_of_merges_with_ttl_in_pool = 0",
                      snapshot(i).sql(), stored_.name.sql(), engine.unreplicated(), engine.keys()));
    }
    stop_consumers(server_, filling.journal, change_);
    before_tap_ = server_.milliseconds();
    create_tap();
    after_tap_ = server_.milliseconds();
    const std::optional<Inserts> held = take(filling);
    if (!held) {
      server_.db.run(fmt::format("drop table {} sync", tap_.sql()));
      server_.db.run("truncate table " + slot_.sql());
      return false;
    }
    restart_consumers(server_, filling.journal);
    // A client may use an id again.
    if (!held->empty()) {
      filling.feed.unread = fmt::format("({} > {} or {} global not in ({}))", kStartColumn, taken_at_ / 1000,
                                        kInsertColumn, filling.journal.keep(*held));
    }
    for (std::size_t i = 0; i < shares().size(); ++i) {
      insert_history(with_table(feed_.view.query, feed_.sources.front(), snapshot(i).sql(), server_.default_database()),
                     shares()[i]);
    }
    return true;
  }

 private:
  TableName snapshot(std::size_t share) const {
    return work_name(change_.target, fmt::format("clone{}x{}", index_, share));
  }

  /// The table that has all the rows of a Distributed one, on this host; an empty Table if there is none.
  Table table_behind(const Table& front) const {
    const Strings arguments = TableEngine::of_definition(front.definition).texts();
    if (arguments.size() < 3 || !is_on_cluster(server_)) return {};
    const bool is_one_shard =
        server_.number(fmt::format("select uniqExact(shard_num) = 1 and max(is_local) from system.clusters where "
                                   "cluster = {}",
                                   with_macros(arguments[0]))) != 0;
    const Table behind = server_.table({arguments[1], arguments[2]}).value_or(Table{});
    return is_one_shard && behind.is_replicated() ? behind : Table{};
  }

  /// Takes snapshots until one holds each tapped insert whole or not at all, and gives those that it holds.
  std::optional<Inserts> take(Filling& filling) {
    const std::string source = stored_.name.display();
    std::optional<bool> has_logs;
    Tapped before;
    for (int tries = 0; tries < (has_logs == false ? kTriesWithoutLogs : kTries); ++tries) {
      if (tries > 0) {
        before = tapped();
        server_.drain(change_.watched);
      }
      if (!link_parts(filling, tries > 0)) return std::nullopt;
      server_.drain(change_.watched);
      const Tapped after = tapped();
      if (after == before) return ids_of(after);
      if (!has_logs) has_logs = is_granted(server_.db, "select", server_.relation({"system", "parts"}));
      // An insert that another table passed on may be in the slot before it is in the log.
      if (*has_logs && needs_proof()) server_.drain(change_.watched);
      has_logs = *has_logs && server_.flush_part_log();
      if (std::optional<Inserts> held = *has_logs ? match(after) : std::nullopt) return held;
    }
    filling.obstacle =
        has_logs == true
            ? fmt::format("none of {} snapshots of {} could be matched with system.part_log", kTries, source)
            : "telling which of them a snapshot holds takes system.part_log, and the grants SELECT on it and on "
              "system.parts, and SYSTEM FLUSH LOGS";
    return std::nullopt;
  }

  bool link_parts(Filling& filling, bool again) {
    for (std::size_t i = 0; i < shares().size(); ++i) {
      const OnShare there(server_, shares()[i]);
      if (again) run_here(server_, "truncate table " + snapshot(i).sql());
      server_.sync(stored_.name);
      if (i == 0) linked_at_ = server_.milliseconds();
      try {
        run_here(server_,
                 fmt::format("alter table {} attach partition all from {}", snapshot(i).sql(), stored_.name.sql()));
      } catch (const Error& error) {
        if (!is_refusal(error)) throw;
        filling.obstacle = fmt::format("the server refused a snapshot of it ({})", trim(error.cause));
        return false;
      }
    }
    taken_at_ = server_.milliseconds();
    return true;
  }

  Tapped tapped() const {
    Tapped found;
    for (const auto& row : server_.db.lookup(
             fmt::format("select {0}, toInt64(count()) from {1} group by {0}", kInsertColumn, slot_rows())))
      found.emplace(row[0].as_string(), row[1].as_int());
    // Every consumer that is known is stopped.
    if (found.contains("")) throw not_exact(feed_, kHiddenFeed);
    return found;
  }

  static Inserts ids_of(const Tapped& tapped) {
    Inserts ids;
    for (const auto& [id, rows] : tapped) ids.insert(id);
    return ids;
  }

  /// Whether the log may know a tapped insert by another id, or not at all.
  bool needs_proof() const { return stored_.name != feed_.sources.front() || !change_.peers.empty(); }

  Parts parts_of(const TableName& table, std::size_t share, std::string_view condition) const {
    Parts parts;
    for (const auto& row : server_.db.lookup(
             fmt::format("select distinct partition_id, hash_of_all_files, min_block_number, max_block_number from "
                         "system.parts where {} and rows > 0 and ({})",
                         table.located("table"), condition))) {
      parts.push_back({fmt::format("{} {}", share, row[0].as_string()), std::string(row[1].as_string()),
                       row[2].as_int(), row[3].as_int()});
    }
    return parts;
  }

  /// The parts that inserts have written to the source since a time, on all hosts.
  std::vector<NewPart> written_since(std::int64_t milliseconds) const {
    const std::string each = fmt::format(
        "select partition_id, toInt64(splitByChar('_', part_name)[2]) as block, query_id from system.part_log where "
        "event_date >= toDate({0}) - 1 and event_time >= {0} and toUnixTimestamp64Milli(event_time_microseconds) >= "
        "{1} and {2} and event_type = 'NewPart' and error = 0",
        milliseconds / 1000, milliseconds, stored_.name.located("table"));
    std::vector<NewPart> parts;
    const bool by_host = shares().size() > 1;
    for (const auto& row : server_.db.lookup(
             fmt::format("select *, {} from {}", by_host ? "_shard_num" : "0", server_.everywhere(each)))) {
      const auto has_host = [&](const Share& share) {
        return !by_host || std::ranges::count(share.hosts, static_cast<std::size_t>(row[3].as_int() - 1)) > 0;
      };
      const auto share = std::ranges::find_if(shares(), has_host) - shares().begin();
      parts.push_back(
          {fmt::format("{} {}", share, row[0].as_string()), row[1].as_int(), std::string(row[2].as_string())});
    }
    return parts;
  }

  /// The tapped inserts that the snapshots hold. Nothing if that is not certain. `seen` were in the slot before the log
  /// was flushed.
  std::optional<Inserts> match(const Tapped& seen) const {
    Parts linked;
    Parts candidates;
    for (std::size_t i = 0; i < shares().size(); ++i) {
      const OnShare there(server_, shares()[i]);
      std::ranges::copy(parts_of(snapshot(i), i, "active"), std::back_inserter(linked));
      const std::string was_active = fmt::format("active or remove_time >= {}", (linked_at_ / 1000) - 1);
      std::ranges::copy(parts_of(stored_.name, i, was_active), std::back_inserter(candidates));
    }
    const std::optional<Parts> originals = find_originals(linked, candidates);
    if (!originals) return std::nullopt;
    const Division all = divide_inserts(written_since(before_tap_ - 1000), *originals);
    const Division since_tap = divide_inserts(written_since(after_tap_), *originals);
    server_.drain(change_.watched);
    const Tapped kept = tapped();

    Inserts held;
    for (const auto& [id, rows] : kept) {
      const bool inside = all.inside.contains(id);
      const bool outside = all.outside.contains(id);
      if ((inside && outside) || (!inside && !outside && needs_proof() && seen.contains(id))) return std::nullopt;
      if (inside) held.insert(id);
    }
    // The check of the result: each insert that the snapshot lacks has been tapped. A slot that holds a query's rows
    // has none for some inserts, and not every insert comes through a Distributed table.
    const bool taps_all = !feed_.raw.empty() && stored_.name == feed_.sources.front();
    if (taps_all && !std::ranges::all_of(since_tap.outside, [&](const std::string& id) { return kept.contains(id); }))
      return std::nullopt;
    return held;
  }

  Table stored_;  ///< The source, or the table behind it.
  // In milliseconds since 1970.
  std::int64_t before_tap_ = 0;
  std::int64_t after_tap_ = 0;
  std::int64_t linked_at_ = 0;
  std::int64_t taken_at_ = 0;
};

}  // namespace

std::unique_ptr<Cut> snapshot_cut(Server& server, const Change& change, std::size_t index) {
  return std::make_unique<SnapshotCut>(server, change, index);
}

}  // namespace flowstone::clickhouse::views
