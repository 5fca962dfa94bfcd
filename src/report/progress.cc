#include "report/progress.h"

#include "jinja/ops.h"
#include "manifest/node.h"
#include "report/colour.h"
#include "report/summary.h"

namespace flowstone {
namespace {

/// The words of a closing line: "`verdict` sql view model main.orders ... [`status` in 0.1s]".
struct Ending {
  std::string_view event;
  std::string verdict;
  std::string status;
  Colour colour = Colour::kGreen;
  Level level = Level::kInfo;
};

bool is_any_test(const Node& node) { return node.type == ResourceType::kTest || node.type == ResourceType::kUnitTest; }

std::string test_name(const Node& test) {
  if (test.type != ResourceType::kUnitTest) return test.name;
  const Value& version = test.fields["version"];
  return fmt::format("{}::{}{}", test.fields["model"].as_string(), test.name,
                     version.is_nothing() ? "" : "_v" + jinja::to_string(version));
}

Ending test_ending(const NodeResult& result) {
  std::string word = upper(status_name(result.status));
  if (result.failures.value_or(0) != 0) word += fmt::format(" {}", *result.failures);
  if (result.failed()) return {"LogTestResult", word, word, Colour::kRed, Level::kError};
  if (result.status == NodeStatus::kWarn) return {"LogTestResult", word, word, Colour::kYellow, Level::kWarn};
  return {"LogTestResult", word, result.message.empty() ? word : result.message};
}

Ending built_ending(const NodeResult& result, std::string_view event, std::string_view done, std::string_view doing) {
  if (result.status == NodeStatus::kPartialSuccess)
    return {event, "PARTIALLY" + std::string(done), result.message, Colour::kYellow};
  if (result.held_back) return {event, "ERROR held back", "HELD BACK", Colour::kRed, Level::kError};
  if (result.failed()) return {event, fmt::format("ERROR{}", doing), "ERROR", Colour::kRed, Level::kError};
  return {event, fmt::format("OK{}", done), result.node->type == ResourceType::kOperation ? "OK" : result.message};
}

Ending freshness_ending(const NodeResult& result) {
  const std::string word = result.failed() && !result.error ? "ERROR STALE" : upper(status_name(result.status));
  if (result.failed()) return {"LogFreshnessResult", word, word, Colour::kRed, Level::kError};
  if (result.status == NodeStatus::kWarn) return {"LogFreshnessResult", word, word, Colour::kYellow, Level::kWarn};
  return {"LogFreshnessResult", word, word};
}

Ending ending_of(const NodeResult& result) {
  const ResourceType type = result.node->type;
  if (result.cancelled()) return {"LogCancelLine", "CANCEL", "CANCEL", Colour::kRed, Level::kError};
  if (result.status == NodeStatus::kNoOp) return {"LogNodeNoOpResult", "NO-OP", "NO-OP", Colour::kYellow};
  if (result.status == NodeStatus::kSkipped) {
    if (type == ResourceType::kOperation) return {"LogHookEndLine", "SKIP", "SKIP", Colour::kYellow};
    if (result.message.empty()) return {"SkippingDetails", "SKIP", "SKIP", Colour::kYellow};
    return {"LogSkipBecauseError", "SKIP", "ERROR SKIP", Colour::kRed, Level::kError};
  }
  if (type == ResourceType::kSource) return freshness_ending(result);
  if (is_any_test(*result.node)) return test_ending(result);
  if (type == ResourceType::kOperation) return built_ending(result, "LogHookEndLine", "", "");
  if (type == ResourceType::kSeed) return built_ending(result, "LogSeedResult", " loaded", " loading");
  if (type == ResourceType::kSnapshot)
    return built_ending(result, "LogSnapshotResult", " snapshotted", " snapshotting");
  return built_ending(result, "LogModelResult", " created", " creating");
}

Value info_with_status(const Node& node, std::string_view status, Instant started, Instant finished) {
  const auto time = [](Instant instant) { return instant == 0 ? "" : replace_all(iso_timestamp(instant), "Z", ""); };
  Value info = node_info(node);
  info.as_dict().set("node_status", status);
  info.as_dict().set("node_started_at", time(started));
  info.as_dict().set("node_finished_at", time(finished));
  return info;
}

Value finish_data(const NodeResult& result, Ordinal ordinal, const std::string& description, const Ending& ending) {
  const Node& node = *result.node;
  const bool ran = !result.timing.empty();
  const Value info = info_with_status(node, status_name(result.status), ran ? result.timing.front().started_at : 0,
                                      ran ? result.timing.back().completed_at : 0);
  const bool built = node.type == ResourceType::kModel && result.status == NodeStatus::kSuccess;
  Value data = Value::dict({{"node_info", info},
                            {"description", description},
                            {"status", built ? ending.status : status_name(result.status)},
                            {"index", ordinal.index},
                            {is_any_test(node) ? "num_models" : "total", ordinal.total},
                            {"execution_time", result.seconds()}});
  if (node.type == ResourceType::kSource) {
    if (result.error) data.as_dict().set("status", "runtime error");
    data.as_dict().set("source_name", node.fields["source_name"]);
    data.as_dict().set("table_name", node.name);
  }
  if (is_any_test(node)) {
    const Value& attached = node.fields["attached_node"];
    data.as_dict().set("name", test_name(node));
    data.as_dict().set("num_failures", result.failures.value_or(0));
    data.as_dict().set("attached_node", attached.is_string() ? attached : "");
  }
  return data;
}

/// Orchestrators route their alerts by it.
Value group_data(const Manifest& manifest, const Value& name) {
  for (const auto& [id, group] : manifest.groups.as_dict()) {
    if (!jinja::equal(group["name"], name)) continue;
    const Value owner = Value::dict();
    for (const auto& [key, value] : group["owner"].as_dict()) {
      if (!value.is_none()) owner.as_dict().set_key(key, jinja::to_string(value));
    }
    return Value::dict({{"name", name}, {"package_name", group["package_name"]}, {"owner", owner}});
  }
  return {};
}

Value run_result_data(const NodeResult& result, const Value& info) {
  const Value fields = result_value(result);
  return Value::dict({{"node_info", info},
                      {"run_result", Value::dict({{"status", fields["status"]},
                                                  {"message", result.message},
                                                  {"timing_info", fields["timing"]},
                                                  {"thread", result.thread},
                                                  {"execution_time", result.seconds()},
                                                  {"adapter_response", result.response},
                                                  {"num_failures", result.failures.value_or(0)}})}});
}

}  // namespace

std::string ProgressLines::describe(const Node& node, Ordinal ordinal) const {
  const bool elsewhere = !node.database.empty() && node.database != database_;
  const std::string relation = fmt::format("{}{}.{}", elsewhere ? node.database + "." : "", node.schema, node.alias);
  const Value& language = node.fields["language"];
  switch (node.type) {
    case ResourceType::kModel:
      return fmt::format("{} {} model {}", language.is_string() ? language.as_string() : "sql",
                         node.is_microbatch() ? "microbatch" : node.materialized(), relation);
    case ResourceType::kSeed:
      return "seed file " + relation;
    case ResourceType::kSnapshot:
      return "snapshot " + relation;
    case ResourceType::kUnitTest:
      return "unit_test " + test_name(node);
    case ResourceType::kSource:
      return fmt::format("freshness of {}.{}", jinja::to_string(node.fields["source_name"]), node.name);
    case ResourceType::kOperation:
      return "hook: " + hook_label(node, ordinal);
    default:
      return fmt::format("{} {}", resource_type_name(node.type), node.name);
  }
}

std::string ProgressLines::lay_out(Ordinal ordinal, std::string_view text, std::string_view status) const {
  return fmt::format("{:.<{}} [{}]", fmt::format("{} of {} {} ", ordinal.index, ordinal.total, text), width_, status);
}

void ProgressLines::started(const Node& node, Ordinal ordinal) {
  if (node.type == ResourceType::kExposure || node.type == ResourceType::kSavedQuery) return;
  live_.started(node, ordinal);
  const bool is_hook = node.type == ResourceType::kOperation;
  const std::string description = describe(node, ordinal);
  Value data;
  if (log_.has_json()) {
    data = Value::dict({{"node_info", info_with_status(node, "started", now(), 0)}});
    if (!is_hook) log_.emit({"NodeStart", Level::kDebug, "Began running node " + node.unique_id, &node, data});
    data.as_dict().update(
        Value::dict({{"description", description}, {"index", ordinal.index}, {"total", ordinal.total}}).as_dict());
  }
  if (!announce_) return;
  log_.emit_plain({is_hook ? "LogHookStartLine" : "LogStartLine", Level::kInfo,
                   lay_out(ordinal, "START " + description, "RUN"), &node, data});
}

void ProgressLines::finished(const NodeResult& result, Ordinal ordinal) {
  live_.finished(result, ordinal);
  const Node& node = *result.node;
  const Ending ending = ending_of(result);
  const bool skipped = result.status == NodeStatus::kSkipped;
  std::string description = describe(node, ordinal);
  if (skipped && node.is_refable()) description = fmt::format("relation {}.{}", node.schema, node.name);
  if (ending.event == "LogSkipBecauseError") description += " due to ephemeral model status 'error'";
  if (ending.event == "LogTestResult") description = test_name(node);
  if (ending.event == "LogSnapshotResult") description.erase(0, description.find(' ') + 1);
  const Value data = log_.has_json() ? finish_data(result, ordinal, description, ending) : Value();
  if (data.is_dict() && node.fields["group"].truthy())
    data.as_dict().set("group", group_data(manifest_, node.fields["group"]));

  if (announce_ && ordinal.index == 0) {
    report_failure(log_, result);
  } else if (announce_) {
    const std::string time = skipped ? "" : fmt::format(" in {:.2f}s", result.seconds());
    log_.emit_plain({ending.event, ending.level,
                     lay_out(ordinal, ending.verdict + " " + description, paint(ending.status, ending.colour) + time),
                     &node, data});
  }
  if (data.is_dict() && node.type != ResourceType::kOperation) {
    log_.emit({"NodeFinished", Level::kDebug, "Finished running node " + node.unique_id, &node,
               run_result_data(result, data["node_info"])});
  }
}

}  // namespace flowstone
