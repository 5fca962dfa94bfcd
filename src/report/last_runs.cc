#include "report/last_runs.h"

#include <unordered_set>

#include "base/files.h"
#include "manifest/node.h"
#include "report/json_text.h"

namespace flowstone {
namespace {

/// One JSON object on each line. All before this text says whose it is, so a run replaces lines without parsing any.
constexpr std::string_view kEndOfKey = R"(,"status":)";

std::string path_in(const std::string& folder) { return join_path(folder, "last_runs.jsonl"); }

Strings read_lines(const std::string& folder) {
  return is_file(path_in(folder)) ? split(trim(read_file(path_in(folder))), '\n') : Strings();
}

std::string key_of(const std::string& line) { return line.substr(0, line.find(kEndOfKey)); }

std::string line_of(const NodeResult& result, std::string_view target) {
  const Value entry =
      Value::dict({{"unique_id", result.node->unique_id},
                   {"target", target},
                   {"status", status_name(result.status)},
                   {"at", iso_timestamp(result.timing.empty() ? now() : result.timing.back().completed_at)},
                   {"seconds", result.seconds()}});
  if (const Value& rows = result.response["rows_affected"]; rows.is_int()) entry.as_dict().set("rows", rows);
  if (result.failures) entry.as_dict().set("failures", *result.failures);
  if (result.failed()) entry.as_dict().set("message", result.message);
  std::string line;
  append_scrubbed_json(line, entry);
  return line;
}

}  // namespace

void record_last_runs(const std::string& folder, std::string_view target, std::span<const NodeResult> results) {
  std::string text;
  std::unordered_set<std::string> replaced;
  for (const NodeResult& result : results) {
    if (result.status == NodeStatus::kSkipped || result.status == NodeStatus::kNoOp || result.cancelled()) continue;
    const std::string line = line_of(result, target);
    replaced.insert(key_of(line));
    text += line + "\n";
  }
  if (replaced.empty()) return;
  for (const std::string& line : read_lines(folder)) {
    if (!replaced.contains(key_of(line))) text += line + "\n";
  }
  replace_file(path_in(folder), text);
}

Value read_last_runs(const std::string& folder, std::string_view target) {
  Value runs = Value::dict();
  for (const std::string& line : read_lines(folder)) {
    if (line.empty()) continue;
    Value entry;
    try {
      entry = jinja::from_json(line);
    } catch (const Error& error) {
      throw runtime_error("{} is damaged: {}", path_in(folder), error.cause)
          .hint("Delete it. The next run writes it anew.");
    }
    if (!entry["unique_id"].is_string() || !entry["target"].is_string() || entry["target"].as_string() != target)
      continue;
    entry.as_dict().erase("target");
    runs.as_dict().set_key(entry.as_dict().erase("unique_id"), entry);
  }
  return runs;
}

}  // namespace flowstone
