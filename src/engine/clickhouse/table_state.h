#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "engine/clickhouse/stored_table.h"

// Telling whether other programs have written a table between two moments. The server's own merges count as no write.
namespace flowstone::clickhouse {

/// A journal lists the parts of two tables, and must stay below the server's limit on the size of a query.
inline constexpr std::size_t kMostListedParts = 2000;

enum class Written : std::uint8_t {
  kNothing,
  kNewParts,  ///< Only inserts, whose rows are still in parts of their own.
  kInserts,   ///< Only inserts, whose rows may have been merged with older ones.
  kOther,     ///< An update, a delete, a dropped partition or a changed definition.
};

/// What the user may see of a table at one moment. What the user may not see, or the engine does not have, is empty.
struct TableState {
  std::int64_t total = 0;              ///< A number that each insert changes, for a table with no `newest`.
  std::optional<std::int64_t> newest;  ///< The number of the last insert, where one counter numbers them all.
  std::optional<std::int64_t> last_mutation;
  bool is_mutating = false;
  std::string definition;            ///< A hash of its columns, engine and settings.
  std::optional<std::string> parts;  ///< `partition_first_last` of each part that has rows, with spaces between.

  /// `holder` stores the rows, and has the engine of `like`. `is_sharded` says that each shard has some of them.
  static TableState read(Executor& db, const Relation& holder, const StoredTable& like, bool is_sharded);
  static TableState from_fields(const jinja::Value& fields);
  jinja::Value fields() const;

  Written written_since(const TableState& earlier) const;
};

}  // namespace flowstone::clickhouse
