#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "engine/database.h"

// What an engine must tell for a table to be skipped or patched. docs/maintenance.md has the rules.
namespace flowstone {

namespace sql {
struct Input;
struct Tree;
}  // namespace sql

/// Something cannot be proved, so the node is built in full. what() can follow "because".
struct Doubt : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// What a query reads by name, or what a node writes.
struct Watched {
  enum class Kind : std::uint8_t { kTable, kView, kFiles };

  Kind kind = Kind::kTable;
  std::string name;       ///< SQL that can follow `from`. It is the same for each spelling of a table's name.
  Relation relation;      ///< Of a table or a view.
  Strings patterns;       ///< The paths or globs of files.
  std::string query;      ///< Of a view.
  std::string statement;  ///< The `CREATE` of a view, if that says more than its query.
  /// Whether its columns are not simply those of its query, or those that are stored.
  bool is_opaque = false;
  /// Whether only this process can write to it now. Watcher::writes_since() then knows of each write.
  bool is_guarded = false;
  bool is_new = false;  ///< Whether this run is known to have replaced it.
  /// The words of the queries that read it, in lower case. If set, only the columns among them count.
  std::optional<std::set<std::string>> words;

  bool reads(std::string_view column) const {
    return !words || !is_plain_name(column) || words->contains(lower(column));
  }
  std::string display() const { return kind == Kind::kFiles ? join(patterns, ", ") : relation.display(); }
};

/// A piece of a table's storage that is written once, such as a row group or a part.
struct Chunk {
  std::string id;  ///< Chunks with one id have the same rows, but for deleted ones. "" is equal to nothing.
  std::int64_t rows = 0;
  /// The least and the greatest ordinal of the key. `low` is above `high` if no row has one.
  std::int64_t low = std::numeric_limits<std::int64_t>::min();
  std::int64_t high = std::numeric_limits<std::int64_t>::max();
  bool has_null = true;  ///< Whether a row may have no ordinal.
  std::string place;     ///< The engine's own name for it. It is not stored.
};

/// The state of a table or of files at one moment.
struct Proof {
  std::string shape;                    ///< A hash of its definition.
  std::string layout;                   ///< Of one shape, equal layouts have equal rows. "" is equal to nothing.
  std::optional<std::uint64_t> digest;  ///< What Watcher::digest() gave, if it was asked.

  // The rest is not stored.
  std::int64_t rows = 0;                ///< Exact if the Slicer has places. Otherwise an estimate, or 0.
  std::optional<std::uint32_t> places;  ///< The xor of all rows' places, if any row is deleted.
  bool is_fragile = false;              ///< Whether the engine may change the layout by itself, and keep the rows.
  std::vector<Chunk> chunks;            ///< With no bounds. Only what is not guarded needs them.
};

/// An expression of one column, by whose values rows are put into slices.
struct SliceKey {
  Column column;
  std::string sql;
  std::string type;  ///< That of `sql`.
};

/// The SQL for finding and replacing slices. An *ordinal* is a key's value as a whole number of 64 bits, in the same
/// order. It is NULL for NULL, and for values such as infinity.
class Slicer {
 public:
  virtual ~Slicer() = default;

  /// Throws a Doubt if the table, or its model's configs, allow no patch. `is_own` is false for an input.
  virtual void check(Database& db, const Watched& table, const jinja::Value& config, bool is_own) = 0;
  /// "" if values of this type have no ordinals.
  virtual std::string ordinal(std::string_view value, std::string_view type) const = 0;
  /// The condition that a value's ordinal is at least `low` and at most `high`, in a form that spares chunks.
  virtual std::string between(std::string_view value, std::string_view type, std::int64_t low,
                              std::int64_t high) const = 0;
  /// The number divided by 2 to the power of `bits`, and rounded down.
  virtual std::string shifted(std::string_view number, int bits) const = 0;
  /// A condition that holds for these numbers and few others, and costs the same however many they are. "" if the
  /// engine has none.
  virtual std::string among(std::string_view /*number*/, const std::vector<std::int64_t>& /*numbers*/) const {
    return "";
  }
  /// An aggregate of 48 bits, which tells two bags of rows apart by these columns.
  virtual std::string fingerprint(const Columns& columns) const = 0;
  /// An aggregate of 32 bits: the xor of a hash of where each row is stored. "" if a delete changes a chunk's id.
  virtual std::string places(const Watched& /*table*/) const { return ""; }
  /// The query, with the hint that only the table's rows which meet the condition matter.
  virtual std::string restricted(std::string query, const Watched& /*table*/, std::string_view /*condition*/) const {
    return query;
  }

  /// The chunks of a proof that was just taken, with their bounds. Those of `known` need not be found again.
  virtual std::vector<Chunk> chunks(Database& db, const Watched& table, const Proof& proof, const SliceKey& key,
                                    const std::vector<Chunk>& known) = 0;
  /// The ids of the later proof's chunks that have new rows. Nothing if more may have happened than inserts.
  virtual std::optional<Strings> arrivals(const Proof& /*earlier*/, const Proof& /*later*/) const {
    return std::nullopt;
  }
};

/// Where the records of maintained nodes are kept. Each node has a main record, whose `part` is "", and large ones.
class RecordStore {
 public:
  struct Row {
    std::string node;
    std::string part;
    std::string text;
  };

  virtual ~RecordStore() = default;

  virtual Relation relation() const = 0;
  /// What follows `from` for its current rows, with the columns `node`, `part`, `format` and `state`.
  virtual std::string rows() const = 0;
  /// Creates the table if need be, and replaces these rows.
  virtual void write(Database& db, int format, const std::vector<Row>& rows) const = 0;
};

/// All workers of a run share one. Any method that takes a database may throw a Doubt, and none may be called inside a
/// transaction.
class Watcher {
 public:
  using Moment = std::uint64_t;

  virtual ~Watcher() = default;

  /// A text that changes with the engine's version, and with each setting that can change a query's rows.
  virtual std::string surroundings(Database& db) = 0;
  /// Throws if the SQL may give other rows from the same inputs, as when it reads the clock.
  virtual void check_words(Database& db, const std::vector<SqlToken>& tokens) = 0;
  /// How many selects a walk of the tree must meet if the tree hides none.
  virtual std::size_t count_selects(const std::vector<SqlToken>& tokens, const sql::Tree& tree) const = 0;
  /// What a table's name or a table function means. Nothing for a function that reads only its arguments.
  virtual std::optional<Watched> find(Database& db, const sql::Tree& tree, const sql::Input& input) = 0;

  /// Of a table or of files.
  virtual Proof prove(Database& db, const Watched& watched) = 0;
  /// The sum of a hash of each row that meets the condition, which may be "". It is slow. Nothing if equal sums would
  /// prove nothing.
  virtual std::optional<std::uint64_t> digest(Database& db, const Watched& watched, std::string_view condition) = 0;

  // These are for what is guarded.
  virtual bool guards_tables() const { return false; }
  virtual Moment now() { return 0; }
  /// How many transactions that may have written to it have ended since then, or are open.
  virtual std::size_t writes_since(const Watched& /*watched*/, Moment /*moment*/) { return 0; }
  /// Whether a setting or a function may have changed since then.
  virtual bool was_set_up_since(Moment /*moment*/) { return false; }
  /// Has these tables' rows stored for good, so that their proofs last. No other statement may be running.
  virtual void settle(Database& /*db*/, const std::vector<Relation>& /*tables*/) {}

  virtual Slicer& slicer() = 0;
  virtual const RecordStore& store() const = 0;
};

}  // namespace flowstone
