#include "report/colour.h"

#include <fmt/core.h>

#include "base/text.h"

namespace flowstone {

std::string paint(std::string_view text, Colour colour) {
  return fmt::format("\033[{}m{}\033[0m", static_cast<int>(colour), text);
}

std::string without_colours(std::string text) {
  if (!contains(text, "\033[")) return text;
  for (const int code : {0, 1, 2, 31, 32, 33, 36}) text = replace_all(text, fmt::format("\033[{}m", code), "");
  return text;
}

std::string tag_error(std::string_view text) { return fmt::format("[{}]: {}", paint("ERROR", Colour::kRed), text); }

std::string tag_warning(std::string_view text) {
  return fmt::format("[{}]: {}", paint("WARNING", Colour::kYellow), text);
}

}  // namespace flowstone
