#include "manifest/events.h"

#include <algorithm>
#include <array>

#include "manifest/node.h"

namespace flowstone {

std::string_view status_name(NodeStatus status) {
  static constexpr std::array kNames = {"success", "error", "skipped", "pass",
                                        "warn",    "fail",  "no-op",   "partial success"};
  return kNames[static_cast<std::size_t>(status)];
}

double NodeResult::seconds() const {
  return timing.empty() ? 0 : static_cast<double>(timing.back().completed_at - timing.front().started_at) / 1e6;
}

Value result_value(const NodeResult& result) {
  jinja::Values timing;
  for (const NodeTiming& phase : result.timing) {
    timing.push_back(Value::dict({{"name", phase.name},
                                  {"started_at", iso_timestamp(phase.started_at)},
                                  {"completed_at", iso_timestamp(phase.completed_at)}}));
  }
  Value response = Value::dict();
  response.as_dict().update(result.response.as_dict());
  return Value::dict({{"status", status_name(result.status)},
                      {"timing", Value::list(std::move(timing))},
                      {"thread_id", result.thread},
                      {"execution_time", result.seconds()},
                      {"adapter_response", response},
                      {"message", result.message.empty() ? Value() : Value(result.message)},
                      {"failures", result.failures ? Value(*result.failures) : Value()},
                      {"batch_results", result.batches}});
}

std::string hook_label(const Node& hook, Ordinal ordinal) {
  const bool at_start = std::ranges::count(hook.tags, "on-run-start") > 0;
  return fmt::format("{}.on-run-{}.{}", hook.package_name, at_start ? "start" : "end", ordinal.index - 1);
}

}  // namespace flowstone
