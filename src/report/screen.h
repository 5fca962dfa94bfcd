#pragma once

#include <cstddef>
#include <cstdio>
#include <functional>
#include <string>
#include <string_view>

#include "base/text.h"

namespace flowstone {

struct WindowSize {
  std::size_t columns = 0;
  std::size_t rows = 0;
};

/// Gives the lines of a footer, with no control characters but colours. What does not fit the window is cut off.
using Footer = std::function<Strings(WindowSize)>;

/// A terminal whose lines scroll, above a footer that is drawn again and again. One thread at a time may use it.
///
/// Between drawings the cursor rests at the footer's start. Erasing therefore needs no count of its rows, which a
/// resized window would falsify, and no mode of the terminal is left changed if the process is killed.
class Screen {
 public:
  explicit Screen(std::FILE* terminal) : terminal_(terminal) {}

  /// Whole lines. While there is a footer they wait for refresh(), so that it does not flicker.
  void write(std::string_view text);
  /// Null removes it.
  void set_footer(Footer footer);
  void refresh();
  WindowSize size() const;

 private:
  std::FILE* terminal_;
  Footer footer_;
  std::string waiting_;
  bool drawn_ = false;
};

}  // namespace flowstone
