#include "report/summary.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "report/colour.h"
#include "report/live.h"

namespace flowstone {
namespace {

void blank_line(Events& events) { events.emit({"Formatting", Level::kInfo, ""}); }

std::string noun_of(ResourceType type) {
  return type == ResourceType::kTest ? "data test" : replace_all(resource_type_name(type), "_", " ");
}

std::string counted(std::size_t count, const std::string& noun) {
  if (count != 1 && noun == "analysis") return fmt::format("{} analyses", count);
  if (count != 1 && noun == "saved query") return fmt::format("{} saved queries", count);
  return count_of(count, noun);
}

void report_duration(Log& log, std::span<const NodeResult> results, double seconds) {
  std::map<std::string, std::size_t> counts;
  for (const NodeResult& result : results) {
    const Node& node = *result.node;
    if (node.type == ResourceType::kModel) {
      ++counts[replace_all(node.materialized(), "_", " ") + " model"];
    } else {
      ++counts[node.type == ResourceType::kOperation ? "project hook" : noun_of(node.type)];
    }
  }
  Strings parts;
  for (const auto& [noun, count] : counts) parts.push_back(counted(count, noun));
  const std::string what = parts.empty() ? "nothing" : join(parts, ", ");
  const auto minutes = static_cast<std::int64_t>(seconds / 60);
  log.emit_plain({"FinishedRunningStats", Level::kInfo,
                  fmt::format("Finished running {} in {} hours {} minutes and {:.2f} seconds ({:.2f}s).", what,
                              minutes / 60, minutes % 60, std::fmod(seconds, 60), seconds),
                  nullptr, Value::dict({{"stat_line", what}, {"execution_time", seconds}})});
}

std::string verdict(std::size_t errors, std::size_t partial, std::size_t warnings, bool interrupted) {
  if (interrupted) return paint("Exited because of keyboard interrupt", Colour::kYellow);
  const std::string partly = fmt::format("{} partial success{}", partial, partial == 1 ? "" : "es");
  if (errors > 0) {
    return paint(
        fmt::format("Completed with {}, {}, and {}:", count_of(errors, "error"), partly, count_of(warnings, "warning")),
        Colour::kRed);
  }
  if (partial > 0)
    return paint(fmt::format("Completed with {} and {}:", partly, count_of(warnings, "warning")), Colour::kYellow);
  if (warnings > 0) return paint(fmt::format("Completed with {}:", count_of(warnings, "warning")), Colour::kYellow);
  return paint("Completed successfully", Colour::kGreen);
}

/// What gives all the rows of a test, unless report_failure() has named their table.
std::string how_to_see_all(const NodeResult& result) {
  const Node& test = *result.node;
  if (result.stored_failures) return "";
  if (!result.held_back) return fmt::format("\n  See them all: flowstone show --select {} --limit -1", test.name);
  return fmt::format("\n  They were held back, so the compiled code will not find them. To see them all, {}.",
                     test.config["store_failures"].is_nothing() ? "run this build again with --store-failures"
                                                                : "give the test `store_failures: true`");
}

void show_failing_rows(Log& log, const NodeResult& result) {
  if (result.failing_rows.empty()) return;
  log.confide(result.failed() ? Level::kError : Level::kWarn,
              fmt::format("  Among the rows that it found:\n    {}{}", replace_all(result.failing_rows, "\n", "\n    "),
                          how_to_see_all(result)));
}

}  // namespace

void report_contents(Events& events, const Manifest& manifest) {
  std::array<std::size_t, kResourceTypeCount> counts{};
  for (const Node& node : manifest.nodes) counts[static_cast<std::size_t>(node.type)] += node.enabled() ? 1 : 0;
  Strings parts;
  for (std::size_t type = 0; type < counts.size(); ++type) {
    if (counts[type] > 0) parts.push_back(counted(counts[type], noun_of(static_cast<ResourceType>(type))));
  }
  parts.push_back(count_of(manifest.macros.size(), "macro"));
  const std::string line = join(parts, ", ");
  events.emit({"FoundStats", Level::kInfo, "Found " + line, nullptr, Value::dict({{"stat_line", line}})});
}

void report_concurrency(Events& events, int threads, std::string_view target, std::size_t nodes) {
  blank_line(events);
  events.emit({"ConcurrencyLine", Level::kInfo, fmt::format("Concurrency: {} threads (target='{}')", threads, target),
               nullptr, Value::dict({{"num_threads", threads}, {"target_name", target}, {"node_count", nodes}})});
  blank_line(events);
}

void report_failure(Events& events, const NodeResult& result) {
  const Node& node = *result.node;
  const std::string where = "in " + node.describe();
  const Value data = Value::dict(
      {{"resource_type", resource_type_name(node.type)}, {"node_name", node.name}, {"path", node.original_file_path}});
  if (result.status == NodeStatus::kWarn) {
    events.emit({"RunResultWarning", Level::kWarn, tag_warning(where), &node, data});
    events.emit({"RunResultWarningMessage", Level::kWarn, tag_warning(result.message), &node});
  } else {
    events.emit({"RunResultFailure", Level::kError, tag_error(where), &node, data});
    events.emit({"RunResultError", Level::kError, "  " + result.message, &node});
  }
  if (!node.compiled.path.empty()) {
    events.emit({"SQLCompiledPath", Level::kInfo, "  compiled code at " + node.compiled.path, &node});
  }
  if (const Value& relation = node.fields["relation_name"]; result.stored_failures && relation.is_string()) {
    events.emit({"CheckNodeTestFailure", Level::kInfo,
                 fmt::format("  See test failures: select * from {}", relation.as_string()), &node});
  }
}

void report_summary(Log& log, std::span<const NodeResult> results, double seconds, bool interrupted) {
  const auto count = [&](NodeStatus status) -> std::size_t {
    return std::ranges::count(results, status, &NodeResult::status);
  };
  const std::size_t passes = count(NodeStatus::kSuccess) + count(NodeStatus::kPass);
  const std::size_t partial = count(NodeStatus::kPartialSuccess);
  const std::size_t errors = partial + count(NodeStatus::kError) + count(NodeStatus::kFail);
  const std::size_t warnings = count(NodeStatus::kWarn);
  const std::size_t skips = count(NodeStatus::kSkipped);
  const std::size_t no_ops = count(NodeStatus::kNoOp);

  // With no error among the results, skips come from an ephemeral model, which has no result to carry the blame.
  const auto is_error = [&](const NodeResult& result) {
    return result.failed() || (errors == 0 && result.status == NodeStatus::kSkipped && !result.message.empty());
  };
  const std::size_t blamed = std::ranges::count_if(results, is_error) - partial;

  const Event gap{"Formatting", Level::kInfo, ""};
  log.set_footer(nullptr);
  log.emit_plain(gap);
  report_duration(log, results, seconds);
  log.emit_plain(gap);
  log.emit_plain({"EndOfRunSummary", Level::kInfo, verdict(blamed, partial, warnings, interrupted), nullptr,
                  Value::dict({{"num_errors", blamed},
                               {"num_partial_success", partial},
                               {"num_warnings", warnings},
                               {"keyboard_interrupt", interrupted}})});
  for (const bool errors_turn : {true, false}) {
    for (const NodeResult& result : results) {
      if (errors_turn ? !is_error(result) || result.cancelled() : result.status != NodeStatus::kWarn) continue;
      blank_line(log);
      report_failure(log, result);
      show_failing_rows(log, result);
    }
  }
  blank_line(log);
  const Value stats = Value::dict({{"pass", passes},
                                   {"warn", warnings},
                                   {"error", errors},
                                   {"skip", skips},
                                   {"noop", no_ops},
                                   {"reused", 0},
                                   {"total", results.size()}});
  log.emit_plain({"StatsLine", Level::kInfo,
                  fmt::format("Done. PASS={} WARN={} ERROR={} SKIP={} NO-OP={} REUSED=0 TOTAL={}", passes, warnings,
                              errors, skips, no_ops, results.size()),
                  nullptr, Value::dict({{"stats", stats}})});
  log.show(closing_line(results, seconds, interrupted));
}

void report_artifact(Events& events, std::string_view type, const std::string& path) {
  events.emit({"ArtifactWritten", Level::kDebug, fmt::format("Wrote artifact {} to {}", type, path), nullptr,
               Value::dict({{"artifact_type", type}, {"artifact_path", path}})});
}

void report_fatal(Events& events, const Error& error) {
  const std::string text = error.render();
  events.emit({"MainEncounteredError", Level::kError, tag_error("Encountered an error:\n" + text), nullptr,
               Value::dict({{"exc", text}})});
}

}  // namespace flowstone
