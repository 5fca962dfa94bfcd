#include "engine/clickhouse/views/steps.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/tables.h"
#include "engine/clickhouse/views/cut.h"
#include "engine/clickhouse/views/direct_rows.h"
#include "engine/clickhouse/views/fill.h"

namespace flowstone::clickhouse::views {
namespace {

constexpr int kDivisionByZero = 153;

/// How long the server has to put a gate in place once it has accepted it. It gets longer where lateness would be
/// costly: while rows arrive, and a second try would not mend it.
constexpr double kShortSlack = 0.3;
constexpr double kLongSlack = 1;
constexpr double kFirstLead = 0.25;  ///< For the statement to get there.
constexpr int kGateTries = 6;
/// An insert has its start time a moment before `system.processes` shows it.
constexpr double kGraceSeconds = 0.2;
constexpr std::string_view kGateComment = "flowstone gate";
/// Up to 1 GiB goes as one block, so that readers of a partition see all of it or none.
constexpr std::string_view kInsertSettings =
    "insert_deduplicate = 0, max_partitions_per_insert_block = 0, max_insert_threads = 1, min_insert_block_size_rows = "
    "0, "
    "min_insert_block_size_bytes = 1073741824";

class Stepper {
 public:
  Stepper(Server& server, Journal& journal, const Change& change, bool resumed)
      : server_(server), db_(server.db), journal_(journal), change_(change), resumed_(resumed) {}

  std::optional<std::string> run() {
    for (const Step& step : plan_steps(change_)) take(step);
    const auto doubt = journal_.facts().find("doubt");
    return doubt == journal_.facts().end() ? std::nullopt : std::optional(doubt->second);
  }

 private:
  void take(const Step& step) {
    switch (step.kind) {
      case Step::Kind::kClose:
        return close(step.index);
      case Step::Kind::kAwait:
        return await();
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

  static std::string key(std::string_view what, std::size_t index) { return fmt::format("{} {}", what, index); }
  std::unique_ptr<Cut> cut(std::size_t feed) const { return std::move(cuts_for(server_, change_, feed).front()); }
  /// Journals a reason why the target may have lost or doubled rows.
  void doubt(const std::string& why) { journal_.note("doubt", why); }

  std::optional<Table> still_there(const Retired& view) const {
    std::optional<Table> found = server_.table(view.name);
    // Where the database gives no UUIDs, the successor is known by the fact that the retiring was done.
    return found && found->uuid == view.uuid && !journal_.facts().contains("retired") ? found : std::nullopt;
  }

  bool has_gate(const Table& view, const std::string& gate) const {
    return contains(view.query, fmt::format("toDateTime({})", journal_.number(gate)));
  }

  /// Has `statement` install the query with a condition that compares each insert's start, or each row's boundary, with
  /// a whole second just ahead.
  void set_gate(const std::string& gate, std::size_t feed, std::string_view query, std::string_view comparison,
                const std::function<std::string(std::string_view query, std::string_view condition)>& statement) {
    // An insert that has already picked its views can go on giving its rows later times for as long as the lag.
    const double slack = (change_.idle || change_.can_repeat() ? kShortSlack : kLongSlack) +
                         static_cast<double>(change_.feeds[feed].boundary.lag);
    const std::string ending = join_setting(server_, query);
    server_.with_settings(Value::dict({{"log_comment", kGateComment}}), [&] {
      for (int tries = 1;; ++tries) {
        const auto time =
            static_cast<std::int64_t>(std::ceil(server_.clock() + slack + std::ldexp(kFirstLead, tries - 1)));
        journal_.note(gate, std::to_string(time));
        // The server works out constants as it checks a view. So the division fails this statement if it comes too
        // late, and no other, since no other has this comment.
        const std::string in_time =
            fmt::format("intDiv(1, getSetting('log_comment') != '{}' or toFloat64(now64(3)) < {:.3f}){}", kGateComment,
                        static_cast<double>(time) - slack, ending);
        const Gated gated = cut(feed)->gate(query, comparison, time);
        const std::string sql = statement(
            gated.query, gated.condition.empty() ? in_time : fmt::format("{} and {}", gated.condition, in_time));
        try {
          return journal_.run_with_receipt(sql, gate + " set");
        } catch (const Error& error) {
          if (!has_code(error, kDivisionByZero) || tries == kGateTries) throw;
        }
      }
    });
  }

  /// If the gate was in place only after its time, it cannot be told which way the inserts in between went.
  void check_on_time(const std::string& gate, std::size_t feed) {
    const std::int64_t time = journal_.number(gate);
    const std::int64_t set_at = journal_.number(gate + " set") + change_.feeds[feed].boundary.lag;
    if (time != 0 && set_at >= time && cut(feed)->count_missed({time, set_at + 1}) > 0)
      doubt("the server took too long over a statement that had to be done by a set time");
  }

  /// A run that takes over kills the dead run's statement, which may then have been done without its receipt.
  void supply_receipt(const std::string& gate, const TableName& view) {
    if (journal_.facts().contains(gate + " set")) return;
    journal_.note(gate + " set",
                  std::to_string(server_.number("select toInt64(metadata_modification_time) from system.tables where " +
                                                view.located())));
  }

  void close(std::size_t index) {
    const Retired& view = change_.retired[index];
    const std::string gate = key("close", index);
    const std::optional<Table> deployed = still_there(view);
    if (!deployed) return;
    if (has_gate(*deployed, gate)) return supply_receipt(gate, view.name);
    const auto feed = static_cast<std::size_t>(change_.successor(view) - change_.feeds.data());
    set_gate(gate, feed, view.query, "<", [&](std::string_view query, std::string_view condition) {
      return fmt::format("alter table {} modify query select * from (\n{}\n) where {}", view.name.sql(), query,
                         condition);
    });
  }

  /// The gate of the retired view that the feed goes on from; "" if there is none.
  std::string closing_gate(const Feed& feed) const {
    const auto stops = [&](const Retired& view) { return std::ranges::count(feed.sources, view.source) > 0; };
    const auto& all = change_.retired;
    auto found =
        std::ranges::find_if(all, [&](const Retired& view) { return view.name == feed.view.name && stops(view); });
    if (found == all.end()) found = std::ranges::find_if(all, stops);
    return change_.is_seamless(feed) && found != all.end() ? key("close", found - all.begin()) : "";
  }

  void await() {
    std::int64_t last = 0;
    for (std::size_t i = 0; i < std::max(change_.feeds.size(), change_.retired.size()); ++i)
      last = std::max({last, journal_.number(key("close", i)), journal_.number(key("open", i))});
    for (double left = 0; (left = static_cast<double>(last + change_.lag()) + kGraceSeconds - server_.clock()) > 0;)
      pause(std::min(left, 1.0));
    server_.drain(change_.watched);
  }

  void retire() {
    for (const Retired& view : change_.retired) {
      if (!still_there(view)) continue;
      // The views come first. A table among them is their old target, which running inserts may still need.
      if (view.query.empty()) server_.drain(change_.watched);
      db_.run("drop table if exists " + view.name.sql());
      db_.note(server_.relation(view.name), "");
    }
    if (change_.retired.front().uuid.find_first_not_of("0-") == std::string::npos) journal_.note("retired", "");
  }

  bool is_swapped() const {
    const std::optional<Table> draft = server_.table(change_.draft());
    return !draft || draft->uuid != change_.draft_uuid;
  }

  void top_up(std::size_t index) {
    if (resumed_ && is_swapped()) return;
    const Feed& feed = change_.feeds[index];
    deliver(key("top up", index), index, change_.draft(), {0, journal_.number(closing_gate(feed))});
  }

  void swap() {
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
    const std::string gate = key("open", index);
    const bool gated = feed.tapped && !change_.skips_gate;
    if (const std::optional<Table> deployed = resumed_ ? server_.table(view.name) : std::nullopt) {
      if (gated && has_gate(*deployed, gate)) return supply_receipt(gate, view.name);
      if (!gated || journal_.facts().contains(key("early", index)) || !server_.table(change_.tap(index))) return;
      return doubt(fmt::format("something else changed {} while the change was unfinished", view.name.display()));
    }
    if (gated) {
      set_gate(gate, index, view.query, ">=", [&](std::string_view query, std::string_view condition) {
        return create_sql({view.name, fmt::format("{} where {}", narrowed(feed, query), condition)}, change_.target);
      });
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
        journal_.facts().contains("history"))
      return insert_once("history", change_.target, change_.feeds.front().columns, change_.draft().sql());
    Strings ids;
    for (const auto& row :
         db_.lookup(fmt::format("select distinct _partition_id from {} order by 1", draft->name.sql())))
      ids.emplace_back(row[0].as_string());
    alter_partitions(db_, server_.relation(draft->name), "move", ids, "to table " + target->name.sql());
  }

  /// The tap outlasts the gate. So an insert that started before the gate's time, and was not seen to be running, is
  /// never lost: it shows in the slot, where catch_up() looks for it.
  void ungate(std::size_t index) {
    const Feed& feed = change_.feeds[index];
    const std::string early = key("early", index);
    if (cut(index)->has_tap() && !change_.skips_gate && !journal_.facts().contains(early) &&
        (!resumed_ || server_.table(change_.tap(index))))
      journal_.note(early, std::to_string(count_early(index)));
    if (feed.has_more || !change_.skips_gate)
      db_.run(fmt::format("alter table {} modify query\n{}", feed.view.name.sql(), feed.view.query));
    if (feed.tapped) db_.run("drop table if exists " + change_.tap(index).sql());
  }

  /// The slot's rows from inserts that started before the new view's gate.
  std::int64_t count_early(std::size_t index) {
    return cut(index)->count_missed({0, journal_.number(key("open", index))});
  }

  void catch_up(std::size_t index) {
    if (resumed_ && !server_.table(change_.slot(index))) return;
    if (change_.skips_gate) {
      if (cut(index)->count_missed({}) > 0) doubt("rows began to arrive during the change");
      return;
    }
    const std::string closed = closing_gate(change_.feeds[index]);
    const std::string opened = key("open", index);
    check_on_time(closed, index);
    check_on_time(opened, index);
    const std::string early = key("early", index);
    if (journal_.facts().contains(early) && count_early(index) > journal_.number(early))
      doubt("an insert reached the views long after it had started");
    deliver(key("catch up", index), index, change_.target, {journal_.number(closed), journal_.number(opened)});
    if (const std::optional<std::string> why = cut(index)->doubt()) doubt(*why);
  }

  void deliver(const std::string& receipt, std::size_t feed, const TableName& to, Period period) {
    if (cut(feed)->count_missed(period) > 0)
      insert_once(receipt, to, change_.feeds[feed].columns, cut(feed)->missed_rows(period));
  }

  void insert_once(const std::string& receipt, const TableName& to, const Columns& columns, std::string_view rows) {
    const std::string cut_off = fmt::format("an insert into {} was cut off", to.display());
    if (journal_.facts().contains(receipt)) {
      // A server goes on with what a dead client began. Embedded, the insert died with us.
      if (server_.is_embedded() ? !journal_.facts().contains(receipt + " done") : journal_.was_cut_off(receipt))
        doubt(cut_off);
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
    if (server_.is_embedded()) journal_.note(receipt + " done", "");
  }

  Server& server_;
  Database& db_;
  Journal& journal_;
  const Change& change_;
  const bool resumed_;
};

}  // namespace

std::optional<std::string> take_steps(Server& server, Journal& journal, const Change& change, bool resumed) {
  return Stepper(server, journal, change, resumed).run();
}

}  // namespace flowstone::clickhouse::views
