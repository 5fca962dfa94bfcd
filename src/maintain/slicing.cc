#include "maintain/slicing.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace flowstone::maintain {
namespace {

constexpr std::size_t kMostCandidates = 6;
/// A key whose values span this many bits is as good as any.
constexpr int kEnoughBits = 20;
constexpr std::size_t kMostRanges = 4;
/// A slice takes about 25 bytes of state, which these keep under 2% of a table's size.
constexpr std::int64_t kTableRowsForSlice = 100;
constexpr std::int64_t kInputRowsForSlice = 16;
constexpr std::int64_t kFewestSlices = 256;
constexpr std::int64_t kMostSlices = 131'072;

Region everything(int shift) {
  Region region;
  region.add(Chunk(), shift);
  return region;
}

bool is_same(const Column& a, const Column& b) { return a.name == b.name && a.type == b.type; }

}  // namespace

bool always_patches() {
  const char* value = std::getenv("FLOWSTONE_PATCH");
  return value != nullptr && std::string_view(value) == "always";
}

Slices Slicing::slice(const Proof& proof, const Columns& columns, const std::vector<KeyPair>& pairs,
                      const Columns& given, const Columns& table, std::int64_t rows) {
  const Dialect& dialect = db_.dialect();
  std::optional<Slices> best;
  std::pair<double, int> best_rank;
  std::size_t tried = 0;
  for (KeyPair pair : pairs) {
    const Column* output = dialect.find_column(table, pair.output);
    const Column* selected = dialect.find_column(given, pair.output);
    if (output == nullptr || selected == nullptr || output->type != selected->type || tried == kMostCandidates)
      continue;
    SliceKey& key = pair.key;
    key.type = key.sql == dialect.quote(key.column.name)
                   ? key.column.type
                   : db_.describe(fmt::format("(select {} as k from {})", key.sql, input_.name)).at(0).type;
    const bool are_integers =
        dialect.family(key.type) == TypeFamily::kInteger && dialect.family(output->type) == TypeFamily::kInteger;
    if ((!are_integers && dialect.bare_type(key.type) != dialect.bare_type(output->type)) ||
        slicer_.ordinal("k", key.type).empty() || slicer_.ordinal("k", output->type).empty())
      continue;
    ++tried;
    std::vector<Chunk> chunks = slicer_.chunks(db_, input_, proof, key, {});
    // A key that follows the order of arrival comes first, and then one with many values.
    const std::pair rank(std::round(overlap(chunks) * 10), -std::min(shift_for(chunks, 1), kEnoughBits));
    if (best && rank >= best_rank) continue;
    best_rank = rank;
    best = Slices{std::move(pair), output->type, columns, 0, std::move(chunks)};
    if (rank == std::pair(0.0, -kEnoughBits)) break;
  }
  if (!best) throw Doubt("no whole number, date or time in the model's rows tells which of its rows they come from");
  std::int64_t input_rows = 0;
  for (const Chunk& chunk : best->chunks) input_rows += chunk.rows;
  best->shift = shift_for(best->chunks, std::clamp(std::min(rows / kTableRowsForSlice, input_rows / kInputRowsForSlice),
                                                   kFewestSlices, kMostSlices));
  reread(*best, everything(best->shift));
  return std::move(*best);
}

std::optional<Dirt> Slicing::update(Slices& slices, const Proof& proof) {
  if (!std::ranges::equal(db_.describe(input_.name), slices.columns, is_same))
    throw Doubt(fmt::format("the columns of {} have changed", input_.display()));
  const SliceKey& key = slices.pair.key;
  const std::int64_t rows_before = slices.rows();
  std::vector<Chunk> chunks = slicer_.chunks(db_, input_, proof, key, slices.chunks);
  Region dirty = std::exchange(slices.unsure, {});
  Region suspect = changed_chunks(slices.chunks, chunks, slices.shift);
  suspect.add(dirty);
  slices.chunks = std::move(chunks);
  dirty.add(reread(slices, suspect));
  dirty.add(reread(slices, find_deletes(slices, proof)));
  dirty.normalise();
  if (dirty.empty()) return std::nullopt;

  const Region cover = slices.cover(dirty, kMostRanges);
  std::int64_t rows = slices.rows_in(cover);
  std::vector<std::int64_t> numbers;
  const auto is_short = [](const auto& range) { return range.second - kMostSlices < range.first; };
  if (rows > 2 * slices.rows_in(dirty) && !slicer_.among("k", {0}).empty() &&
      std::ranges::all_of(dirty.ranges, is_short)) {
    rows = slices.rows_in(dirty);
    for (const auto& [first, last] : dirty.ranges) {
      for (std::int64_t offset = 0; offset <= last - first; ++offset) numbers.push_back(first + offset);
    }
  }
  const std::int64_t total = std::max({rows_before, slices.rows(), std::int64_t{1}});
  return Dirt{condition(slices, cover, db_.dialect().quote(slices.pair.output), slices.output_type, numbers),
              condition(slices, cover, key.sql, key.type, numbers),
              static_cast<double>(rows + total - slices.rows()) / static_cast<double>(total)};
}

void Slicing::note_arrivals(Slices& slices, const Proof& before, const Proof& after) {
  const std::optional<Strings> ids = slicer_.arrivals(before, after);
  if (!ids) throw Doubt(fmt::format("{} changed while it was read", input_.display()));
  slices.chunks = slicer_.chunks(db_, input_, after, slices.pair.key, slices.chunks);
  for (const Chunk& chunk : slices.chunks) {
    if (chunk.id.empty() || std::ranges::count(*ids, chunk.id) > 0) slices.unsure.add(chunk, slices.shift);
  }
  slices.unsure.normalise();
}

std::string Slicing::number_sql(const Slices& slices, std::string_view value, std::string_view type) const {
  return slicer_.shifted(slicer_.ordinal(value, type), slices.shift);
}

std::string Slicing::condition(const Slices& slices, const Region& region, std::string_view value,
                               std::string_view type, const std::vector<std::int64_t>& among) const {
  const std::int64_t rest = (std::int64_t{1} << slices.shift) - 1;
  const auto between = [&](std::int64_t first, std::int64_t last) {
    return slicer_.between(value, type, first << slices.shift, (last << slices.shift) + rest);
  };
  Strings parts;
  for (const auto& [first, last] : region.ranges) parts.push_back(between(first, last));
  std::string text = fmt::format("({})", parts.empty() ? "false" : join(parts, " or "));
  // A plain range reaches the other side of a join too.
  if (parts.size() > 1) text = between(region.ranges.front().first, region.ranges.back().second) + " and " + text;
  if (!among.empty()) text += " and " + slicer_.among(number_sql(slices, value, type), among);
  return region.has_null ? fmt::format("({} or {} is null)", text, slicer_.ordinal(value, type)) : "(" + text + ")";
}

std::pair<std::vector<Slice>, Slice> Slicing::read(const Slices& slices, const Region& region,
                                                   const std::string& fingerprint) {
  constexpr std::size_t kLimit = 8 * kMostSlices;
  const SliceKey& key = slices.pair.key;
  const std::string places = slicer_.places(input_);
  const bool is_whole = region.has_null && region.ranges == everything(slices.shift).ranges;
  const std::vector<jinja::Values> rows =
      db_.lookup(fmt::format("select {} as _flowstone_slice, count(*), {}, {} from {} where {} group by "
                             "_flowstone_slice limit {}",
                             number_sql(slices, key.sql, key.type), fingerprint, places.empty() ? "0" : places,
                             input_.name, is_whole ? "true" : condition(slices, region, key.sql, key.type), kLimit));
  if (rows.size() == kLimit) throw Doubt(fmt::format("the keys of {} have spread too far", input_.display()));
  std::pair<std::vector<Slice>, Slice> found;
  for (const jinja::Values& row : rows) {
    (row[0].is_none() ? found.second : found.first.emplace_back()) = {
        row[0].is_none() ? 0 : row[0].as_int(), row[1].as_int(), static_cast<std::uint64_t>(row[2].as_int()),
        static_cast<std::uint32_t>(row[3].as_int())};
  }
  std::ranges::sort(found.first, {}, &Slice::number);
  return found;
}

Region Slicing::reread(Slices& slices, Region region) {
  if (region.empty()) return {};
  region = slices.cover(std::move(region), kMostRanges);
  if (2 * slices.rows_in(region) > slices.rows()) region = everything(slices.shift);
  Columns columns = slices.columns;
  std::erase_if(columns, [&](const Column& column) { return !input_.reads(column.name); });
  const auto [fresh, nulls] = read(slices, region, slicer_.fingerprint(columns));
  return slices.replace(region, fresh, nulls);
}

Region Slicing::find_deletes(const Slices& slices, const Proof& proof) {
  std::uint32_t places = slices.nulls.places;
  for (const Slice& slice : slices.slices) places ^= slice.places;
  if (slicer_.places(input_).empty() || (slices.rows() == proof.rows && proof.places.value_or(places) == places))
    return {};
  // With the places for fingerprints, the slices that differ are those in which rows are gone or have moved.
  Slices seen{.slices = slices.slices, .nulls = slices.nulls};
  seen.nulls.fingerprint = seen.nulls.places;
  for (Slice& slice : seen.slices) slice.fingerprint = slice.places;
  const Region all = everything(slices.shift);
  const auto [fresh, nulls] = read(slices, all, slicer_.places(input_));
  return seen.replace(all, fresh, nulls);
}

}  // namespace flowstone::maintain
