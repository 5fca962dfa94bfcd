#include <algorithm>
#include <cstdlib>

#include "base/files.h"
#include "project/files.h"
#include "project/project.h"

namespace flowstone {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

/// Replaces `${NAME}` and `${NAME:-fallback}`.
std::string expand(std::string_view text) {
  std::string out;
  for (std::size_t open = 0, close = 0; (open = text.find("${")) != kNone && (close = text.find('}', open)) != kNone;) {
    const std::string_view inside = text.substr(open + 2, close - open - 2);
    const std::size_t split = inside.find(":-");
    const char* value = std::getenv(std::string(inside.substr(0, split)).c_str());
    out.append(text.substr(0, open)).append(value != nullptr ? value : split == kNone ? "" : inside.substr(split + 2));
    text.remove_prefix(close + 1);
  }
  return out.append(text);
}

std::string_view take_line(std::string_view& rest) {
  const std::string_view line = rest.substr(0, rest.find('\n'));
  rest.remove_prefix(std::min(rest.size(), line.size() + 1));
  return line;
}

/// A quoted value may span lines.
std::string take_quoted(std::string_view& rest) {
  constexpr std::string_view kLetters = "abfnrtv\\\"'";
  constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v\\\"'";
  const char quote = rest[0];
  std::string value;
  std::size_t at = 1;
  for (; at < rest.size() && rest[at] != quote; ++at) {
    const std::size_t escape = rest[at] == '\\' && at + 1 < rest.size() ? kLetters.find(rest[at + 1]) : kNone;
    const bool escaped = escape != kNone && (quote == '"' || rest[at + 1] == '\'' || rest[at + 1] == '\\');
    value += escaped ? kMeanings[escape] : rest[at];
    at += escaped ? 1 : 0;
  }
  rest.remove_prefix(at);
  take_line(rest);
  return value;
}

std::string take_value(std::string_view& rest) {
  const std::size_t start = rest.find_first_not_of(" \t");
  if (start != kNone && (rest[start] == '"' || rest[start] == '\'')) {
    rest.remove_prefix(start);
    return take_quoted(rest);
  }
  const std::string_view line = trim(take_line(rest));
  return std::string(trim(line.substr(0, std::min(line.find(" #"), line.find("\t#")))));
}

}  // namespace

void load_env_file() {
  const std::string folder = find_upwards(".", ".env");
  if (folder.empty()) return;
  const std::string text = read_text_file(join_path(folder, ".env"));
  Strings ours;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t equals = rest.find_first_of("=#\n");
    if (equals == kNone || rest[equals] != '=') {
      take_line(rest);
      continue;
    }
    std::string_view written = trim(rest.substr(0, equals));
    if (written.starts_with("export ")) written = trim(written.substr(written.find(' ')));
    const std::string name(written);
    rest.remove_prefix(equals + 1);
    const std::string value = expand(take_value(rest));
    if (std::getenv(name.c_str()) == nullptr) ours.push_back(name);
    if (std::ranges::find(ours, name) != ours.end()) setenv(name.c_str(), value.c_str(), 1);
  }
}

}  // namespace flowstone
