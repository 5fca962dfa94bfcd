#pragma once

#include <span>
#include <string>

#include "manifest/events.h"
#include "manifest/invocation.h"

namespace flowstone {

/// Writes run_results.json, in dbt's schema v6.
void write_run_results(const std::string& path, std::span<const NodeResult> results, double seconds,
                       const Invocation& invocation);

}  // namespace flowstone
