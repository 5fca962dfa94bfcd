#pragma once

#include <atomic>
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

/// Writes events to the terminal and to logs/dbt.log. It goes on if a write fails.
class Log : public Events {
 public:
  explicit Log(LogSettings settings, std::FILE* terminal = stdout);

  void emit(const Event& event) override;
  void warn(const Event& event) override;
  void print(std::string_view line) override;

  /// Emits an answer that its maker has scrubbed, since stars anywhere in it could break an id or the syntax of JSON.
  void answer(const Event& event);
  /// Writes text to the terminal alone, whatever its format and level are.
  void answer_verbatim(std::string_view text);
  /// Shows text to the person at the terminal, and to no log: it does nothing where the terminal gets JSON.
  void confide(Level level, std::string_view text);
  bool can_confide() const { return settings_.terminal.level && settings_.terminal.format != LogFormat::kJson; }
  bool has_colours() const { return settings_.terminal.colours; }
  bool has_answered() const { return has_answered_; }
  /// The `errno` of a write to the terminal that failed, or 0. A reader that has gone away, as `head` does, is no
  /// failure.
  int write_failure() const { return write_failure_; }

  bool is_live() const { return settings_.live; }
  /// Emits the event everywhere except on a live terminal, which has its own way to show it.
  void emit_plain(const Event& event);
  /// Writes a line above the footer of a live terminal. It does nothing on any other.
  void show(std::string_view line);
  /// Sets the footer of a live terminal, which flush() draws. Null removes it.
  void set_footer(Footer footer);
  WindowSize window() const { return screen_.size(); }

  /// Progress reaches the terminal at once. A command's answer and the log file wait for this, or for a full buffer.
  void flush();
  /// Whether anything shows Event::data.
  bool has_json() const;
  const WarningPolicy& warnings() const { return settings_.warnings; }

 private:
  void write(const Event& event, bool is_scrubbed);
  void check_write(bool succeeded);

  const LogSettings settings_;
  std::FILE* terminal_;
  Screen screen_;
  std::optional<LogFile> file_;
  std::mutex mutex_;
  std::atomic<bool> has_answered_ = false;
  std::atomic<int> write_failure_ = 0;
};

}  // namespace flowstone
