#include "base/timings.h"

#include <fmt/core.h>

#include <ctime>

namespace flowstone {

void Timings::start(std::string_view phase) {
  marks_.push_back({phase, now(), static_cast<double>(std::clock()) / CLOCKS_PER_SEC});
}

std::string Timings::table() {
  start("total");
  std::string text = fmt::format("{:<32}{:>10}{:>10}", "Timings", "wall ms", "CPU ms");
  for (std::size_t i = 0; i < marks_.size(); ++i) {
    const bool is_total = i + 1 == marks_.size();
    const Mark& from = marks_[is_total ? 0 : i];
    const Mark& to = marks_[is_total ? i : i + 1];
    text += fmt::format("\n  {:<30}{:>10.1f}{:>10.1f}", marks_[i].phase, static_cast<double>(to.at - from.at) / 1000,
                        (to.cpu_seconds - from.cpu_seconds) * 1000);
  }
  return text;
}

}  // namespace flowstone
