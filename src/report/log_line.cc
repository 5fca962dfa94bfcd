#include "report/log_line.h"

#include <unistd.h>

#include <array>

#include "base/secrets.h"
#include "manifest/node.h"
#include "report/colour.h"
#include "report/json_text.h"

namespace flowstone {
namespace {

constexpr std::array kLevelNames = {"debug", "info", "warn", "error"};

/// dbt's codes for the events that orchestrators read.
constexpr std::array<std::pair<std::string_view, std::string_view>, 23> kCodes = {{
    {"MainReportVersion", "A001"}, {"SQLQuery", "E016"},           {"JinjaLogInfo", "I062"},
    {"LogTestResult", "Q007"},     {"LogStartLine", "Q011"},       {"LogModelResult", "Q012"},
    {"LogSnapshotResult", "Q015"}, {"LogSeedResult", "Q016"},      {"LogNodeNoOpResult", "Q019"},
    {"NodeStart", "Q024"},         {"NodeFinished", "Q025"},       {"LogHookStartLine", "Q032"},
    {"LogHookEndLine", "Q033"},    {"SkippingDetails", "Q034"},    {"CommandCompleted", "Q039"},
    {"ShowNode", "Q041"},          {"CompiledNode", "Q042"},       {"MainEncounteredError", "Z002"},
    {"RunResultFailure", "Z022"},  {"StatsLine", "Z023"},          {"RunResultError", "Z024"},
    {"PrintEvent", "Z052"},        {"LogFreshnessResult", "Q018"},
}};

std::string_view code_of(std::string_view name) {
  for (const auto& [known, code] : kCodes) {
    if (known == name) return code;
  }
  return "";
}

std::string_view level_name(Level level) { return kLevelNames[static_cast<std::size_t>(level)]; }

std::string json_line(const Event& event, const LogStamp& stamp, const std::string& message) {
  Value data = event.data.is_dict() ? Value::dict() : Value::dict({{"msg", message}});
  if (event.node != nullptr) data.as_dict().set("node_info", node_info(*event.node));
  if (event.data.is_dict()) data.as_dict().update(event.data.as_dict());
  const Value info = Value::dict({{"category", ""},
                                  {"code", code_of(event.name)},
                                  {"extra", variables_with_prefix("DBT_ENV_CUSTOM_ENV_")},
                                  {"invocation_id", stamp.invocation_id},
                                  {"level", level_name(event.level)},
                                  {"msg", message},
                                  {"name", event.name},
                                  {"pid", getpid()},
                                  {"thread", stamp.thread},
                                  {"ts", iso_timestamp(stamp.time)}});
  const Value whole = scrubbed(Value::dict({{"data", data}, {"info", info}}));
  whole["info"].as_dict().set("msg", message);
  if (!event.data.is_dict()) whole["data"].as_dict().set("msg", message);
  if (stamp.is_scrubbed && event.data.is_dict()) whole["data"].as_dict().update(event.data.as_dict());
  std::string line;
  jinja::append_json(line, whole, {.lenient = true});
  return line + "\n";
}

}  // namespace

std::string format_log_line(const Event& event, const LogStamp& stamp, LogFormat format, bool colours) {
  std::string message = stamp.is_scrubbed ? event.message : scrub_secrets(event.message);
  if (!colours && !is_answer(event)) message = without_colours(std::move(message));
  if (format == LogFormat::kJson) return json_line(event, stamp, message);
  if (format == LogFormat::kText && is_answer(event)) return message + "\n";

  const std::string time = iso_timestamp(stamp.time).substr(sizeof "2000-01-01", sizeof "00:00:00.000000" - 1);
  if (format == LogFormat::kText) return fmt::format("{:.8}  {}\n", time, message);
  const std::string banner = event.name == "MainReportVersion"
                                 ? fmt::format("\n\n{0:=<30} {1} | {2} {0:=<30}\n", "", time, stamp.invocation_id)
                                 : "";
  return fmt::format("{}{} [{:<5}] [{:<10}]: {}\n", banner, time, level_name(event.level), stamp.thread, message);
}

bool is_answer(const Event& event) {
  return event.name == "PrintEvent" || event.name == "ShowNode" || event.name == "CompiledNode";
}

Value node_info(const Node& node) {
  const auto text = [](const Value& value) { return value.is_string() ? value : Value(""); };
  const Value relation = Value::dict({{"database", node.database},
                                      {"schema", node.schema},
                                      {"alias", node.alias},
                                      {"relation_name", text(node.fields["relation_name"])}});
  return Value::dict({{"node_path", node.path},
                      {"node_name", node.name},
                      {"unique_id", node.unique_id},
                      {"resource_type", resource_type_name(node.type)},
                      {"materialized", node.materialized()},
                      {"meta", node.config["meta"].is_dict() ? node.config["meta"] : Value::dict()},
                      {"node_relation", relation},
                      {"node_checksum", text(node.fields["checksum"]["checksum"])}});
}

}  // namespace flowstone
