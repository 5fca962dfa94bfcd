#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/connection.h"
#include "engine/dialect.h"
#include "manifest/relation.h"

namespace flowstone {

class Runtime;

/// The database as a run would leave it, for a command that writes nothing. While one lives, the runtime's sessions
/// send no statement that writes, and the others read a stand-in for each relation that has been foreseen. So
/// templates, contracts and checks see the future with no code of their own. Any thread may call it.
class Outlook {
 public:
  explicit Outlook(Runtime& runtime);
  Outlook(const Outlook&) = delete;
  Outlook& operator=(const Outlook&) = delete;
  /// The run's catalog then forgets what was foreseen.
  ~Outlook();

  /// From now on the relation has these columns, and the query's rows. Where the query names the relation, it reads
  /// what stood for that until now. With no columns, the query gives them too. With no query, there are no rows.
  /// `has_them` says that the stored relation has those columns already, and so serves to bind a query.
  void foresee(const Relation& relation, Columns columns, std::string_view query, bool has_them = false);
  /// Whether the SQL names a relation that has been foreseen.
  bool is_read_by(std::string_view sql) const;

  /// The SQL to send, with each part on the line that it had; "" if nothing is left. The statements that write are
  /// added to `withheld` and left out, unless that is null.
  std::string pass(std::string_view sql, Strings* withheld) const;
  /// The answer to a statement that describes, which `ask` gets only once for each key.
  QueryResult remembered(const std::string& key, const std::function<QueryResult()>& ask);

 private:
  struct StandIn {
    Relation relation;
    Columns columns;
    bool has_them = false;
    std::string query;            ///< On one line, with the name of a CTE for each of `reads`.
    std::set<std::size_t> reads;  ///< Indexes in `stand_ins_`, all below its own.
  };
  struct Mention;

  std::vector<Mention> mentions(const std::vector<SqlToken>& tokens) const;
  /// `source_of` gives what takes the place of a relation's name, or "" to keep that.
  template <typename SourceOf>
  std::string rewritten(std::string_view sql, const SourceOf& source_of) const;
  /// `only_binds` says that no row will be read.
  std::string source(std::size_t index, bool only_binds) const;
  bool writes(const std::vector<SqlToken>& tokens) const;

  Runtime& runtime_;
  const Dialect& dialect_;
  mutable std::shared_mutex mutex_;
  std::deque<StandIn> stand_ins_;
  std::map<std::string, std::vector<std::size_t>> by_name_;  ///< By the last part of the name, in lower case.
  std::unordered_map<std::string, QueryResult> answers_;
};

}  // namespace flowstone
