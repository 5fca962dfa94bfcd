#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"

namespace flowstone {

/// Where a command's time goes, for `--timings`. One thread marks the phases, which follow each other.
class Timings {
 public:
  /// Ends the phase before. The name must outlive this.
  void start(std::string_view phase);
  /// Ends the last phase. A line for each, with its wall time and the CPU time of all threads, and one for the total.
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
