#pragma once

#include <cstddef>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "manifest/events.h"
#include "report/log.h"

namespace flowstone {

/// How many nodes have ended in each way.
struct Tally {
  std::size_t failed = 0;
  std::size_t cancelled = 0;
  std::size_t warned = 0;
  std::size_t skipped = 0;
  std::size_t passed = 0;

  void add(const NodeResult& result);
  /// "1 failed, 12 succeeded", in colour, with the worst first.
  std::string text() const;
};

/// Shows a run on a live terminal: a line for each node that has ended, above those that run and a bar. It shows
/// nothing if the log is not live.
class LiveRun : public RunProgress {
 public:
  /// Without `each_node`, nodes leave no line behind.
  LiveRun(Log& log, bool each_node);
  LiveRun(const LiveRun&) = delete;
  LiveRun& operator=(const LiveRun&) = delete;
  ~LiveRun() override;

  void started(const Node& node, Ordinal ordinal) override;
  void finished(const NodeResult& result, Ordinal ordinal) override;

 private:
  struct Running {
    const Node* node;
    Instant since;
  };

  Strings footer(WindowSize window);
  std::string bar(std::size_t columns) const;

  Log& log_;
  const bool each_node_;
  const Instant since_ = now();
  std::mutex mutex_;  ///< Never held while the log is called, as that calls footer().
  std::vector<Running> running_;
  Tally tally_;
  Ordinal done_;  ///< Hooks are not counted.
};

/// The last line of a run on a live terminal.
std::string closing_line(std::span<const NodeResult> results, double seconds, bool interrupted);

}  // namespace flowstone
