#include "materialize/microbatch/batch_log.h"

namespace flowstone::microbatch {

void BatchLog::started(std::size_t index, double seconds) {
  started_at_ = now() - static_cast<Instant>(seconds * 1e6);
  line("LogStartBatch", Level::kInfo, index, "START", "RUN", false);
}

void BatchLog::succeeded(std::size_t index, std::int64_t rows) const {
  line("LogBatchResult", Level::kInfo, index, "OK created", fmt::format("INSERT {}", rows), true);
}

void BatchLog::failed(std::size_t index, const Error& error) const {
  line("LogBatchResult", Level::kError, index, "ERROR creating", "ERROR", true);
  build_.context.events().emit({"GenericExceptionOnRun", Level::kError, "  " + error.render(), &build_.node});
}

void BatchLog::skipped(std::size_t index) const {
  line("LogBatchResult", Level::kInfo, index, "SKIP", "SKIPPED", false);
}

void BatchLog::line(std::string_view event, Level level, std::size_t index, std::string_view verdict,
                    const std::string& status, bool timed) const {
  const std::string description =
      fmt::format("batch {} of {}", label(batches_[index].start, grain_), build_.relation.display());
  const double seconds = timed ? seconds_since(started_at_) : 0;
  const Value& width = build_.context.invocation().args["printer_width"];
  const std::string text = fmt::format("{} of {} {} {} ", index + 1, batches_.size(), verdict, description);
  build_.context.events().emit({event, level,
                                fmt::format("Batch {:.<{}} [{}{}]", text, width.is_int() ? width.as_int() : 0, status,
                                            timed ? fmt::format(" in {:.2f}s", seconds) : ""),
                                &build_.node,
                                Value::dict({{"description", description},
                                             {"status", status},
                                             {"batch_index", index + 1},
                                             {"total_batches", batches_.size()},
                                             {"execution_time", seconds}})});
}

}  // namespace flowstone::microbatch
