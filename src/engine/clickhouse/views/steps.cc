#include "engine/clickhouse/views/steps.h"

#include <algorithm>
#include <utility>

#include "engine/clickhouse/cluster.h"
#include "engine/clickhouse/features.h"
#include "engine/clickhouse/publish.h"
#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/stored_table.h"
#include "engine/clickhouse/tables.h"
#include "engine/clickhouse/views/consumers.h"
#include "engine/clickhouse/views/cut.h"
#include "engine/clickhouse/views/direct_rows.h"
#include "engine/clickhouse/views/fill.h"
#include "engine/clickhouse/views/gates.h"
#include "engine/clickhouse/views/hosts.h"
#include "engine/cluster.h"

namespace flowstone::clickhouse::views {
namespace {

/// Up to 1 GiB goes as one block, so that readers of a partition see all of it or none.
constexpr std::string_view kInsertSettings =
    "insert_deduplicate = 0, max_partitions_per_insert_block = 0, max_insert_threads = 1, "
    "min_insert_block_size_rows = 0, min_insert_block_size_bytes = 1073741824";

class Stepper {
 public:
  Stepper(Server& server, Journal& journal, const Change& change, bool resumed)
      : server_(server),
        db_(server.db),
        journal_(journal),
        change_(change),
        gates_(server, journal, change),
        resumed_(resumed) {
    for (std::size_t i = 0; i < change.feeds.size(); ++i)
      cuts_.push_back(std::move(cuts_for(server, change, i).front()));
  }

  std::optional<std::string> run() {
    stop_consumers(server_, journal_, change_);
    for (std::size_t i = 0; i < cuts_.size(); ++i)
      background_.push_back(!change_.consumers.empty() && has_slot(i) ? cut(i).count_background() : 0);
    try {
      for (const Step& step : plan_steps(change_)) take(step);
    } catch (const Error& error) {
      // The consumers are about to be started, and a gate must not change its side under them.
      if (!change_.consumers.empty() && is_refusal(error)) gates_.await();
      throw;
    }
    const auto doubt = journal_.facts().find("doubt");
    return doubt == journal_.facts().end() ? std::nullopt : std::optional(doubt->second);
  }

 private:
  void take(const Step& step) {
    switch (step.kind) {
      case Step::Kind::kClose:
        return close(step.index);
      case Step::Kind::kAwait:
        gates_.await();
        return server_.drain(change_.watched);
      case Step::Kind::kRetire:
        return retire();
      case Step::Kind::kLinger:
        return pause(static_cast<double>(change_.lag()));
      case Step::Kind::kTopUp:
        return top_up(step.index);
      case Step::Kind::kSwap:
        return swap();
      case Step::Kind::kOpen:
        return open(step.index);
      case Step::Kind::kAddHistory:
        return server_.with_source(change_.target, [&] { add_history(); });
      case Step::Kind::kUngate:
        return ungate(step.index);
      case Step::Kind::kDrain:
        return server_.drain(change_.watched);
      case Step::Kind::kCatchUp:
        return catch_up(step.index);
      case Step::Kind::kKeepDirect:
        return keep_direct_rows(server_, journal_, change_);
    }
  }

  const Cut& cut(std::size_t feed) const { return *cuts_[feed]; }

  /// An earlier run that had done all the steps may have dropped it.
  bool has_slot(std::size_t feed) const {
    return change_.feeds[feed].tapped && (!resumed_ || server_.table(change_.slot(feed)));
  }

  bool reads_consumer(const Feed& feed) const {
    return std::ranges::find_first_of(feed.sources, change_.consumers) != feed.sources.end();
  }

  /// Where inserts cannot be seen, `sync` waits for those that have the view.
  void drop_view(const TableName& view) const {
    const bool is_blind = std::ranges::any_of(change_.feeds, [](const Feed& feed) { return !feed.unseen.empty(); });
    db_.run(fmt::format("drop table if exists {}{}", view.sql(), is_blind ? " sync" : ""));
  }

  /// Journals a reason why the target may have lost or doubled rows.
  void doubt(const std::string& why) { journal_.note("doubt", why); }

  std::optional<Table> still_there(const Retired& view) const {
    std::optional<Table> found = server_.table(view.name);
    // Where the database gives no UUIDs, the successor is known by the fact that the retiring was done.
    return found && has_uuid(view.uuid, found->uuid) && !journal_.facts().contains("retired") ? found : std::nullopt;
  }

  /// The copies of a view on the hosts of a cluster, where an earlier run's statement may have failed on some.
  Copies copies_of(const TableName& view) const {
    return resumed_ && is_on_cluster(server_) ? HouseCluster::of(db_).survey(db_, server_.relation(view)) : Copies{};
  }

  bool is_on_any_host(const Retired& view) const {
    const auto is_old = [&](const Copy& copy) { return copy.uuid != kNoUuid && has_uuid(view.uuid, copy.uuid); };
    return still_there(view) || std::ranges::any_of(copies_of(view.name), is_old);
  }

  /// Drops a new view that only some hosts have, so that it can be made again.
  void drop_if_partial(std::size_t index) {
    const TableName& view = change_.feeds[index].view.name;
    const Copies copies = copies_of(view);
    if (copies.empty() || copies.size() == HouseCluster::of(db_).hosts(db_).size()) return;
    drop_view(view);
    server_.drain(change_.watched);
    if (has_slot(index) && cut(index).count_missed({journal_.number(fact_name("open", index))}) > 0)
      doubt(fmt::format("only some hosts had the view {} while rows arrived", view.display()));
  }

  void close(std::size_t index) {
    const Retired& view = change_.retired[index];
    const std::string gate = fact_name("close", index);
    const std::optional<Table> deployed = still_there(view);
    if (!deployed || gates_.is_in(gate, *deployed)) return;
    const auto feed = static_cast<std::size_t>(change_.successor(view) - change_.feeds.data());
    gates_.set(gate, cut(feed), change_.feeds[feed].boundary.lag, view.query, "<",
               [&](std::string_view query, std::string_view condition) {
                 return fmt::format("alter table {} modify query select * from (\n{}\n) where {}", view.name.sql(),
                                    query, condition);
               });
  }

  /// The gate of the retired view that the feed goes on from; "" if there is none.
  std::string closing_gate(const Feed& feed) const {
    const auto stops = [&](const Retired& view) { return std::ranges::count(feed.sources, view.source) > 0; };
    const auto& all = change_.retired;
    auto found =
        std::ranges::find_if(all, [&](const Retired& view) { return view.name == feed.view.name && stops(view); });
    if (found == all.end()) found = std::ranges::find_if(all, stops);
    return change_.is_seamless(feed) && found != all.end() ? fact_name("close", found - all.begin()) : "";
  }

  void retire() {
    for (const Retired& view : change_.retired) {
      if (!is_on_any_host(view)) continue;
      // The views come first. A table among them is their old target, which running inserts may still need.
      if (view.query.empty()) server_.drain(change_.watched);
      drop_view(view.name);
      db_.note(server_.relation(view.name), "");
    }
    if (change_.retired.front().uuid.find_first_not_of("0- ") == std::string::npos) journal_.note("retired", "");
  }

  bool is_swapped() const {
    const std::optional<Table> draft = server_.table(change_.draft());
    return !draft || !has_uuid(change_.draft_uuid, draft->uuid);
  }

  void top_up(std::size_t index) {
    if (resumed_ && is_swapped()) return;
    const Feed& feed = change_.feeds[index];
    deliver(fact_name("top up", index), index, change_.draft(), {0, journal_.number(closing_gate(feed))});
  }

  /// A journal of the first format has the one UUID that `ON CLUSTER` gave all hosts.
  std::string on_each_host(const std::string& uuids) const {
    return contains(uuids, " ") ? uuids : join(Strings(db_.reach().cluster->hosts(db_).size(), uuids), " ");
  }

  void swap() {
    if (is_on_cluster(server_)) {
      const Relation draft = server_.relation(change_.draft()).as("table");
      await_draft(db_, draft);
      if (!server_.replicates(draft.schema) && !contains(change_.draft_uuid, kNoUuid)) {
        exchange_rest(db_, draft, server_.relation(change_.target), on_each_host(change_.draft_uuid));
        return db_.note(server_.relation(change_.target), "table");
      }
    }
    if (resumed_ && is_swapped()) return;
    const std::string draft = change_.draft().sql();
    const std::string target = change_.target.sql();
    // What had the target's name may have been a view of another target, and so be retired by now.
    if (change_.target_uuid.empty() || !server_.table(change_.target)) {
      db_.run(fmt::format("rename table {} to {}", draft, target));
    } else if (!server_.exchange(change_.draft(), change_.target)) {
      db_.run(
          fmt::format("rename table {0} to {1}, {2} to {0}", target, work_name(change_.target, "old").sql(), draft));
    }
    db_.note(server_.relation(change_.target), "table");
  }

  void open(std::size_t index) {
    const Feed& feed = change_.feeds[index];
    const View& view = feed.view;
    const std::string gate = fact_name("open", index);
    const bool gated = change_.is_gated(feed);
    drop_if_partial(index);
    if (const std::optional<Table> deployed = resumed_ ? server_.table(view.name) : std::nullopt) {
      if (gated && gates_.is_in(gate, *deployed)) return;
      if (!gated || journal_.facts().contains(fact_name("early", index)) || !server_.table(change_.tap(index))) return;
      return doubt(fmt::format("something else changed {} while the change was unfinished", view.name.display()));
    }
    if (gated) {
      gates_.set(gate, cut(index), feed.boundary.lag, view.query,
                 ">=", [&](std::string_view query, std::string_view condition) {
                   return create_sql({view.name, fmt::format("{} where {}", narrowed(feed, query), condition)},
                                     change_.target);
                 });
    } else if (reads_consumer(feed)) {
      // Its source is detached, so the server cannot check the query. The probe has done that.
      const Value unchecked = Value::dict({{feature::kUncheckedView, 1}});
      server_.with_settings(db_.has(feature::kUncheckedView) ? unchecked : Value(),
                            [&] { db_.run(create_sql(view, change_.target, feed.columns)); });
    } else {
      db_.run(create_sql({view.name, feed.has_more ? narrowed(feed, view.query) : view.query, view.refresh},
                         change_.target));
    }
    if (!feed.comment.empty())
      db_.run(fmt::format("alter table {} modify comment {}", view.name.sql(), literal(feed.comment)));
    db_.note(server_.relation(view.name), "materialized_view");
  }

  void add_history() {
    const std::optional<Table> draft = server_.table(change_.draft());
    const std::optional<Table> target = server_.table(change_.target);
    if (!draft || !target) return;
    // A partition that is moved arrives whole and only once, but fires no view.
    if (!target->readers.empty() || !target->is_merge_tree() || target->engine != draft->engine ||
        target->is_replicated() || journal_.facts().contains("history")) {
      for (std::size_t i = 0; i < cut(0).shares().size(); ++i) {
        const Share& share = cut(0).shares()[i];
        const OnShare there(server_, share);
        insert_once(receipt_of("history", i), change_.target, change_.feeds.front().columns,
                    work_rows(server_, draft->name, share));
      }
      return;
    }
    const Strings ids = partitions_of(db_, server_.relation(draft->name));
    alter_partitions(db_, server_.relation(draft->name), "move", ids, "to table " + target->name.sql());
  }

  /// The tap outlasts the gate. So an insert that started before the gate's time, and was not seen to be running, is
  /// never lost: it shows in the slot, where catch_up() looks for it.
  void ungate(std::size_t index) {
    const Feed& feed = change_.feeds[index];
    const std::string early = fact_name("early", index);
    if (cut(index).has_tap() && change_.is_gated(feed) && !journal_.facts().contains(early) &&
        (!resumed_ || server_.table(change_.tap(index))))
      journal_.note(early, std::to_string(count_early(index)));
    if (change_.is_gated(feed) || (feed.has_more && !reads_consumer(feed)))
      db_.run(fmt::format("alter table {} modify query\n{}", feed.view.name.sql(), feed.view.query));
    if (feed.tapped) drop_view(change_.tap(index));
  }

  /// The slot's rows from inserts that started before the new view's gate.
  std::int64_t count_early(std::size_t index) {
    return cut(index).count_missed({0, journal_.number(fact_name("open", index))});
  }

  void catch_up(std::size_t index) {
    if (!has_slot(index)) return;
    const Feed& feed = change_.feeds[index];
    if (!change_.is_gated(feed)) {
      if (cut(index).count_missed({}) > 0 || (!feed.unseen.empty() && cut(index).doubt()))
        doubt("rows began to arrive during the change");
      return;
    }
    const std::string closed = closing_gate(feed);
    const std::string opened = fact_name("open", index);
    if (gates_.was_late(closed, cut(index), feed.boundary.lag) ||
        gates_.was_late(opened, cut(index), feed.boundary.lag))
      doubt("the server took too long over a statement that had to be done by a set time");
    const std::string early = fact_name("early", index);
    if (journal_.facts().contains(early) && count_early(index) > journal_.number(early))
      doubt("an insert reached the views long after it had started");
    if (cut(index).count_background() > background_[index])
      doubt("rows arrived from a queue or a buffer that had not been paused");
    deliver(fact_name("catch up", index), index, change_.target, {journal_.number(closed), journal_.number(opened)});
    if (const std::optional<std::string> why = cut(index).doubt()) doubt(*why);
  }

  static std::string receipt_of(const std::string& what, std::size_t share) {
    return share == 0 ? what : fmt::format("{} on share {}", what, share);
  }

  void deliver(const std::string& what, std::size_t feed, const TableName& to, Period period) {
    for (std::size_t i = 0; i < cut(feed).shares().size(); ++i) {
      const Share& share = cut(feed).shares()[i];
      const OnShare there(server_, share);
      if (cut(feed).count_missed_on(period, share) > 0)
        insert_once(receipt_of(what, i), to, change_.feeds[feed].columns, cut(feed).missed_rows(period, share, to));
    }
  }

  void insert_once(const std::string& receipt, const TableName& to, const Columns& columns, std::string_view rows) {
    const std::string cut_off = fmt::format("an insert into {} was cut off", to.display());
    // A server goes on with what a dead client began. Embedded, the insert died with us, and an older server may have
    // got the receipt alone.
    const bool needs_end = server_.is_embedded() || !db_.has(feature::kParallelWith);
    if (journal_.facts().contains(receipt)) {
      if (needs_end ? !journal_.facts().contains(receipt + " done") : journal_.was_cut_off(receipt)) doubt(cut_off);
      return;
    }
    try {
      journal_.run_with_receipt(fmt::format("{0} into {1} ({2}) select {2} from {3} settings {4}", kLetFinish, to.sql(),
                                            column_list(columns), rows, kInsertSettings),
                                receipt);
    } catch (const Error& error) {
      if (!is_refusal(error) || !journal_.reread(receipt)) throw;
      return doubt(fmt::format("{} ({})", cut_off, trim(error.cause)));
    }
    if (needs_end) journal_.note(receipt + " done", "");
  }

  Server& server_;
  Database& db_;
  Journal& journal_;
  const Change& change_;
  Gates gates_;
  const bool resumed_;
  Cuts cuts_;                             ///< One for each feed.
  std::vector<std::int64_t> background_;  ///< What each one's count_background() gave once the consumers had stopped.
};

}  // namespace

std::optional<std::string> take_steps(Server& server, Journal& journal, const Change& change, bool resumed) {
  return Stepper(server, journal, change, resumed).run();
}

}  // namespace flowstone::clickhouse::views
