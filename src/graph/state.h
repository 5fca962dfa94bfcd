#pragma once

#include <functional>
#include <string>
#include <unordered_map>

#include "graph/methods.h"

// The selection methods that compare the project with the artifacts of an earlier run.
namespace flowstone {

/// `max_loaded_at` by the unique id of a source.
using LoadTimes = std::unordered_map<std::string, Instant>;

/// The artifacts, which are asked for only when a method needs them. Each throws if its file is missing or broken.
/// Nothing is known of the shape of what lies within their sections.
class State {
 public:
  virtual ~State() = default;

  /// manifest.json.
  virtual const Value& manifest() = 0;
  /// The `results` of run_results.json: a list.
  virtual const Value& results() = 0;
  virtual LoadTimes earlier_load_times() = 0;
  /// From the sources.json in the target folder.
  virtual LoadTimes current_load_times() = 0;
  /// The types of constraint that the engine enforces.
  virtual Strings enforced_constraints() = 0;
};

// `state:`, `result:` and `source_status:`. The first also warns of, or throws for, breaking changes to contracts.
NodeFilter state_filter(const Query& query);
NodeFilter result_filter(const Query& query);
NodeFilter source_status_filter(const Query& query);

}  // namespace flowstone
