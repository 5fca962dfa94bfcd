#include "project/semver.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "base/error.h"

namespace flowstone {
namespace {

Error malformed(std::string_view text) {
  return runtime_error("\"{}\" is not a valid semantic version.", text).hint("Write it like \"1.8.0\" or \">=1.8.0\".");
}

bool is_number(std::string_view part) { return part.find_first_not_of("0123456789") == std::string_view::npos; }

bool is_identifier(const std::string& part) {
  return !part.empty() && std::ranges::all_of(part, [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; });
}

/// Orders two parts of a pre-release, where numbers come before words.
std::strong_ordering compare_parts(const std::string& a, const std::string& b) {
  if (is_number(a) != is_number(b)) return is_number(b) <=> is_number(a);
  return is_number(a) && a.size() != b.size() ? a.size() <=> b.size() : a <=> b;
}

std::string sign_of(std::string_view text) {
  for (const std::string_view sign : {">=", "<=", ">", "<", "="}) {
    if (text.starts_with(sign)) return std::string(sign);
  }
  return "";
}

}  // namespace

Version::Version(std::string_view text) {
  std::string_view rest = text.substr(0, text.find('+'));
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (i > 0 && !rest.starts_with('.')) throw malformed(text);
    rest.remove_prefix(i > 0 ? 1 : 0);
    const std::from_chars_result read = std::from_chars(rest.data(), rest.data() + rest.size(), numbers.at(i));
    if (read.ec != std::errc()) throw malformed(text);
    rest.remove_prefix(read.ptr - rest.data());
  }
  if (rest.empty()) return;
  prerelease = split(rest.substr(rest.starts_with('-') ? 1 : 0), '.');
  if (!std::ranges::all_of(prerelease, is_identifier)) throw malformed(text);
}

std::strong_ordering Version::operator<=>(const Version& other) const {
  if (numbers != other.numbers) return numbers <=> other.numbers;
  if (prerelease.empty() || other.prerelease.empty()) return prerelease.empty() <=> other.prerelease.empty();
  return std::lexicographical_compare_three_way(prerelease.begin(), prerelease.end(), other.prerelease.begin(),
                                                other.prerelease.end(), compare_parts);
}

Requirement::Requirement(std::string_view text)
    : sign(sign_of(trim(text))), version(trim(trim(text).substr(sign.size()))) {}

bool Requirement::admits(const Version& candidate) const {
  if (sign == "<" && version.prerelease.empty()) return candidate.numbers < version.numbers;
  const std::strong_ordering order = candidate <=> version;
  return std::is_eq(order) ? sign.empty() || sign.ends_with('=') : sign.starts_with(std::is_lt(order) ? '<' : '>');
}

}  // namespace flowstone
