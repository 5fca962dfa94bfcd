#pragma once

#include <cstdio>
#include <mutex>
#include <optional>
#include <string>

#include "manifest/events.h"
#include "report/log_file.h"
#include "report/log_line.h"
#include "report/screen.h"
#include "report/warnings.h"

namespace flowstone {

/// How one destination shows events.
struct LogStyle {
  std::optional<Level> level;  ///< The lowest that is shown; nothing to show none.
  LogFormat format = LogFormat::kText;
  bool colours = false;
};

/// By default nothing is written anywhere.
struct LogSettings {
  std::string invocation_id;
  LogStyle terminal;
  LogStyle file;
  std::string file_path;
  std::size_t file_max_bytes = 0;
  WarningPolicy warnings;
  bool print = true;  ///< Whether a template's `print()` is shown.
  bool live = false;  ///< Whether the terminal shows a run as it goes, in place of dbt's lines.
};

/// Writes events to the terminal and to logs/dbt.log. A terminal that has gone away is not an error.
class Log : public Events {
 public:
  explicit Log(LogSettings settings, std::FILE* terminal = stdout);

  void emit(const Event& event) override;
  void warn(const Event& event) override;
  void print(std::string_view line) override;

  bool is_live() const { return settings_.live; }
  /// As emit(), but not to a live terminal, which has its own way to say this.
  void emit_plain(const Event& event);
  // These three are for a live terminal, and the first two do nothing without one.
  void show(std::string_view line);
  /// flush() draws it. Null removes it.
  void set_footer(Footer footer);
  WindowSize window() const { return screen_.size(); }

  /// News reaches the terminal at once. Answers and the file wait for this, or for a full buffer.
  void flush();
  /// Whether anything shows Event::data.
  bool has_json() const;
  const WarningPolicy& warnings() const { return settings_.warnings; }

 private:
  const LogSettings settings_;
  std::FILE* terminal_;
  Screen screen_;
  std::optional<LogFile> file_;
  std::mutex mutex_;
};

}  // namespace flowstone
