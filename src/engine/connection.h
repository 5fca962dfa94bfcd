#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "jinja/value.h"
#include "manifest/relation.h"

namespace flowstone {

enum class Fetch : std::uint8_t {
  kNothing,
  kRows,
  kLookup,  ///< Fetches rows for a query of Flowstone's that changes nothing. The query is left out of target/run.
};

struct QueryResult {
  Strings names;
  std::vector<jinja::Values> rows;
  std::int64_t rows_affected = -1;  ///< Negative if the statement reports none.
  std::string query_id;             ///< The server's id for the statement, or "".
};

class Cluster;

/// Where statements go on a cluster. By default they go unchanged to the host that the profile names.
struct Reach {
  const Cluster* cluster = nullptr;  ///< If set, DDL goes to every host.
  std::string sharded;               ///< The name, as displayed, of a table whose rows are spread over the shards.
  std::string sharding_key;
  std::string host;  ///< If set, statements go to the host at this address, and not to the profile's.
};

class Executor {
 public:
  virtual ~Executor() = default;

  /// Runs one or more statements; the result is the last one's. Throws an Error of kind kDatabase or kInterrupted.
  /// Where the database points into the SQL, the error's place has that line and column, and no path.
  virtual QueryResult execute(std::string_view sql, Fetch fetch) = 0;

  /// While `shielded` is true, Ctrl-C and --fail-fast wait. Use it for the few writes between which a table is
  /// incomplete.
  virtual void shield(bool /*shielded*/) {}
  virtual Reach reach() const { return {}; }
  virtual void set_reach(const Reach& /*reach*/) {}
  /// Whether the database has something that some of its releases lack. Each engine has its own names for these.
  virtual bool has(std::string_view /*feature*/) { return true; }

  void run(std::string_view sql) { execute(sql, Fetch::kNothing); }
  std::vector<jinja::Values> lookup(std::string_view sql) { return execute(sql, Fetch::kLookup).rows; }
};

/// While a Shield lives, Ctrl-C and --fail-fast wait.
class Shield {
 public:
  explicit Shield(Executor& db) : db_(db) { db_.shield(true); }
  Shield(const Shield&) = delete;
  Shield& operator=(const Shield&) = delete;
  ~Shield() { db_.shield(false); }

 private:
  Executor& db_;
};

/// While a Reaching lives, the executor's statements have the reach that it was given.
class Reaching {
 public:
  Reaching(Executor& db, const Reach& reach) : db_(db), before_(db.reach()) { db_.set_reach(reach); }
  Reaching(const Reaching&) = delete;
  Reaching& operator=(const Reaching&) = delete;
  ~Reaching() { db_.set_reach(before_); }

 private:
  Executor& db_;
  Reach before_;
};

/// Starts a statement that must not be killed. If a run dies, the next run to claim its table waits for such a
/// statement, and kills any other.
inline constexpr std::string_view kLetFinish = "insert /* let finish */";

/// The cells of one row as text; an empty optional is NULL.
using TextRow = std::span<const std::optional<std::string_view>>;
/// Calls its argument once for each row.
using TextRows = std::function<void(const std::function<void(TextRow)>&)>;

/// One thread uses a connection at a time, but any thread may interrupt() it.
class Connection : public Executor {
 public:
  /// Whether a transaction is open, whoever's SQL began it.
  virtual bool in_transaction() const = 0;
  /// The prefix of the ids of this connection's statements, on a server that has such ids.
  virtual std::string tag() const { return ""; }
  /// Appends to a work table whose columns are all text. The cells never pass through SQL.
  virtual void append(const Relation& table, const TextRows& rows) = 0;
  /// Stops the statement that is running, if there is one.
  virtual void interrupt() = 0;
};

}  // namespace flowstone
