#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/views/query.h"

namespace flowstone::clickhouse::views {

/// A row of `system.tables`.
struct Table {
  TableName name;
  std::string engine;
  std::string uuid;
  std::string definition;
  std::string query;  ///< The query, if the table is a view.
  std::string comment;
  TableNames readers;  ///< The materialized views that an insert into it fires.
  ViewDefinition view;

  bool is_view() const { return engine == "MaterializedView"; }
  bool is_table() const { return !is_view() && engine != "View" && engine != "Dictionary"; }
  bool is_merge_tree() const { return engine.ends_with("MergeTree"); }
  bool is_shared() const { return engine.starts_with("Shared"); }
  bool is_replicated() const { return engine.starts_with("Replicated") || is_shared(); }
  /// Whether its rows come from a queue, and are gone once they are read.
  bool is_stream() const;
  bool keeps_history() const { return engine != "Null" && !is_stream(); }
};

/// Whether the UUID is the one given, or among those that a table has on several hosts, with spaces between.
inline bool has_uuid(std::string_view uuids, std::string_view uuid) {
  return uuid.empty() ? uuids.empty() : contains(uuids, uuid);
}

/// Says that the project manages a view. It is a row of `_flowstone_views`, in the view's database.
struct Record {
  TableName view;
  TableName target;
  bool implicit = false;  ///< Whether the view is a part of the model that makes the target.
  std::string filled;     ///< The UUIDs of the target, once the view has been feeding it.
  /// A hash of the model and of the deployed view, target and source, as of the last deploy. "" for a dropped view.
  std::string digest;
};

/// The materialized views of a server, the tables around them, and what we recorded of them.
struct Deployment {
  std::map<TableName, Table> tables;
  std::map<std::pair<TableName, TableName>, Record> records;  ///< By view and target.

  // Each gives null if there is none.
  const Table* find(const TableName& name) const;
  const Record* record(const TableName& view, const TableName& target) const;

  bool has_records(const TableName& target) const;
  std::vector<const Table*> writers(const TableName& target) const;
  /// The table whose inserts fire the view; an empty name if there is none.
  TableName source_of(const TableName& view) const;
  /// The tables, and all from which an insert is passed on to them.
  std::set<TableName> upstream(const TableNames& sources) const;
  /// The bare names of upstream(). An insert that reaches one of the tables names one of these.
  Strings entrances(const TableNames& sources) const;
  /// The work tables and taps of an unfinished change to the target.
  TableNames work_of(const TableName& target) const;
  /// The targets that have a work table of this purpose.
  TableNames with_work(std::string_view purpose) const;
};

/// `purpose` is a word, and may end in a number. Deployment::work_of knows those that belong to a change.
TableName work_name(const TableName& target, std::string_view purpose);

/// Reads every view and work table, each table that a view reads, these databases, and these tables.
Deployment read_deployment(Executor& db, const std::set<std::string>& databases, const TableNames& names);
/// Reads only the names, engines and comments of one database's work tables, on any host that the DDL reaches.
Deployment read_work(Executor& db, const std::string& database);
std::optional<Table> read_table(Executor& db, const TableName& name);

/// The views are all in one database. Where the DDL goes to every host, so do the records.
void write_records(Executor& db, const Deployment& known, const std::vector<Record>& records);

}  // namespace flowstone::clickhouse::views
