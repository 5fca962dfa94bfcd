#include "context/event_time.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/error.h"
#include "jinja/modules.h"
#include "jinja/modules/calendar.h"
#include "jinja/ops.h"
#include "yaml/scalar.h"
#include "yaml/yaml.h"

namespace flowstone {
namespace {

namespace calendar = jinja::calendar;

constexpr Instant kEarliest = calendar::kFirstDay * calendar::kDay;
constexpr Instant kLatest = calendar::kLastDay * calendar::kDay;

Instant month_start(std::int64_t months) {
  return calendar::from_fields({.year = months / 12, .month = months % 12 + 1});
}

Window read_window(const Value& start, const Value& end, std::string_view start_name, std::string_view end_name) {
  const auto read = [](const Value& value, std::string_view name) {
    if (const std::optional<Instant> instant = read_instant(value)) return *instant;
    throw runtime_error("Invalid value for {}: {} is not a date or a time.", name,
                        value.is_nothing() ? "nothing" : jinja::repr(value))
        .hint("Write it as 2026-01-31 or '2026-01-31 09:00:00'.");
  };
  const Window window{read(start, start_name), read(end, end_name)};
  if (window.start >= window.end) throw runtime_error("Value for {} must be less than {}.", start_name, end_name);
  return window;
}

Window relative_window(std::string_view text, Instant end) {
  std::int64_t count = 0;
  const char* rest = std::from_chars(text.data(), text.data() + text.size(), count).ptr;
  std::string unit = lower(trim({rest, text.data() + text.size()}));
  if (unit.ends_with('s')) unit.pop_back();
  const std::optional<Grain> grain = parse_grain(unit);
  if (!grain || count < 0 || rest == text.data()) {
    throw runtime_error("Invalid value for --sample: '{}'.", text)
        .hint(
            "Give a number of hours, days, months or years, such as '3 days', or \"{start: 2026-01-01, end: "
            "2026-01-08}\".");
  }
  return {shift(end, *grain, -count), end};
}

}  // namespace

Instant truncate(Instant instant, Grain grain) {
  const calendar::Fields fields = calendar::to_fields(instant);
  return calendar::from_fields({.year = fields.year,
                                .month = grain < Grain::kYear ? fields.month : 1,
                                .day = grain < Grain::kMonth ? fields.day : 1,
                                .hour = grain < Grain::kDay ? fields.hour : 0});
}

Instant shift(Instant instant, Grain grain, std::int64_t count) {
  constexpr std::int64_t kAllHours = (kLatest - kEarliest) / calendar::kHour;
  if (grain <= Grain::kDay) {
    const std::int64_t hours = std::clamp(count, -kAllHours, kAllHours) * (grain == Grain::kDay ? 24 : 1);
    return std::clamp(instant + std::clamp(hours, -kAllHours, kAllHours) * calendar::kHour, kEarliest, kLatest);
  }
  constexpr std::int64_t kFirstMonth = 12;
  constexpr std::int64_t kLastMonth = 9999 * 12 + 10;
  const calendar::Fields fields = calendar::to_fields(instant);
  const std::int64_t step = std::clamp(count, -kLastMonth, kLastMonth) * (grain == Grain::kYear ? 12 : 1);
  const std::int64_t month = std::clamp(fields.year * 12 + fields.month - 1 + step, kFirstMonth, kLastMonth);
  const Instant day =
      std::min(month_start(month) + (fields.day - 1) * calendar::kDay, month_start(month + 1) - calendar::kDay);
  return day + instant - truncate(instant, Grain::kDay);
}

std::string label(Instant instant, Grain grain) {
  constexpr std::array<std::size_t, 4> kLengths = {13, 10, 7, 4};
  const calendar::Fields f = calendar::to_fields(instant);
  return fmt::format("{:04}-{:02}-{:02}T{:02}", f.year, f.month, f.day, f.hour)
      .substr(0, kLengths.at(static_cast<std::size_t>(grain)));
}

std::optional<Instant> read_instant(const Value& value) {
  if (!value.is_string()) return jinja::instant_of(value);
  std::string text(trim(value.as_string()));
  if (std::ranges::count(text, ':') == 1) text += ":00";
  try {
    return jinja::instant_of(resolve_yaml_scalar(text));
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<Window> sample_window(const Invocation& invocation) {
  Value given = invocation.args["sample"];
  if (!given.truthy()) return std::nullopt;
  if (given.is_string()) {
    const std::string text(trim(given.as_string()));
    if (!text.starts_with('{')) return relative_window(text, invocation.started_at);
    given = Yaml(make_source("--sample", text)).value();
  }
  return read_window(given["start"], given["end"], "the `start` of --sample", "the `end` of --sample");
}

std::optional<Window> requested_window(const Invocation& invocation) {
  const Value& start = invocation.args["event_time_start"];
  if (!start.truthy()) return std::nullopt;
  return read_window(start, invocation.args["event_time_end"], "`--event-time-start`", "`--event-time-end`");
}

Grain batch_grain(const Node& model) { return ModelConfig(model).microbatch.batch_size; }

std::string batch_label(const Node& node) {
  const Value& batch = node.fields["batch"];
  return batch.is_dict() ? label(read_instant(batch["event_time_start"]).value_or(0), batch_grain(node)) : "";
}

std::string event_time_sql(const Node& node, const Dialect& dialect) {
  const Value& given = node.config["event_time"];
  if (!given.truthy()) return "";
  if (!given.is_string())
    throw compilation_error("The `event_time` of {} must be a column's name, but is {}.", node.describe(),
                            jinja::repr(given));
  const std::string_view name = trim(given.as_string());
  const Value& own = node.fields["columns"][name]["quote"];
  const bool quoted = own.is_nothing() ? node.fields["quoting"]["column"].truthy() : own.truthy();
  return quoted ? dialect.quote(name) : std::string(name);
}

std::string event_time_filter(const Runtime& runtime, const Node& reader, const Node& input) {
  if (reader.type != ResourceType::kModel && reader.type != ResourceType::kSnapshot) return "";
  if (!input.config["event_time"].truthy()) return "";
  std::optional<Window> window = sample_window(runtime.invocation);
  if (const Value& batch = reader.fields["batch"]; batch.is_dict()) {
    const Window own = read_window(batch["event_time_start"], batch["event_time_end"], "a batch's start", "its end");
    window = window ? Window{std::max(window->start, own.start), std::min(window->end, own.end)} : own;
  }
  if (!window) return "";
  const Dialect& dialect = runtime.engine.dialect();
  return dialect.within(event_time_sql(input, dialect), window->start, window->end);
}

}  // namespace flowstone
