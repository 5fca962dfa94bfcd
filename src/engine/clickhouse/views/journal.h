#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "engine/clickhouse/views/change.h"

namespace flowstone::clickhouse::views {

/// The fact that lists the consumers which have been stopped. It outlasts the saving of a change.
inline constexpr std::string_view kStoppedFact = "stopped";

/// The table `_flowstone_journal_<target>`: a change, and the facts that let any run finish it. It is made by its first
/// write, and dropped with the change's other work tables. Where the DDL goes to every host, each has the entries that
/// were written there.
class Journal {
 public:
  Journal(Executor& db, const TableName& target);

  /// Whether the journal is of a change to all hosts at once, and not to one shard.
  static bool is_of_cluster(const Table& table);

  /// Reads a journal that exists. Nothing if no change was saved in it. Throws for one in a later format.
  std::optional<Change> load(const Table& table);
  /// Makes its table on each host that lacks it. The first note does that too.
  void create();
  /// Forgets the facts of an earlier change.
  void save(const Change& change);
  void note(const std::string& key, const std::string& value);

  /// Sends the statement together with a fact that the server notes once it has accepted it: for DDL when that is
  /// done, for an insert when it starts. So no kill can come between the two. The value is the server's time. A
  /// server without `PARALLEL WITH` gets the fact first.
  void run_with_receipt(std::string_view statement, const std::string& key);
  /// After run_with_receipt() has failed: whether the server noted the fact all the same.
  bool reread(const std::string& key);
  /// For an insert that has its receipt and is no longer running: whether the server's log shows that it failed, or the
  /// server has been restarted since and does not show that it finished.
  bool was_cut_off(const std::string& key) const;

  /// Keeps the texts, and returns a query that reads them back.
  std::string keep(const std::set<std::string>& texts);

  const Facts& facts() const { return facts_; }
  /// 0 if there is no such fact.
  std::int64_t number(std::string_view key) const;
  const TableName& name() const { return name_; }
  /// The table's comment, which gives its format.
  std::string_view comment() const;

 private:
  /// The start of an insert. It makes the table if need be.
  std::string insert_into();
  /// What follows `from` for the entries of all hosts.
  std::string entries() const;
  void forget_change();

  Executor& db_;
  TableName name_;
  Facts facts_;
  std::int64_t entries_ = 0;
  std::string stored_comment_;  ///< "" while there is no table.
};

}  // namespace flowstone::clickhouse::views
