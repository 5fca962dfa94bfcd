#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/error.h"
#include "jinja/value.h"

namespace flowstone {

struct Node;

enum class Level : std::uint8_t { kDebug, kInfo, kWarn, kError };

/// One thing that happened, for the terminal and the log.
struct Event {
  std::string_view name;  ///< dbt's name for it, where dbt has one: "JinjaLogInfo", "SQLQuery".
  Level level = Level::kInfo;
  std::string message;
  const Node* node = nullptr;
  jinja::Value data;  ///< A dict for the JSON log, or None.
};

/// Where events go. Any thread may call it, and it scrubs secrets.
class Events {
 public:
  virtual ~Events() = default;

  virtual void emit(const Event& event) = 0;
  /// Emits a warning; or throws it, or drops it, where `--warn-error` and its options say so.
  virtual void warn(const Event& event) = 0;
  /// A bare line on standard output, with no time in front: `print()` and the like.
  virtual void print(std::string_view line) = 0;
};

enum class NodeStatus : std::uint8_t { kSuccess, kError, kSkipped, kPass, kWarn, kFail, kNoOp, kPartialSuccess };

/// "success", "no-op" and so on.
std::string_view status_name(NodeStatus status);

struct NodeTiming {
  std::string_view name;  ///< "compile" or "execute".
  Instant started_at = 0;
  Instant completed_at = 0;
};

/// How one node or hook ended.
struct NodeResult {
  const Node* node = nullptr;
  NodeStatus status = NodeStatus::kSuccess;
  std::string message;
  std::string thread = "main";
  std::vector<NodeTiming> timing;
  jinja::Value response = jinja::Value::dict();  ///< `adapter_response`.
  std::optional<std::int64_t> failures;
  bool stored_failures = false;
  jinja::Value table;          ///< The rows that were asked for, or None.
  std::optional<Error> error;  ///< What was thrown, if anything was.
  jinja::Value batches;        ///< `batch_results`: None but for a microbatch model.
  /// For a model, whether its tests kept its write from being published. For a test, whether it read such a write.
  bool held_back = false;
  const Node* blocked_by = nullptr;  ///< For a node that was skipped: the one above it that failed.
  bool is_new = false;               ///< Whether a new relation took the place of what was there.
  /// A few of the rows that a data test found, laid out as text. They are for the terminal, and for no log or artifact.
  std::string failing_rows;

  bool failed() const {
    return status == NodeStatus::kError || status == NodeStatus::kFail || status == NodeStatus::kPartialSuccess;
  }
  /// Whether it was stopped from outside, through no fault of its own.
  bool cancelled() const { return error && error->kind == ErrorKind::kInterrupted; }
  double seconds() const;
};

/// A new dict of the keys that run_results.json and the `results` of a hook have in common.
jinja::Value result_value(const NodeResult& result);

/// "3 of 8".
struct Ordinal {
  std::size_t index = 0;
  std::size_t total = 0;
};

/// "shop.on-run-end.0", for a hook and its place among those that run at the same point.
std::string hook_label(const Node& hook, Ordinal ordinal);

/// Is told what a run is doing, by any thread. A node that is skipped finishes without having started, and an
/// ephemeral model is mentioned only if it fails, with an index of 0.
class RunProgress {
 public:
  virtual ~RunProgress() = default;

  virtual void started(const Node& node, Ordinal ordinal) = 0;
  virtual void finished(const NodeResult& result, Ordinal ordinal) = 0;
};

class SilentProgress final : public RunProgress {
 public:
  void started(const Node& /*node*/, Ordinal /*ordinal*/) override {}
  void finished(const NodeResult& /*result*/, Ordinal /*ordinal*/) override {}
};

}  // namespace flowstone
