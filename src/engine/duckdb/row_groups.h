#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "engine/duckdb/listing.h"

namespace flowstone::duckdb {

/// An aggregate for Slicer::places().
inline constexpr std::string_view kPlaces = "cast(coalesce(bit_xor(hash(rowid)), 0) >> 32 as bigint)";

/// Proves a table unchanged by the bytes of its row groups. A delete changes none of those, so the ids of the rows that
/// are left count too. Any thread may call it.
class RowGroups {
 public:
  RowGroups(WriteLog& log, Listing& listing) : log_(log), listing_(listing) {}

  /// Gives no shape.
  Proof prove(Database& db, const Watched& table);
  /// `low` and `high` are SQL for the ordinals of a segment's `stats`.
  std::vector<Chunk> chunks(Database& db, const Watched& table, const std::string& column, const std::string& low,
                            const std::string& high);
  /// After a checkpoint, which may have merged row groups.
  void forget_layouts();

 private:
  /// One column of one row group.
  struct Piece {
    std::int64_t group;
    std::string column;
    std::int64_t rows;
    bool is_stored;  ///< Whether its blocks have all of it.
    std::string segments;
    std::vector<std::int64_t> blocks;
    Chunk bounds;
  };
  struct Table {
    std::mutex mutex;
    WriteLog::Moment read_at = 0;
    bool is_known = false;
    std::vector<Piece> pieces;
    std::int64_t rows = 0;
    std::optional<std::uint32_t> places;
    /// By a piece's segments and block ids.
    std::map<std::string, std::string> hashes;
  };

  Table& table_of(const Watched& table);
  /// `bounds` are three more aggregates for each piece, or "".
  void read(Database& db, const Watched& watched, Table& table, const std::string& bounds);
  std::vector<Chunk> hash(Database& db, const Watched& watched, Table& table);

  WriteLog& log_;
  Listing& listing_;
  std::mutex mutex_;
  std::map<std::string, Table> tables_;
};

}  // namespace flowstone::duckdb
