#pragma once

#include <cstdint>
#include <string>

namespace flowstone {

/// Microseconds since 1970, UTC.
using Instant = std::int64_t;

Instant now();
double seconds_since(Instant start);
/// The instant as dbt's artifacts write it: "2026-01-31T09:05:00.000123Z".
std::string iso_timestamp(Instant instant);

}  // namespace flowstone
