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
  kLookup,  ///< Rows too, for a question of our own that changes nothing. It is left out of target/run.
};

struct QueryResult {
  Strings names;
  std::vector<jinja::Values> rows;
  std::int64_t rows_affected = -1;  ///< Negative if the statement reports none.
  std::string query_id;             ///< The server's, or "".
};

class Cluster;

/// Where on a cluster statements go. By default, as they are written to the host that the profile reaches.
struct Reach {
  const Cluster* cluster = nullptr;  ///< If set, DDL goes to every host.
  std::string sharded;               ///< The name, as displayed, of a table whose rows are spread over the shards.
  std::string sharding_key;
  std::string host;  ///< If set, the address of the one host that is spoken to, in place of the profile's.
};

class Executor {
 public:
  virtual ~Executor() = default;

  /// Runs one or more statements; the result is the last one's. Throws an Error of kind kDatabase or kInterrupted.
  /// Where the database points into the SQL, the error's place has that line and column, and no path.
  virtual QueryResult execute(std::string_view sql, Fetch fetch) = 0;

  /// While `shielded`, Ctrl-C and --fail-fast wait: for the few writes between which a table is incomplete.
  virtual void shield(bool /*shielded*/) {}
  virtual Reach reach() const { return {}; }
  virtual void set_reach(const Reach& /*reach*/) {}

  void run(std::string_view sql) { execute(sql, Fetch::kNothing); }
  std::vector<jinja::Values> lookup(std::string_view sql) { return execute(sql, Fetch::kLookup).rows; }
};

/// Ctrl-C and --fail-fast wait while it lives.
class Shield {
 public:
  explicit Shield(Executor& db) : db_(db) { db_.shield(true); }
  Shield(const Shield&) = delete;
  Shield& operator=(const Shield&) = delete;
  ~Shield() { db_.shield(false); }

 private:
  Executor& db_;
};

/// Statements have this reach while it lives.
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

/// If a run dies, the next one to claim its table waits for a statement that starts with this. Any other is killed.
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
  /// What the id of each of its statements starts with, where the server has such ids.
  virtual std::string tag() const { return ""; }
  /// Appends to a work table whose columns are all text. The cells never pass through SQL.
  virtual void append(const Relation& table, const TextRows& rows) = 0;
  /// Stops the statement that is running, if there is one.
  virtual void interrupt() = 0;
};

}  // namespace flowstone
