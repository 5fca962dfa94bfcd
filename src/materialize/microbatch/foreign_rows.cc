#include "materialize/microbatch/foreign_rows.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <string_view>

#include "compile/advice.h"
#include "engine/inspector.h"
#include "jinja/modules.h"
#include "jinja/ops.h"

namespace flowstone::microbatch {
namespace {

constexpr Instant kEarliest = std::numeric_limits<Instant>::min();

/// The batch of the table's first or last row in the span; nothing if it has none there.
std::optional<Window> batch_of_row(Build& build, Grain grain, Window span, std::string_view direction) {
  const std::string time = event_time_sql(build.node, build.dialect);
  const auto rows = build.session.lookup(fmt::format("select {0} from {1} where {2} order by {0} {3} limit 1", time,
                                                     build.relation.render(),
                                                     build.dialect.within(time, span.start, span.end), direction));
  if (rows.empty()) return std::nullopt;
  const Instant instant = std::clamp(read_instant(rows[0][0]).value_or(span.start), span.start, span.end - 1);
  return Window{truncate(instant, grain), shift(truncate(instant, grain), grain, 1)};
}

/// For an entry that does not list them: the gaps between its finished batches, and the lookback of its last run.
Windows assumed_open(const Schedule& schedule, const Windows& finished) {
  const Instant end = finished.empty()
                          ? schedule.now
                          : shift(finished.back().end, schedule.grain, std::max<std::int64_t>(schedule.lookback, 1));
  Windows open = {{kEarliest, end}};
  for (const Window& span : finished) remove(open, span);
  return open;
}

bool is_empty(Build& build) { return !has_rows(build.db, build.relation.render()); }

std::string flags_for(Window span) {
  const auto text = [](Instant instant) { return jinja::to_string(jinja::make_datetime(instant)); };
  return fmt::format("--event-time-start '{}' --event-time-end '{}'", text(span.start), text(span.end));
}

}  // namespace

void mark(LedgerEntry& entry, Window batch, bool finished) {
  add(finished ? *entry.finished : *entry.open, batch);
  remove(finished ? *entry.open : *entry.finished, batch);
  if (finished) remove(entry.sampled, batch);
}

Windows adopt_foreign_rows(Build& build, const Schedule& schedule, LedgerEntry& entry) {
  const Instant begin = truncate(schedule.begin, schedule.grain);
  if (!entry.finished) {
    entry.finished.emplace();
    entry.open.emplace();
    // A row in the future proves nothing about the batches before it.
    const std::optional<Window> newest =
        begin < schedule.now ? batch_of_row(build, schedule.grain, {begin, schedule.now}, "desc") : std::nullopt;
    if (!newest) {
      // An empty table may be a queue. One with older rows only has nothing of this model's yet.
      if (is_empty(build)) entry.finished->push_back({kEarliest, schedule.looks_back_to()});
      return {};
    }
    entry.filled = true;
    entry.finished->push_back({kEarliest, newest->end});
    return {*newest};
  }
  if (!entry.open) entry.open = assumed_open(schedule, *entry.finished);

  Windows gaps;
  if (begin < schedule.now) gaps = {{begin, schedule.now}};
  for (const Window& span : *entry.finished) remove(gaps, span);
  // The usual run has only the batches of its lookback to do, which it repeats whoever loaded them.
  if (!overlaps(gaps, {kEarliest, schedule.looks_back_to()})) return {};
  for (const Window& span : *entry.open) remove(gaps, span);

  Windows loaded;
  for (Window gap : gaps) {
    while (gap.start < gap.end) {
      const std::optional<Window> batch = batch_of_row(build, schedule.grain, gap, "asc");
      if (!batch) break;
      add(loaded, *batch);
      gap.start = batch->end;
    }
  }
  Windows last_batches;
  for (const Window& span : loaded) {
    // dbt's first run looked back, and so loaded the batches that were left open just before.
    const Instant looked_back = shift(span.start, schedule.grain, -schedule.lookback);
    for (const Window& batch : schedule.split({{looked_back, span.start}})) {
      if (overlaps(*entry.open, batch) && batch_of_row(build, schedule.grain, batch, "asc")) mark(entry, batch, true);
    }
    mark(entry, span, true);
    entry.filled = true;
    last_batches.push_back({shift(span.end, schedule.grain, -1), span.end});
  }
  return last_batches;
}

bool is_loaded_in_full(Build& build, const LedgerEntry& entry, Window batch) {
  if (overlaps(entry.sampled, batch)) return false;
  // A table that is not known to have held a row has no finished batch to lose.
  if (entry.filled == true && overlaps(*entry.finished, batch)) return true;
  return batch_of_row(build, batch_grain(build.node), batch, "asc").has_value();
}

void report_adopted(Build& build, const Schedule& schedule, const Windows& adopted) {
  for (const Window& batch : adopted) {
    if (batch.end > schedule.looks_back_to()) continue;
    advise(
        build.context.events(), build.node, "MicrobatchWindowKept",
        fmt::format("Another program loaded {} up to the batch {}, and its rows are kept. If that batch was not over "
                    "at the time, load it again with {}.",
                    build.relation.display(), label(batch.start, schedule.grain), flags_for(batch)));
  }
}

void report_unshrunk(Build& build, const Schedule& schedule, Window batch) {
  advise(build.context.events(), build.node, "MicrobatchWindowKept",
         fmt::format("The query now gives fewer rows for the batch {} than {} has, so the stored ones are kept. To "
                     "replace them, run with {}.",
                     label(batch.start, schedule.grain), build.relation.display(), flags_for(batch)));
}

void report_if_empty(Build& build) {
  if (!is_empty(build)) return;
  advise(build.context.events(), build.node, "MicrobatchWindowKept",
         fmt::format(
             "{} is empty, and a plain run loads only its recent batches. Run with --full-refresh to load them all.",
             build.relation.display()));
}

}  // namespace flowstone::microbatch
