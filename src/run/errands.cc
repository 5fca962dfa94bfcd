#include "run/errands.h"

#include <algorithm>
#include <list>
#include <mutex>

#include "base/interrupt.h"
#include "base/threads.h"
#include "jinja/modules.h"
#include "materialize/clone.h"
#include "run/hooks.h"
#include "run/sessions.h"
#include "run/step.h"
#include "testing/freshness.h"

namespace flowstone {
namespace {

using Errand = std::function<void(Session&, Node&, NodeResult&)>;

/// Appends a result for each node. Those that `fail_fast` or an interrupt cut off are skipped.
void run_each(Runtime& runtime, const std::vector<Node*>& nodes, const RunOptions& options, RunProgress& progress,
              const Errand& errand, std::vector<NodeResult>& results) {
  const std::size_t first = results.size();
  for (const Node* node : nodes) results.push_back({.node = node, .status = NodeStatus::kSkipped});
  const std::size_t workers = std::min<std::size_t>(options.threads, nodes.size());
  Sessions sessions(runtime, workers);
  std::mutex mutex;
  std::size_t next = 0;
  const auto work = [&](std::size_t worker) {
    Session& session = sessions[worker];
    session.thread_name = fmt::format("Thread-{} (worker)", worker + 1);
    for (std::unique_lock lock(mutex); next < nodes.size() && !sessions.cancelled();) {
      const std::size_t index = next++;
      const Ordinal ordinal{index + 1, nodes.size()};
      NodeResult& result = results[first + index] = {.node = nodes[index], .thread = session.thread_name};
      progress.started(*nodes[index], ordinal);
      lock.unlock();
      attempt(result, "compile", [] {});
      attempt(result, "execute", [&] { errand(session, *nodes[index], result); });
      lock.lock();
      progress.finished(result, ordinal);
      if (result.failed() && options.fail_fast) sessions.cancel();
    }
  };
  std::list<Thread> threads;
  for (std::size_t i = 0; i < workers; ++i) threads.emplace_back([&work, i] { work(i); });
  threads.clear();
  check_interrupt();
}

RunOutcome timed(Runtime& runtime, const std::vector<Node*>& nodes,
                 const std::function<void(Session&, std::vector<NodeResult>&)>& body) {
  for (const Node* node : nodes) runtime.selected_resources.push_back(node->unique_id);
  runtime.manifest.index();
  RunOutcome outcome;
  const Instant start = now();
  try {
    Sessions own(runtime, 1);
    if (!nodes.empty()) body(own[0], outcome.results);
  } catch (const Error& error) {
    outcome.fatal = error;
  }
  outcome.seconds = seconds_since(start);
  return outcome;
}

void check_source(Session& session, Node& source, NodeResult& result) {
  const Freshness freshness = measure_freshness(session, source);
  const Value& criteria = source.fields["freshness"];
  result.response = Value::dict({{"_message", freshness.response.message}});
  result.table = Value::dict({{"max_loaded_at", jinja::make_datetime(freshness.max_loaded_at, "UTC")},
                              {"snapshotted_at", jinja::make_datetime(freshness.snapshotted_at, "UTC")},
                              {"age", freshness.age_seconds()}});
  result.status = freshness.exceeds(criteria["error_after"])  ? NodeStatus::kError
                  : freshness.exceeds(criteria["warn_after"]) ? NodeStatus::kWarn
                                                              : NodeStatus::kPass;
}

Value freshness_row(const NodeResult& result) {
  const std::string& id = result.node->unique_id;
  if (result.error) return Value::dict({{"unique_id", id}, {"error", result.message}, {"status", "runtime error"}});
  const Value common = result_value(result);
  Value row = Value::dict({{"unique_id", id},
                           {"max_loaded_at", result.table["max_loaded_at"]},
                           {"snapshotted_at", result.table["snapshotted_at"]},
                           {"max_loaded_at_time_ago_in_s", result.table["age"]},
                           {"criteria", result.node->fields["freshness"]}});
  for (const std::string_view key : {"status", "adapter_response", "timing", "thread_id", "execution_time"}) {
    row.as_dict().set(key, common[key]);
  }
  return row;
}

}  // namespace

RunOutcome clone_nodes(Runtime& runtime, const std::vector<Node*>& nodes, const RunOptions& options,
                       RunProgress& progress) {
  const auto clone = [](Session& session, Node& node, NodeResult& result) {
    result.message = clone_node(session, node).message;
    result.response = Value::dict({{"_message", result.message}});
  };
  return timed(runtime, nodes, [&](Session& own, std::vector<NodeResult>& results) {
    create_schemas(own, std::vector<const Node*>(nodes.begin(), nodes.end()));
    run_each(runtime, nodes, options, progress, clone, results);
  });
}

FreshnessOutcome check_freshness(Runtime& runtime, const std::vector<Node*>& sources, const RunOptions& options,
                                 bool with_hooks, RunProgress& progress) {
  const auto hooks = [&](std::string_view tag) {
    return with_hooks ? find_hooks(runtime.manifest, tag) : std::vector<Node*>();
  };
  FreshnessOutcome outcome{timed(runtime, sources, [&](Session& own, std::vector<NodeResult>& results) {
    if (run_hooks(own, hooks("on-run-start"), Value::dict(), progress, results) || !options.start_hooks_gate) {
      run_each(runtime, sources, options, progress, check_source, results);
    }
    run_hooks(own, hooks("on-run-end"), end_hook_names(results), progress, results);
  })};
  for (const NodeResult& result : outcome.run.results) {
    if (result.node->type != ResourceType::kSource || result.status == NodeStatus::kSkipped) continue;
    outcome.rows.as_list().push_back(freshness_row(result));
  }
  return outcome;
}

NodeResult run_statements(Runtime& runtime, Node& statements) {
  runtime.manifest.index();
  NodeResult result{.node = &statements, .timing = {{"compile", now(), now()}}};
  Sessions own(runtime, 1);
  const bool passed = attempt(result, "execute", [&] {
    result.response = Value::dict({{"_message", run_operation_hook(own[0], statements, {}).message}});
  });
  result.failures = passed ? 0 : 1;
  return result;
}

}  // namespace flowstone
