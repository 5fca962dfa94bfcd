#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "engine/duckdb/file_hashes.h"
#include "engine/duckdb/write_log.h"

namespace flowstone::duckdb {

/// What the catalog has. Each list is read again only when the log shows that it may be out of date. Any thread may
/// call it.
class Listing {
 public:
  struct File {
    int descriptor = -1;  ///< Negative unless the database is a local file of a storage version that the tests cover.
    std::int64_t block_size = 0;
  };
  struct Entry {
    Relation relation;
    std::string sql;  ///< Its `CREATE` statement.
  };

  Listing(WriteLog& log, FileHashes& files) : log_(log), files_(files) {}

  /// The table or view that the name means. Throws a Doubt if there may be several. `path` is in lower case.
  std::optional<Entry> find(Database& db, const Strings& path);
  File file_of(Database& db, const std::string& database);
  /// The settings that can change a query's rows, with their values.
  std::string settings(Database& db);
  /// Throws a Doubt for a function or a type that the query's text does not settle.
  void check_words(Database& db, const std::vector<SqlToken>& tokens);

 private:
  using Stamp = std::optional<WriteLog::Moment>;

  /// Whether the list must be read. If so, it stamps the list once `read` has returned.
  void refresh(Stamp& stamp, bool is_stale, const std::function<void()>& read);
  void read_functions(Database& db);

  WriteLog& log_;
  FileHashes& files_;
  std::mutex mutex_;
  Stamp relations_at_;
  std::multimap<std::string, Entry> relations_;  ///< By their names in lower case, as are the next.
  Stamp databases_at_;
  std::map<std::string, File> databases_;
  Stamp settings_at_;
  std::string settings_;
  Stamp functions_at_;
  std::set<std::string> volatile_;
  std::set<std::string> macros_;
  std::set<std::string> types_;
  bool has_triggers_ = false;
};

}  // namespace flowstone::duckdb
