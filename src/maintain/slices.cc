#include "maintain/slices.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace flowstone::maintain {
namespace {

double span_of(std::int64_t low, std::int64_t high) { return static_cast<double>(high) - static_cast<double>(low) + 1; }

std::vector<Chunk> with_keys(std::vector<Chunk> chunks) {
  std::erase_if(chunks, [](const Chunk& chunk) { return chunk.low > chunk.high || chunk.rows == 0; });
  return chunks;
}

}  // namespace

void Region::add(const Region& other) {
  ranges.insert(ranges.end(), other.ranges.begin(), other.ranges.end());
  has_null |= other.has_null;
}

void Region::add(const Chunk& chunk, int shift) {
  if (chunk.low <= chunk.high) ranges.emplace_back(chunk.low >> shift, chunk.high >> shift);
  has_null |= chunk.has_null;
}

void Region::normalise() {
  std::ranges::sort(ranges);
  std::size_t kept = 0;
  for (const auto& range : ranges) {
    if (kept > 0 && (range.first <= ranges[kept - 1].second || range.first - 1 == ranges[kept - 1].second)) {
      ranges[kept - 1].second = std::max(ranges[kept - 1].second, range.second);
    } else {
      ranges[kept++] = range;
    }
  }
  ranges.resize(kept);
}

bool Region::contains(std::int64_t number) const {
  const auto found = std::ranges::lower_bound(ranges, number, {}, &std::pair<std::int64_t, std::int64_t>::second);
  return found != ranges.end() && found->first <= number;
}

std::int64_t Slices::rows() const {
  return std::accumulate(slices.begin(), slices.end(), nulls.rows,
                         [](std::int64_t sum, const Slice& slice) { return sum + slice.rows; });
}

std::int64_t Slices::rows_in(const Region& region) const {
  std::int64_t sum = region.has_null ? nulls.rows : 0;
  for (const auto& [first, last] : region.ranges) {
    for (auto slice = std::ranges::lower_bound(slices, first, {}, &Slice::number);
         slice != slices.end() && slice->number <= last; ++slice)
      sum += slice->rows;
  }
  return sum;
}

Region Slices::cover(Region region, std::size_t count) const {
  region.normalise();
  if (region.ranges.size() <= count) return region;
  std::vector<std::pair<std::int64_t, std::size_t>> gaps;  // The rows before each range but the first.
  for (std::size_t i = 1; i < region.ranges.size(); ++i)
    gaps.emplace_back(rows_in({{{region.ranges[i - 1].second + 1, region.ranges[i].first - 1}}}), i);
  std::ranges::sort(gaps, std::greater());
  for (const auto& [rows, i] : std::span(gaps).subspan(count - 1)) region.ranges[i - 1].second = region.ranges[i].first;
  region.normalise();
  return region;
}

Region Slices::replace(const Region& region, const std::vector<Slice>& fresh, const Slice& fresh_nulls) {
  const auto differ = [](const Slice& a, const Slice& b) { return a.rows != b.rows || a.fingerprint != b.fingerprint; };
  Region changed;
  const auto mark = [&](const Slice& slice) { changed.ranges.emplace_back(slice.number, slice.number); };
  std::vector<Slice> merged;
  merged.reserve(slices.size() + fresh.size());
  auto next = fresh.begin();
  const auto take_new = [&] {
    mark(*next);
    merged.push_back(*next++);
  };
  for (const Slice& old : slices) {
    while (next != fresh.end() && next->number < old.number) take_new();
    if (next != fresh.end() && next->number == old.number) {
      if (differ(old, *next)) mark(old);
      merged.push_back(*next++);
    } else if (region.contains(old.number)) {
      mark(old);
    } else {
      merged.push_back(old);
    }
  }
  while (next != fresh.end()) take_new();
  slices = std::move(merged);
  if (region.has_null) changed.has_null = differ(std::exchange(nulls, fresh_nulls), fresh_nulls);
  changed.normalise();
  return changed;
}

Region changed_chunks(const std::vector<Chunk>& before, const std::vector<Chunk>& after, int shift) {
  std::map<std::string_view, int> surplus;
  for (const Chunk& chunk : before) ++surplus[chunk.id];
  for (const Chunk& chunk : after) --surplus[chunk.id];
  Region region;
  for (const std::vector<Chunk>* chunks : {&before, &after}) {
    for (const Chunk& chunk : *chunks) {
      if (chunk.id.empty() || surplus[chunk.id] != 0) region.add(chunk, shift);
    }
  }
  return region;
}

double overlap(const std::vector<Chunk>& chunks) {
  std::vector<std::int64_t> lows;
  std::vector<std::int64_t> highs;
  const std::vector<Chunk> keyed = with_keys(chunks);
  if (keyed.size() < 2) return 1;
  for (const Chunk& chunk : keyed) {
    lows.push_back(chunk.low);
    highs.push_back(chunk.high);
  }
  std::ranges::sort(lows);
  std::ranges::sort(highs);
  double others = 0;
  for (const Chunk& chunk : keyed) {
    others += static_cast<double>((std::ranges::upper_bound(lows, chunk.high) - lows.begin()) -
                                  (std::ranges::lower_bound(highs, chunk.low) - highs.begin()) - 1);
  }
  return others / static_cast<double>(keyed.size() * (keyed.size() - 1));
}

int shift_for(const std::vector<Chunk>& chunks, std::int64_t count) {
  constexpr int kMostShift = 62;
  const std::vector<Chunk> keyed = with_keys(chunks);
  if (keyed.empty()) return 0;
  double rows = 0;
  std::vector<double> steps;
  for (const Chunk& chunk : keyed) {
    rows += static_cast<double>(chunk.rows);
    steps.push_back(span_of(chunk.low, chunk.high) / static_cast<double>(chunk.rows));
  }
  std::ranges::sort(steps);
  // The usual step between keys is not misled by a stray key, such as a date in the year 9999.
  const double span = std::min(steps[steps.size() / 2] * rows, span_of(std::ranges::min(keyed, {}, &Chunk::low).low,
                                                                       std::ranges::max(keyed, {}, &Chunk::high).high));
  return std::clamp(static_cast<int>(std::ceil(std::log2(span / static_cast<double>(count)))), 0, kMostShift);
}

}  // namespace flowstone::maintain
