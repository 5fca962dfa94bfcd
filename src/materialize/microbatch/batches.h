#pragma once

#include "materialize/build.h"
#include "materialize/microbatch/schedule.h"

// A microbatch model's configs and results, as batches.
namespace flowstone::microbatch {

/// As templates and artifacts have it.
Value moment(Instant instant);
/// Parsing has checked the configs.
Schedule schedule_of(const Build& build);
/// Reads the windows of a list under `batch_results`.
Windows read_windows(const Value& pairs);
/// Warns if no input of the model is filtered to the batch.
void check_inputs(Build& build);

}  // namespace flowstone::microbatch
