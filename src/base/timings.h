#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"

namespace flowstone {

/// Where a command's time goes, for `--timings`. One thread marks the phases, which follow each other.
class Timings {
 public:
  /// Ends the previous phase and starts this one. The name must outlive the Timings.
  void start(std::string_view phase);
  /// Ends the last phase. Returns a line for each phase, with its wall time and the CPU time of all threads, and a line
  /// for the total.
  std::string table();

 private:
  struct Mark {
    std::string_view phase;
    Instant at;
    double cpu_seconds;
  };

  std::vector<Mark> marks_;
};

}  // namespace flowstone
