#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "context/event_time.h"

// Which batches of a microbatch model to run. No database is asked here.
namespace flowstone::microbatch {

/// In one run. Hourly ones for a century are fewer.
inline constexpr std::size_t kMaxBatches = 1'000'000;

using Windows = std::vector<Window>;

/// These two functions keep `spans` in order, with none touching another.
void add(Windows& spans, Window window);
void remove(Windows& spans, Window window);
bool overlaps(const Windows& spans, Window window);

struct Schedule {
  Grain grain = Grain::kDay;
  Instant begin = 0;
  std::int64_t lookback = 1;
  Instant now = 0;

  /// The whole batches that the spans touch, each once. The spans are in order.
  Windows split(const Windows& spans) const;
  /// What a plain run does: from `begin` to now, the batches that are not finished, and those within the lookback.
  Windows due(const Windows& finished) const;
  /// The start of the batches that every plain run repeats.
  Instant looks_back_to() const;
  /// Batches that end after this are still to get late rows, so running one does not finish it.
  Instant settled() const;
};

}  // namespace flowstone::microbatch
