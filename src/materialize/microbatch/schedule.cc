#include "materialize/microbatch/schedule.h"

#include <algorithm>

#include "base/error.h"

namespace flowstone::microbatch {

void add(Windows& spans, Window window) {
  std::erase_if(spans, [&](const Window& span) {
    if (span.end < window.start || span.start > window.end) return false;
    window = {std::min(span.start, window.start), std::max(span.end, window.end)};
    return true;
  });
  spans.insert(std::ranges::lower_bound(spans, window.start, {}, &Window::start), window);
}

void remove(Windows& spans, Window window) {
  Windows left;
  for (const Window& span : spans) {
    if (span.start < window.start) left.push_back({span.start, std::min(span.end, window.start)});
    if (span.end > window.end) left.push_back({std::max(span.start, window.end), span.end});
  }
  spans = std::move(left);
}

bool overlaps(const Windows& spans, Window window) {
  const auto first = std::ranges::upper_bound(spans, window.start, {}, &Window::end);
  return first != spans.end() && first->start < window.end;
}

Windows Schedule::split(const Windows& spans) const {
  Windows batches;
  for (const Window& span : spans) {
    Instant start = truncate(span.start, grain);
    if (!batches.empty()) start = std::max(start, batches.back().end);
    for (; start < span.end; start = batches.back().end) {
      const Instant end = shift(start, grain, 1);
      if (end != truncate(end, grain) || end <= start) throw runtime_error("A batch cannot end after the year 9999.");
      if (batches.size() == kMaxBatches) {
        throw runtime_error("The model would have more than {} batches in one run.", kMaxBatches)
            .hint("Set a later `begin` or a larger `batch_size`, or ask for a shorter time.");
      }
      batches.push_back({start, end});
    }
  }
  return batches;
}

Windows Schedule::due(const Windows& finished) const {
  const Instant first = truncate(begin, grain);
  if (first >= now) return {};
  Windows wanted = {{first, now}};
  for (const Window& span : finished) remove(wanted, span);
  add(wanted, {std::max(first, looks_back_to()), now});
  return split(wanted);
}

Instant Schedule::looks_back_to() const { return shift(truncate(now - 1, grain), grain, -lookback); }

Instant Schedule::settled() const {
  return shift(truncate(now, grain), grain, 1 - std::max<std::int64_t>(lookback, 1));
}

}  // namespace flowstone::microbatch
