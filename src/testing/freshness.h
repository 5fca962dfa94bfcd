#pragma once

#include "materialize/materialize.h"

namespace flowstone {

/// The freshness of one source. A time with no zone is taken to be in UTC.
struct Freshness {
  Instant max_loaded_at = 0;   ///< The start of the year 1 if there is none.
  Instant snapshotted_at = 0;  ///< By the database's clock.
  Response response;

  double age_seconds() const { return static_cast<double>(snapshotted_at - max_loaded_at) / 1e6; }
  /// `threshold` is a `warn_after` or an `error_after`.
  bool exceeds(const Value& threshold) const;
};

/// Whether the source has a threshold to be checked against.
bool has_freshness(const Node& source);

Freshness measure_freshness(Session& session, const Node& source);

}  // namespace flowstone
