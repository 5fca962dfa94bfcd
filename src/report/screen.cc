#include "report/screen.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

namespace flowstone {
namespace {

constexpr std::string_view kEraseLine = "\r\033[K";
constexpr std::string_view kEraseBelow = "\033[J";
constexpr std::string_view kNoWrap = "\033[?7l";
constexpr std::string_view kWrap = "\033[?7h";

/// Then the terminal shows the user's prompt, or another program.
bool is_in_background(std::FILE* terminal) {
  const pid_t owner = tcgetpgrp(fileno(terminal));
  return owner > 0 && owner != getpgrp();
}

}  // namespace

void Screen::write(std::string_view text) {
  if (footer_) {
    waiting_ += text;
  } else {
    std::fwrite(text.data(), 1, text.size(), terminal_);
  }
}

void Screen::set_footer(Footer footer) {
  footer_ = std::move(footer);
  if (!footer_) refresh();
}

void Screen::refresh() {
  const WindowSize window = size();
  Strings lines = footer_ && !is_in_background(terminal_) ? footer_(window) : Strings();
  // The cursor has a blank row to itself, where the echo of a key does no harm.
  lines.resize(std::min(lines.size(), window.rows - 1));

  // The line is erased first because some terminals take erasing all from the top left as a cue to scroll.
  std::string text = drawn_ ? fmt::format("{} {}\r", kEraseLine, kEraseBelow) : "";
  text += waiting_;
  if (!lines.empty()) text += fmt::format("{}\n{}{}\r\033[{}A", kNoWrap, join(lines, "\n"), kWrap, lines.size());
  waiting_.clear();
  drawn_ = !lines.empty();
  // In one piece, which a line-buffered stream would not keep it in.
  std::fflush(terminal_);
  for (std::string_view rest = text; !rest.empty();) {
    const ssize_t written = ::write(fileno(terminal_), rest.data(), rest.size());
    if (written <= 0) return;
    rest.remove_prefix(written);
  }
}

WindowSize Screen::size() const {
  winsize window{};
  ioctl(fileno(terminal_), TIOCGWINSZ, &window);
  return window.ws_col == 0 || window.ws_row == 0 ? WindowSize{80, 24} : WindowSize{window.ws_col, window.ws_row};
}

}  // namespace flowstone
