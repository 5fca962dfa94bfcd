#pragma once

#include <string>

#include "manifest/events.h"
#include "manifest/manifest.h"
#include "report/live.h"
#include "report/log.h"

namespace flowstone {

/// Reports a run as dbt does: one line when a node starts, and one when it ends. A live terminal gets a LiveRun.
class ProgressLines : public RunProgress {
 public:
  /// Names leave out `database`. Dots fill each line to `width`. Without `announce`, as for a run that only
  /// compiles, just a JSON log hears of each node.
  ProgressLines(Log& log, const Manifest& manifest, std::string database, std::size_t width, bool announce)
      : log_(log),
        manifest_(manifest),
        database_(std::move(database)),
        width_(width),
        announce_(announce),
        live_(log, announce) {}

  void started(const Node& node, Ordinal ordinal) override;
  void finished(const NodeResult& result, Ordinal ordinal) override;

 private:
  std::string describe(const Node& node, Ordinal ordinal) const;
  std::string lay_out(Ordinal ordinal, std::string_view text, std::string_view status) const;

  Log& log_;
  const Manifest& manifest_;
  std::string database_;
  std::size_t width_;
  bool announce_;
  LiveRun live_;
};

}  // namespace flowstone
