#pragma once

#include <string>
#include <string_view>

#include "cli/job.h"
#include "context/runtime.h"
#include "graph/state.h"

namespace flowstone {

/// The run_results.json in a folder, whose `results` are a list and whose `args` are a dict.
Value read_run_results(const std::string& folder);

/// The artifacts, ours or dbt's, in the folder that a flag such as `--state` names.
class SavedState final : public State {
 public:
  /// `flag` is a key of Invocation::args. A relative folder starts at the project.
  SavedState(const Job& job, Runtime& runtime, std::string_view flag);

  const Value& manifest() override;
  const Value& results() override;
  LoadTimes earlier_load_times() override;
  LoadTimes current_load_times() override;
  Strings enforced_constraints() override;

 private:
  Runtime& runtime_;
  std::string folder_;
  std::string target_folder_;
  Value manifest_;
  Value results_;
};

}  // namespace flowstone
