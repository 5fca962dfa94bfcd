#include "report/last_runs.h"

#include <unordered_set>

#include "base/files.h"
#include "base/hash.h"
#include "jinja/json.h"
#include "jinja/ops.h"
#include "manifest/views.h"
#include "report/colour.h"
#include "report/json_text.h"

namespace flowstone {
namespace {

/// The file has one JSON object on each line. All before this text says whose it is, so a run replaces lines without
/// parsing any.
constexpr std::string_view kEndOfKey = R"(,"status":)";

Strings read_lines(const std::string& path) { return is_file(path) ? split(trim(read_file(path)), '\n') : Strings(); }

std::string key_of(const std::string& line) { return line.substr(0, line.find(kEndOfKey)); }

/// It changes when the node's code is edited.
std::string checksum_of(const Node& node) {
  const Value& given = node.fields["checksum"];
  const Value& sum = given.is_dict() ? given["checksum"] : given;
  constexpr std::size_t kDigits = 12;
  return (sum.truthy() ? jinja::to_string(sum) : node.source ? md5(node.source->text) : "").substr(0, kDigits);
}

/// A test's relation depends on a flag.
Value relation_of(const Node& node) {
  return node.type == ResourceType::kTest ? Value() : node.fields["relation_name"];
}

/// New lines, in the place of those that have the same keys.
class Update {
 public:
  explicit Update(const LastRuns& runs) : runs_(runs) {}

  /// `of` is "run" or "verify".
  void add(const Node& node, std::string_view of, const Value& outcome) {
    const std::string line = line_of(node, of, outcome);
    replaced_.insert(key_of(line));
    text_ += line + "\n";
  }
  void drop(const Node& node, std::string_view of) {
    replaced_.insert(key_of(line_of(node, of, Value::dict({{"status", ""}}))));
  }

  void save() {
    if (replaced_.empty()) return;
    for (const std::string& line : read_lines(runs_.path)) {
      if (!replaced_.contains(key_of(line))) text_ += line + "\n";
    }
    replace_file(runs_.path, text_);
  }

 private:
  std::string line_of(const Node& node, std::string_view of, const Value& outcome) const {
    const Value entry = Value::dict({{"unique_id", node.unique_id}, {"target", runs_.target}});
    if (of != "run") entry.as_dict().set("kind", of);
    entry.as_dict().update(outcome.as_dict());
    entry.as_dict().set("checksum", checksum_of(node));
    if (const Value relation = relation_of(node); relation.is_string()) entry.as_dict().set("relation", relation);
    std::string line;
    append_scrubbed_json(line, entry);
    return line;
  }

  const LastRuns& runs_;
  std::string text_;
  std::unordered_set<std::string> replaced_;
};

}  // namespace

Value LastRuns::run_of(const NodeResult& result) const {
  const Node& node = *result.node;
  Value run = Value::dict({{"status", result.cancelled() ? "interrupted" : status_name(result.status)},
                           {"at", iso_timestamp(at)},
                           {"seconds", result.seconds()}});
  const auto set = [&](std::string_view key, const Value& value) { run.as_dict().set(key, value); };
  if (const Value& rows = result.response["rows_affected"]; rows.is_int()) set("rows", rows);
  if (result.failures) set("failures", *result.failures);
  if (result.blocked_by != nullptr) set("blocked_by", result.blocked_by->unique_id);
  if (node.type == ResourceType::kSource && result.table.is_dict()) set("age", result.table["age"]);
  if (result.status == NodeStatus::kSuccess || result.status == NodeStatus::kPass) return run;
  if (!result.message.empty()) set("message", without_colours(result.message));
  if (!node.is_refable() && node.compiled.done) set("sql", node.compiled.code);
  return run;
}

void LastRuns::record(std::span<const NodeResult> results) const {
  Update update(*this);
  std::unordered_set<const Node*> renewed;
  for (const NodeResult& result : results) {
    const Node& node = *result.node;
    result.status == NodeStatus::kNoOp ? update.drop(node, "run") : update.add(node, "run", run_of(result));
    if (result.is_new) renewed.insert(&node);
  }
  for (const Node& node : manifest.nodes) {
    if (renewed.contains(&node) || (is_view_model(node) && renewed.contains(declared_target(manifest, node))))
      update.drop(node, "verify");
  }
  update.save();
}

void LastRuns::record_verdicts(std::span<const std::pair<const Node*, Value>> verdicts) const {
  Update update(*this);
  for (const auto& [node, verdict] : verdicts) {
    const Value kept = Value::dict({{"status", verdict["status"]}, {"at", iso_timestamp(at)}});
    // The samples are left out: they are rows of the database.
    for (const char* key : {"missing", "extra", "different", "pending", "reason", "different_columns"}) {
      if (verdict[key].truthy()) kept.as_dict().set(key, verdict[key]);
    }
    update.add(*node, "verify", kept);
  }
  update.save();
}

Value LastRuns::read() const {
  Value all = Value::dict({{"run", Value::dict()}, {"verify", Value::dict()}});
  for (const std::string& line : read_lines(path)) {
    Value entry;
    try {
      if (!line.empty()) entry = jinja::from_json(line);
    } catch (const Error& error) {
      throw runtime_error("{} is damaged: {}", path, error.cause).hint("Delete it. The next run writes it anew.");
    }
    if (!entry.is_dict()) continue;
    const auto take = [&](std::string_view key) {
      const Value value = entry.as_dict().erase(key);
      return value.is_string() ? std::string(value.as_string()) : "";
    };
    const Node* node = manifest.find(take("unique_id"));
    if (node == nullptr || take("target") != target) continue;
    const std::string relation = take("relation");
    if (!relation.empty() && relation != jinja::to_string(scrubbed(relation_of(*node)))) continue;
    if (const std::string sum = take("checksum"); !sum.empty() && sum != checksum_of(*node))
      entry.as_dict().set("edited", true);
    all[take("kind") == "verify" ? "verify" : "run"].as_dict().set(node->unique_id, entry);
  }
  return all;
}

}  // namespace flowstone
