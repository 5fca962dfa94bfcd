#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "context/session.h"
#include "verify/verified_model.h"

// Comparing a table with what its SQL gives. docs/verify.md has the rules.
namespace flowstone::verify {

/// An incremental model or a materialized view.
bool can_drift(const Node& node);

/// One for all the threads of a run.
class Verifier {
 public:
  explicit Verifier(Repair repair) : repair_(repair) {}

  /// Throws Error, with the node as its subject, if a statement or a template fails.
  Verdict verify(Session& session, const Node& node);

 private:
  struct Target {
    std::mutex mutex;
    std::optional<Verdict> verdict;
    int repairs = 0;  ///< As of the verdict. A later one may have changed a source.
  };

  Verdict attempt(Session& session, const Node& node, bool may_write);
  Verdict of_target(VerifiedModel& verified);
  Verdict counted(Verdict verdict);

  const Repair repair_;
  const std::shared_ptr<HookWrites> hook_writes_ = std::make_shared<HookWrites>();
  std::atomic<int> repairs_ = 0;
  std::mutex mutex_;
  std::map<std::string, Target> targets_;  ///< Views that share a table share its verdict.
};

}  // namespace flowstone::verify
