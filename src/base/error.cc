#include "base/error.h"

#include <algorithm>

#include "base/secrets.h"
#include "base/text.h"

namespace flowstone {
namespace {

constexpr std::size_t kExcerptWidth = 140;
constexpr std::size_t kCallsAtEachEnd = 6;

std::string_view heading(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kCompilation:
      return "Compilation Error";
    case ErrorKind::kParsing:
      return "Parsing Error";
    case ErrorKind::kDatabase:
      return "Database Error";
    case ErrorKind::kInternal:
      return "Internal Error";
    case ErrorKind::kRuntime:
    case ErrorKind::kInterrupted:
      break;
  }
  return "Runtime Error";
}

std::string position(const Place& place) {
  if (place.line == 0) return place.path;
  if (place.column == 0) return fmt::format("{}:{}", place.path, place.line);
  return fmt::format("{}:{}:{}", place.path, place.line, place.column);
}

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

void add_excerpt(std::string& out, const Place& place) {
  // Scrubbed before it is cut, since a cut through a secret would leave half of it showing.
  std::string line = without_credentials_in_line(scrub_secrets(place.excerpt));
  const auto before_caret = static_cast<std::size_t>(std::max(place.column, 0));
  const bool has_caret = before_caret > 0 && line.compare(0, before_caret, place.excerpt, 0, before_caret) == 0;
  std::ranges::replace(line, '\t', ' ');
  const std::size_t caret = std::min<std::size_t>(std::max(place.column, 1) - 1, line.size());
  std::size_t begin = caret > kExcerptWidth ? caret - kExcerptWidth / 2 : 0;
  std::size_t end = std::min(line.size(), std::max(begin + kExcerptWidth, caret + kExcerptWidth / 4));
  while (begin < caret && continues_character(line[begin])) ++begin;
  while (end < line.size() && continues_character(line[end])) ++end;

  const std::string number = place.line > 0 ? std::to_string(place.line) : "";
  const std::string_view lead = begin > 0 ? "..." : "";
  out += fmt::format("\n  {} | {}{}{}", number, lead, line.substr(begin, end - begin), end < line.size() ? "..." : "");
  if (!has_caret) return;
  const std::string_view before = std::string_view(line).substr(begin, caret - begin);
  const std::size_t width = lead.size() + before.size() - std::ranges::count_if(before, continues_character);
  out += fmt::format("\n  {:{}} | {:{}}^", "", number.size(), "", width);
}

void add_calls(std::string& out, const std::vector<CallSite>& calls) {
  out += "\n  Calls, from the top:";
  for (std::size_t i = 0; i < calls.size(); ++i) {
    const CallSite& call = calls[calls.size() - 1 - i];
    if (i < kCallsAtEachEnd || i + kCallsAtEachEnd >= calls.size()) {
      out += call.place.known() ? fmt::format("\n    {} calls {}", position(call.place), call.callee)
                                : fmt::format("\n    {}", call.callee);
    } else if (i == kCallsAtEachEnd) {
      out += fmt::format("\n    ... {} more calls", calls.size() - 2 * kCallsAtEachEnd);
    }
  }
}

}  // namespace

Error&& Error::at(Place where) && {
  if (!place.known()) place = std::move(where);
  return std::move(*this);
}

Error&& Error::hint(std::string text) && {
  next_step = std::move(text);
  return std::move(*this);
}

std::string Error::render() const {
  std::string out(heading(kind));
  if (!subject.empty()) out += " in " + subject;
  // Scrubbed before it is indented, since a secret may span lines.
  out += "\n  " + replace_all(scrub_secrets(trim(cause)), "\n", "\n  ");
  if (place.known()) out += "\n  --> " + position(place);
  if (!trim(place.excerpt).empty() && !is_in_profiles(place)) add_excerpt(out, place);
  if (!calls.empty()) add_calls(out, calls);
  if (!next_step.empty()) out += "\n  " + replace_all(scrub_secrets(next_step), "\n", "\n  ");
  return scrub_secrets(out);
}

}  // namespace flowstone
