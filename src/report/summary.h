#pragma once

#include <span>

#include "manifest/events.h"
#include "manifest/manifest.h"
#include "report/log.h"

// The lines that open and close a run.
namespace flowstone {

/// "Found 3 models, 2 data tests, ..."
void report_contents(Events& events, const Manifest& manifest);
void report_concurrency(Events& events, int threads, std::string_view target, std::size_t nodes);
/// Why one node failed or warned, and where to look.
void report_failure(Events& events, const NodeResult& result);
/// What ran and for how long, each failure and warning, and "Done. PASS=...". A live terminal gets the
/// failures first, and one line of totals.
void report_summary(Log& log, std::span<const NodeResult> results, double seconds, bool interrupted);
void report_artifact(Events& events, std::string_view type, const std::string& path);
/// An error that ends the command.
void report_fatal(Events& events, const Error& error);

}  // namespace flowstone
