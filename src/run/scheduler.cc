#include "run/scheduler.h"

#include <algorithm>
#include <condition_variable>
#include <list>
#include <mutex>
#include <unordered_map>

#include "base/interrupt.h"
#include "graph/ready_queue.h"
#include "manifest/model_config.h"
#include "materialize/python_model.h"
#include "run/auditor.h"
#include "run/sessions.h"
#include "run/step.h"
#include "run/turns.h"

namespace flowstone {
namespace {

constexpr std::string_view kFailFastMessage = "Skipping due to fail_fast";

NodeResult skipped(const Node& node, const Node& cause) {
  NodeResult result{.node = &node, .status = NodeStatus::kSkipped, .blocked_by = &cause};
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
  Scheduler(Runtime& runtime, const Graph& graph, const NodeSet& selected, const Holding& holding,
            const RunOptions& options, RunProgress& progress)
      : runtime_(runtime),
        graph_(graph),
        options_(options),
        progress_(progress),
        workers_(std::min<std::size_t>(options.threads, std::ranges::count(selected, true))),
        sessions_(runtime, workers_),
        queue_(graph, selected, options.wait_for, holding),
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
    // After an interrupt, `retry` must still find the tests that a node which it builds again has to wait for.
    NodeSet left = interrupted() ? NodeSet(graph_.size()) : pending_;
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (!interrupted() || pending_[id]) continue;
      for (const AuditedTest& audited : queue_.audit_of(id)) left[audited.test] = true;
    }
    for (const NodeId id : graph_.sorted(left)) {
      if (!pending_[id] || audited_.contains(&graph_.node(id))) continue;
      keep({.node = &graph_.node(id),
            .status = NodeStatus::kSkipped,
            .message = std::string(interrupted() ? "" : kFailFastMessage)});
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
      if (const auto done = audited_.find(&graph_.node(step->id)); done != audited_.end()) {
        queue_.finish(step->id, done->second);
      } else {
        take(session, *step, lock);
      }
      changed_.notify_all();
    }
  }

  /// The lock is given up while the node runs.
  void take(Session& session, const ReadyQueue::Step& step, std::unique_lock<std::mutex>& lock) {
    Node& node = runtime_.manifest.nodes[step.id];
    const Ordinal ordinal = node.is_ephemeral() ? Ordinal{} : next_ordinal();
    const bool runs = step.blocked_by == nullptr;
    if (runs && ordinal.index > 0) progress_.started(node, ordinal);
    const std::vector<Auditor::Test> tests = tests_before(step.id);
    lock.unlock();
    std::vector<NodeResult> results;
    if (!runs) {
      results.push_back(skipped(node, *step.blocked_by));
    } else {
      // Python reads the database's files, which no other node may write meanwhile.
      turns_.take(session, options_.goal == Goal::kBuild && is_python(node), [&]() -> const Error* {
        results = run_one(session, node, tests);
        const std::optional<Error>& error = results.front().error;
        return error && results.size() == 1 ? &*error : nullptr;
      });
    }
    results.front().thread = session.thread_name;
    lock.lock();
    finish(step.id, std::move(results.front()), ordinal);
    for (NodeResult& result : std::span(results).subspan(1)) {
      if (is_cut_off(result)) continue;
      audited_.emplace(result.node, result.failed());
      keep(std::move(result));
    }
  }

  /// Gives the node's result, and then those of the tests that ran before it was published.
  std::vector<NodeResult> run_one(Session& session, Node& node, const std::vector<Auditor::Test>& tests) {
    if (tests.empty()) return {options_.step ? options_.step(session, node) : run_step(session, node, options_)};
    const auto announce = [&](const Node& test, const auto& run) { return announced(session, test, run); };
    return Auditor(session, node, options_, announce).run(tests);
  }

  Ordinal next_ordinal() { return {++ordinal_.index, ordinal_.total}; }

  std::vector<Auditor::Test> tests_before(NodeId id) const {
    std::vector<Auditor::Test> tests;
    for (const AuditedTest& audited : queue_.audit_of(id)) {
      if (audited_.contains(&graph_.node(audited.test))) continue;
      Auditor::Test& test = tests.emplace_back(Auditor::Test{.node = &runtime_.manifest.nodes[audited.test]});
      for (const NodeId other : audited.between) test.between.push_back(&runtime_.manifest.nodes[other]);
      for (const NodeId other : audited.beside) {
        if (queue_.has_failed(other)) test.failed.push_back(&graph_.node(other));
      }
    }
    return tests;
  }

  /// Runs a test in the middle of another node's step, with a number and lines of its own.
  NodeResult announced(const Session& session, const Node& test, const std::function<NodeResult()>& run) {
    std::unique_lock lock(mutex_);
    const Ordinal ordinal = next_ordinal();
    progress_.started(test, ordinal);
    lock.unlock();
    NodeResult result = run();
    result.thread = session.thread_name;
    lock.lock();
    progress_.finished(result, ordinal);
    return result;
  }

  /// Whether `fail_fast` stopped it. It is then skipped with the nodes that had not started.
  static bool is_cut_off(const NodeResult& result) { return result.cancelled() && !interrupted(); }

  void finish(NodeId id, NodeResult result, Ordinal ordinal) {
    if (ordinal.index > 0 || result.failed()) progress_.finished(result, ordinal);
    if (is_cut_off(result)) return;
    pending_[id] = false;
    queue_.finish(id, result.failed() && (result.held_back || !ModelConfig(*result.node).continues_on_error));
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
  Turns turns_;

  std::mutex mutex_;  ///< Guards all below.
  std::condition_variable changed_;
  ReadyQueue queue_;
  NodeSet pending_;
  std::unordered_map<const Node*, bool> audited_;  ///< The tests that have run in an audit, and whether each failed.
  Ordinal ordinal_;
  std::vector<NodeResult> results_;
  std::exception_ptr failure_;
};

}  // namespace

std::vector<NodeResult> schedule(Runtime& runtime, const Graph& graph, const NodeSet& selected, const Holding& holding,
                                 const RunOptions& options, RunProgress& progress) {
  return Scheduler(runtime, graph, selected, holding, options, progress).run();
}

}  // namespace flowstone
