#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "materialize/build.h"
#include "materialize/microbatch/schedule.h"

namespace flowstone::microbatch {

/// dbt's line for the start and for the end of each batch.
class BatchLog {
 public:
  /// `build` and `batches` must outlive the BatchLog.
  BatchLog(const Build& build, const Windows& batches, Grain grain) : build_(build), batches_(batches), grain_(grain) {}

  /// `seconds` is how long the batch has run already.
  void started(std::size_t index, double seconds = 0);
  void succeeded(std::size_t index, std::int64_t rows) const;
  void failed(std::size_t index, const Error& error) const;
  void skipped(std::size_t index) const;

 private:
  void line(std::string_view event, Level level, std::size_t index, std::string_view verdict, const std::string& status,
            bool timed) const;

  const Build& build_;
  const Windows& batches_;
  Grain grain_;
  Instant started_at_ = 0;
};

}  // namespace flowstone::microbatch
