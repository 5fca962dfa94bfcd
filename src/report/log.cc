#include "report/log.h"

#include <pthread.h>

#include <array>
#include <cerrno>

#include "base/secrets.h"
#include "manifest/node.h"
#include "report/colour.h"

namespace flowstone {
namespace {

bool shows(const LogStyle& style, const Event& event) {
  return style.level && (event.level >= *style.level || is_answer(event));
}

}  // namespace

Log::Log(LogSettings settings, std::FILE* terminal)
    : settings_(std::move(settings)), terminal_(terminal), screen_(terminal) {
  if (!settings_.file.level) return;
  try {
    file_.emplace(settings_.file_path, settings_.file_max_bytes);
  } catch (const Error& error) {
    Log::emit({"Note", Level::kWarn, tag_warning(error.cause + " Going on without a log file; --log-path moves it.")});
  }
}

void Log::emit(const Event& event) {
  emit_plain(event);
  if (shows(settings_.terminal, event)) show(event.message);
}

void Log::answer(const Event& event) {
  write(event, true);
  const std::lock_guard lock(mutex_);
  if (is_live() && shows(settings_.terminal, event)) screen_.write(event.message + "\n");
}

void Log::answer_verbatim(std::string_view text) {
  const std::lock_guard lock(mutex_);
  has_answered_ = true;
  check_write(std::fwrite(text.data(), 1, text.size(), terminal_) == text.size());
}

void Log::confide(Level level, std::string_view text) {
  if (!can_confide() || level < settings_.terminal.level) return;
  if (is_live()) return show(text);
  const std::string line = scrub_secrets(text) + "\n";
  const std::lock_guard lock(mutex_);
  check_write(std::fwrite(line.data(), 1, line.size(), terminal_) == line.size());
}

void Log::check_write(bool succeeded) {
  if (!succeeded && errno != EPIPE) write_failure_ = errno;
}

void Log::emit_plain(const Event& event) { write(event, false); }

void Log::write(const Event& event, bool is_scrubbed) {
  const bool to_terminal = !is_live() && shows(settings_.terminal, event);
  const bool to_file = file_ && shows(settings_.file, event);
  if (!to_terminal && !to_file) return;

  std::array<char, 16> thread{};
  pthread_getname_np(pthread_self(), thread.data(), thread.size());
  const LogStamp stamp{now(), thread.data(), settings_.invocation_id, is_scrubbed};
  const auto line = [&](const LogStyle& style) { return format_log_line(event, stamp, style.format, style.colours); };
  const std::string shown = to_terminal ? line(settings_.terminal) : "";
  const std::string filed = to_file ? line(settings_.file) : "";

  const std::lock_guard lock(mutex_);
  if (to_file) file_->write(filed);
  if (!to_terminal) return;
  check_write(std::fwrite(shown.data(), 1, shown.size(), terminal_) == shown.size());
  if (is_answer(event)) {
    has_answered_ = true;
  } else {
    check_write(std::fflush(terminal_) == 0);
  }
}

void Log::show(std::string_view line) {
  if (!is_live()) return;
  const std::string text = scrub_secrets(line) + "\n";
  const std::lock_guard lock(mutex_);
  screen_.write(text);
}

void Log::set_footer(Footer footer) {
  if (!is_live()) return;
  const std::lock_guard lock(mutex_);
  screen_.set_footer(std::move(footer));
}

void Log::warn(const Event& event) {
  switch (settings_.warnings.judge(event.name)) {
    case WarningPolicy::Verdict::kSilence:
      return;
    case WarningPolicy::Verdict::kWarn:
      return emit({event.name, Level::kWarn, tag_warning(event.message), event.node, event.data});
    case WarningPolicy::Verdict::kError:
      break;
  }
  Error error(ErrorKind::kCompilation, event.message);
  if (event.node != nullptr) error.subject = event.node->describe();
  throw std::move(error).hint(
      fmt::format("This is the warning {}, made an error by --warn-error or its options.", event.name));
}

void Log::print(std::string_view line) {
  if (settings_.print) emit({"PrintEvent", Level::kInfo, std::string(line)});
}

void Log::flush() {
  const std::lock_guard lock(mutex_);
  if (is_live()) screen_.refresh();
  check_write(std::fflush(terminal_) == 0);
  if (file_) file_->flush();
}

bool Log::has_json() const {
  const auto is_json = [](const LogStyle& style) { return style.level && style.format == LogFormat::kJson; };
  return is_json(settings_.terminal) || is_json(settings_.file);
}

}  // namespace flowstone
