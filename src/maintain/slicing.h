#pragma once

#include <optional>
#include <string>

#include "maintain/slices.h"

namespace flowstone::maintain {

/// Whether `FLOWSTONE_PATCH=always` asks for patches even where a rebuild would be quicker.
bool always_patches();

/// The slices of one input that a patch must replace.
struct Dirt {
  std::string in_output;  ///< The condition for their rows in the model's table, and in its query.
  std::string in_input;
  double share = 0;  ///< Of the input's rows.
};

/// The statements that find an input's slices, and which of them have changed.
class Slicing {
 public:
  Slicing(Database& db, Watcher& watcher, const Watched& input) : db_(db), slicer_(watcher.slicer()), input_(input) {}

  /// Reads the whole input. `given` are the columns of the query, and `table` those of its table, which has `rows`.
  /// Throws a Doubt if none of the keys will do.
  Slices slice(const Proof& proof, const Columns& columns, const std::vector<KeyPair>& pairs, const Columns& given,
               const Columns& table, std::int64_t rows);
  /// Brings the slices up to date with a proof that was just taken. Nothing if no row has changed.
  std::optional<Dirt> update(Slices& slices, const Proof& proof);
  /// After the table was written from an input that is not guarded: notes where rows have arrived since `before`.
  /// Throws a Doubt if anything else may have happened.
  void note_arrivals(Slices& slices, const Proof& before, const Proof& after);

 private:
  std::string number_sql(const Slices& slices, std::string_view value, std::string_view type) const;
  std::string condition(const Slices& slices, const Region& region, std::string_view value, std::string_view type,
                        const std::vector<std::int64_t>& among = {}) const;
  /// The slices in the region, and the rows with no ordinal. `fingerprint` is SQL.
  std::pair<std::vector<Slice>, Slice> read(const Slices& slices, const Region& region, const std::string& fingerprint);
  /// Reads the region again, and gives where it has changed.
  Region reread(Slices& slices, Region region);
  /// Where rows were deleted in place.
  Region find_deletes(const Slices& slices, const Proof& proof);

  Database& db_;
  Slicer& slicer_;
  const Watched& input_;
};

}  // namespace flowstone::maintain
