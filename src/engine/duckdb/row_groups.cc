#include "engine/duckdb/row_groups.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/duckdb/dialect.h"
#include "jinja/ops.h"

namespace flowstone::duckdb {

RowGroups::Table& RowGroups::table_of(const Watched& table) {
  const std::lock_guard lock(mutex_);
  return tables_[table.name];
}

void RowGroups::forget_layouts() {
  const std::lock_guard lock(mutex_);
  for (auto& [name, table] : tables_) table.is_known = false;
}

void RowGroups::read(Database& db, const Watched& watched, Table& table, const std::string& bounds) {
  const WriteLog::Moment moment = log_.now();
  const std::size_t writes = log_.writes_since(watched.relation, table.read_at);
  const bool has_counts = table.is_known && writes == 0;
  if (has_counts && bounds.empty()) return;
  // One transaction frees blocks, and only a later one can put other rows of the table into them.
  if (writes > 1) table.hashes.clear();
  table.is_known = false;
  table.pieces.clear();
  std::int64_t stored_rows = 0;
  // A constant segment has no block, and its value is in its statistics.
  for (const jinja::Values& row : db.lookup(fmt::format(
           "select row_group_id, column_name, column_path not like '%,%', count, persistent and not has_updates, "
           "concat_ws(' ', column_path, start, count, compression, block_offset, case when block_id < 0 then "
           "cast(stats as varchar) end), block_id, additional_block_ids{} from system.main.pragma_storage_info({})",
           bounds, literal(watched.name)))) {
    const std::int64_t group = row[0].as_int();
    if (table.pieces.empty() || table.pieces.back().group != group ||
        table.pieces.back().column != row[1].as_string()) {
      table.pieces.push_back({group, std::string(row[1].as_string()), 0, true});
      table.pieces.back().bounds = {.low = Chunk().high, .high = Chunk().low, .has_null = false};
    }
    Piece& piece = table.pieces.back();
    if (row[2].truthy()) piece.rows += row[3].as_int();
    if (row[2].truthy() && piece.column == table.pieces.front().column) stored_rows += row[3].as_int();
    piece.is_stored &= row[4].truthy();
    piece.segments.append(row[5].as_string()).push_back('\n');
    if (row[6].is_int() && row[6].as_int() >= 0) piece.blocks.push_back(row[6].as_int());
    for (const jinja::Value& block : row[7].truthy() ? jinja::to_values(row[7]) : jinja::Values())
      piece.blocks.push_back(block.as_int());
    if (bounds.empty()) continue;
    piece.bounds.has_null |= row[8].truthy();
    if (!row[9].truthy()) continue;
    const bool is_bounded = row[10].is_int() && row[11].is_int();
    piece.bounds.has_null |= !is_bounded;
    piece.bounds.low = std::min(piece.bounds.low, is_bounded ? row[10].as_int() : Chunk().low);
    piece.bounds.high = std::max(piece.bounds.high, is_bounded ? row[11].as_int() : Chunk().high);
  }
  if (!has_counts) {
    table.rows = count_rows(db, watched.name);
    table.places.reset();
    if (table.rows != stored_rows)
      table.places = db.lookup(fmt::format("select {} from {}", kPlaces, watched.name)).at(0).at(0).as_int();
  }
  table.read_at = moment;
  table.is_known = true;
}

std::vector<Chunk> RowGroups::hash(Database& db, const Watched& watched, Table& table) {
  const auto key_of = [](const Piece& piece) {
    return fmt::format("{} {}{}", piece.group, piece.segments, fmt::join(piece.blocks, " "));
  };
  std::vector<const Piece*> unhashed;
  std::vector<std::int64_t> ids;
  for (const Piece& piece : table.pieces) {
    if (!piece.is_stored || !watched.reads(piece.column) || table.hashes.contains(key_of(piece))) continue;
    unhashed.push_back(&piece);
    ids.insert(ids.end(), piece.blocks.begin(), piece.blocks.end());
  }
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  const Listing::File file = listing_.file_of(db, watched.relation.database);
  const std::vector<std::uint64_t> hashes = FileHashes::of_blocks(file.descriptor, file.block_size, ids);
  for (const Piece* piece : unhashed) {
    std::string text = piece->segments;
    for (const std::int64_t id : piece->blocks)
      text += fmt::format(" {}", hashes[std::ranges::lower_bound(ids, id) - ids.begin()]);
    table.hashes[key_of(*piece)] = quick_hash(text);
  }

  std::vector<Chunk> chunks;
  for (auto piece = table.pieces.begin(); piece != table.pieces.end();) {
    Chunk& chunk = chunks.emplace_back(Chunk{.rows = piece->rows});
    std::string text = fmt::format("{} {}", piece->group, piece->rows);
    bool is_stored = true;
    for (const std::int64_t group = piece->group; piece != table.pieces.end() && piece->group == group; ++piece) {
      // A struct has no segments of its own.
      chunk.rows = std::max(chunk.rows, piece->rows);
      if (!watched.reads(piece->column)) continue;
      is_stored &= piece->is_stored;
      if (piece->is_stored) text += table.hashes.at(key_of(*piece));
    }
    if (is_stored) chunk.id = quick_hash(text);
  }
  return chunks;
}

Proof RowGroups::prove(Database& db, const Watched& watched) {
  Table& table = table_of(watched);
  const std::lock_guard lock(table.mutex);
  read(db, watched, table, "");
  Proof proof{.rows = table.rows, .places = table.places};
  std::string text = fmt::format("{} {}", table.rows, table.places.value_or(0));
  for (const Chunk& chunk : hash(db, watched, table)) {
    if (chunk.id.empty()) return proof;
    text += chunk.id;
  }
  proof.layout = quick_hash(text);
  return proof;
}

std::vector<Chunk> RowGroups::chunks(Database& db, const Watched& watched, const std::string& column,
                                     const std::string& low, const std::string& high) {
  Table& table = table_of(watched);
  const std::lock_guard lock(table.mutex);
  // The statistics leave out updates that are not yet stored.
  read(db, watched, table,
       fmt::format(", has_updates or cast(stats.has_null as boolean) is not false, column_name = {0} and (has_updates "
                   "or (column_path not like '%,%' and stats.min is not null)), case when column_name = {0} and not "
                   "has_updates then {1} end, case when column_name = {0} then {2} end",
                   literal(column), low, high));
  std::vector<Chunk> chunks = hash(db, watched, table);
  auto chunk = chunks.begin();
  for (const Piece& piece : table.pieces) {
    if (piece.column != column || chunk == chunks.end()) continue;
    // A row group with neither values nor NULLs has statistics of a kind that is not understood.
    if (piece.bounds.has_null || piece.bounds.low <= piece.bounds.high)
      *chunk = {chunk->id, chunk->rows, piece.bounds.low, piece.bounds.high, piece.bounds.has_null};
    ++chunk;
  }
  return chunks;
}

}  // namespace flowstone::duckdb
