#include "materialize/microbatch/batches.h"

#include <algorithm>

#include "jinja/modules.h"
#include "jinja/ops.h"
#include "materialize/microbatch/foreign_rows.h"
#include "materialize/microbatch/microbatch.h"

namespace flowstone {
namespace microbatch {

Value moment(Instant instant) { return jinja::make_datetime(instant, "UTC"); }

Schedule schedule_of(const Build& build) {
  const ModelConfig::Microbatch& config = build.config().microbatch;
  return {config.batch_size, read_instant(config.begin).value_or(0), config.lookback, build.invocation().started_at};
}

Windows read_windows(const Value& pairs) {
  Windows windows;
  for (const Value& pair : pairs.is_list() ? pairs.as_list() : jinja::Values{}) {
    const auto start = read_instant(jinja::get_item(pair, 0));
    const auto end = read_instant(jinja::get_item(pair, 1));
    if (!start || !end)
      throw runtime_error("The batch {} in run_results.json is not a pair of times.", jinja::repr(pair));
    add(windows, {*start, *end});
  }
  return windows;
}

void check_inputs(Build& build) {
  const Manifest& manifest = build.session.runtime().manifest;
  const auto has_time = [&](const std::string& id) {
    const Node* input = manifest.find(id);
    return input != nullptr && input->config["event_time"].truthy();
  };
  if (std::ranges::any_of(build.node.depends_on, has_time)) return;
  build.context.events().warn(
      {"MicrobatchModelNoEventTimeInputs", Level::kWarn,
       fmt::format(
           "The microbatch model '{}' has no 'ref' or 'source' input with an 'event_time' configuration, so each "
           "batch reads all of its inputs.",
           build.node.name),
       &build.node});
}

}  // namespace microbatch

std::vector<Window> all_batches(const Build& build) { return microbatch::schedule_of(build).due({}); }

std::string within_any(const Dialect& dialect, std::string_view time, const std::vector<Window>& windows) {
  microbatch::Windows spans;
  for (const Window& window : windows) microbatch::add(spans, window);
  Strings parts;
  for (const Window& span : spans)
    parts.push_back(fmt::format("coalesce({}, false)", dialect.within(time, span.start, span.end)));
  return spans.empty() ? "false" : fmt::format("({})", join(parts, " or "));
}

std::vector<Window> due_batches(Build& build) {
  const microbatch::Schedule schedule = microbatch::schedule_of(build);
  LedgerEntry entry = Ledger(build.session, build.relation).read().value_or(LedgerEntry{});
  microbatch::adopt_foreign_rows(build, schedule, entry);
  return schedule.due(*entry.finished);
}

}  // namespace flowstone
