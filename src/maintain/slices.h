#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "maintain/keys.h"

namespace flowstone::maintain {

/// The rows of an input whose key's ordinal, shifted by Slices::shift, is `number`.
struct Slice {
  std::int64_t number = 0;
  std::int64_t rows = 0;
  std::uint64_t fingerprint = 0;
  std::uint32_t places = 0;
};

/// A set of slices.
struct Region {
  /// The numbers of the first and the last slice of each range. Once normalised, they are in order and apart.
  std::vector<std::pair<std::int64_t, std::int64_t>> ranges;
  bool has_null = false;

  bool empty() const { return ranges.empty() && !has_null; }
  void add(const Region& other);
  /// Adds the slices that the chunk's rows may be in.
  void add(const Chunk& chunk, int shift);
  void normalise();
  /// For a normalised region.
  bool contains(std::int64_t number) const;
};

/// What one input held when a model's table was last written, slice by slice.
struct Slices {
  KeyPair pair;
  std::string output_type;
  Columns columns;  ///< All columns of the input.
  int shift = 0;
  std::vector<Chunk> chunks;
  std::vector<Slice> slices;  ///< In order, and without empty ones.
  Slice nulls;                ///< The rows whose key has no ordinal.
  Region unsure;              ///< Where rows arrived while the table was written, so that it may or may not have them.

  std::int64_t rows() const;
  std::int64_t rows_in(const Region& region) const;
  /// At most `count` ranges around the region, with the fewest other rows.
  Region cover(Region region, std::size_t count) const;
  /// Takes these slices for all that the region now has. Gives where their rows differ from those before.
  Region replace(const Region& region, const std::vector<Slice>& fresh, const Slice& fresh_nulls);
};

/// The slices of the chunks that only one of the lists has.
Region changed_chunks(const std::vector<Chunk>& before, const std::vector<Chunk>& after, int shift);
/// The share of the other chunks that a chunk's keys overlap, on average. It is 1 if that cannot be told.
double overlap(const std::vector<Chunk>& chunks);
/// The least shift that gives about `count` slices or fewer.
int shift_for(const std::vector<Chunk>& chunks, std::int64_t count);

}  // namespace flowstone::maintain
