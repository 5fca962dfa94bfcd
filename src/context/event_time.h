#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "context/runtime.h"
#include "manifest/model_config.h"

// Windows of event time, for microbatch models and `--sample`. Everything is in UTC.
namespace flowstone {

/// From `start` to just before `end`.
struct Window {
  Instant start = 0;
  Instant end = 0;

  bool operator==(const Window&) const = default;
};

/// The start of the hour, day, month or year.
Instant truncate(Instant instant, Grain grain);
/// The instant `count` grains later, kept within the years 1 to 9999. A day that the month lacks becomes its last day.
Instant shift(Instant instant, Grain grain, std::int64_t count);
/// The name of the period that contains the instant: "2026-01-31T09", "2026-01-31", "2026-01" or "2026".
std::string label(Instant instant, Grain grain);
/// The instant of a date, a datetime, or the ISO text of either. Returns nothing for any other value.
std::optional<Instant> read_instant(const Value& value);

/// The window that `--sample` asks for, if the flag is given. Throws if it is malformed.
std::optional<Window> sample_window(const Invocation& invocation);
/// The window that `--event-time-start` and `--event-time-end` ask for, if they are given. Throws if one is malformed.
std::optional<Window> requested_window(const Invocation& invocation);

/// The grain of a microbatch model's `batch_size`.
Grain batch_grain(const Node& model);
/// The label of the batch that this copy of a model stands for; "" for any other node.
std::string batch_label(const Node& node);
/// The node's `event_time` as SQL; "" if it has none.
std::string event_time_sql(const Node& node, const Dialect& dialect);
/// The condition for the rows of `input` that `reader` sees, in its batch or under `--sample`; "" for all.
std::string event_time_filter(const Runtime& runtime, const Node& reader, const Node& input);

}  // namespace flowstone
