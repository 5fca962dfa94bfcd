#include "run/scheduler.h"

#include <algorithm>
#include <list>

#include "base/interrupt.h"
#include "graph/ready_queue.h"
#include "jinja/ops.h"
#include "run/sessions.h"
#include "run/step.h"

namespace flowstone {
namespace {

constexpr std::string_view kFailFastMessage = "Skipping due to fail_fast";

NodeResult skipped(const Node& node, const Node& cause) {
  NodeResult result{.node = &node, .status = NodeStatus::kSkipped};
  if (cause.is_ephemeral()) {
    // The ephemeral model has no result to carry the blame.
    result.message = fmt::format("Compilation Error in {}, caused by an error in the referenced ephemeral model {}",
                                 node.unique_id, cause.unique_id);
  }
  return result;
}

/// Workers take their steps from the queue themselves, so no thread stands between one node and the next.
class Scheduler {
 public:
  Scheduler(Runtime& runtime, const Graph& graph, const NodeSet& selected, const RunOptions& options,
            RunProgress& progress)
      : runtime_(runtime),
        graph_(graph),
        options_(options),
        progress_(progress),
        workers_(std::min<std::size_t>(options.threads, std::ranges::count(selected, true))),
        sessions_(runtime, workers_),
        queue_(graph, selected, options.tests_gate),
        pending_(selected) {
    for (NodeId id = 0; id < graph.size(); ++id) {
      if (selected[id] && !graph.node(id).is_ephemeral()) ++ordinal_.total;
    }
  }

  std::vector<NodeResult> run() {
    {
      std::list<Thread> threads;
      guard([&] {
        for (std::size_t i = 0; i < workers_; ++i) threads.emplace_back([this, i] { guard([&] { work(i); }); });
      });
    }
    if (failure_) std::rethrow_exception(failure_);
    if (!interrupted()) {
      for (const NodeId id : graph_.sorted(pending_)) {
        keep({.node = &graph_.node(id), .status = NodeStatus::kSkipped, .message = std::string(kFailFastMessage)});
      }
    }
    return std::move(results_);
  }

 private:
  /// For what is no node's fault, such as a thread that cannot be started.
  void guard(const std::function<void()>& body) {
    try {
      body();
    } catch (...) {
      const std::lock_guard lock(mutex_);
      failure_ = std::current_exception();
      sessions_.cancel();
    }
    changed_.notify_all();
  }

  void work(std::size_t worker) {
    const std::string name = fmt::format("Thread-{}", worker + 1);
    pthread_setname_np(pthread_self(), name.c_str());
    Session& session = sessions_[worker];
    session.thread_name = name + " (worker)";
    std::unique_lock lock(mutex_);
    while (!queue_.done() && !sessions_.cancelled()) {
      const std::optional<ReadyQueue::Step> step = queue_.next();
      if (!step) {
        changed_.wait(lock);
        continue;
      }
      Node& node = runtime_.manifest.nodes[step->id];
      const Ordinal ordinal = node.is_ephemeral() ? Ordinal{} : Ordinal{++ordinal_.index, ordinal_.total};
      const bool runs = step->blocked_by == nullptr;
      if (runs && ordinal.index > 0) progress_.started(node, ordinal);
      lock.unlock();
      NodeResult result = runs ? take_step(session, node) : skipped(node, *step->blocked_by);
      result.thread = session.thread_name;
      lock.lock();
      finish(step->id, std::move(result), ordinal);
      changed_.notify_all();
    }
  }

  NodeResult take_step(Session& session, Node& node) const {
    return options_.step ? options_.step(session, node) : run_step(session, node, options_);
  }

  void finish(NodeId id, NodeResult result, Ordinal ordinal) {
    if (ordinal.index > 0 || result.failed()) progress_.finished(result, ordinal);
    if (result.cancelled() && !interrupted()) return;  // It is skipped with the rest that `fail_fast` cut off.
    pending_[id] = false;
    queue_.finish(id, result.failed() && jinja::to_string(result.node->config["on_error"]) != "continue");
    if (result.failed() && options_.fail_fast) sessions_.cancel();
    keep(std::move(result));
  }

  void keep(NodeResult result) {
    if (options_.goal != Goal::kBuild || !result.node->is_ephemeral()) results_.push_back(std::move(result));
  }

  Runtime& runtime_;
  const Graph& graph_;
  const RunOptions& options_;
  RunProgress& progress_;
  const std::size_t workers_;
  Sessions sessions_;

  std::mutex mutex_;  ///< Guards all below.
  std::condition_variable changed_;
  ReadyQueue queue_;
  NodeSet pending_;
  Ordinal ordinal_;
  std::vector<NodeResult> results_;
  std::exception_ptr failure_;
};

}  // namespace

std::vector<NodeResult> schedule(Runtime& runtime, const Graph& graph, const NodeSet& selected,
                                 const RunOptions& options, RunProgress& progress) {
  return Scheduler(runtime, graph, selected, options, progress).run();
}

}  // namespace flowstone
