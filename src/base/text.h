#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

// ASCII text helpers, for names, keywords and paths. Python's Unicode rules are in jinja/.
namespace flowstone {

using Strings = std::vector<std::string>;

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
std::string upper(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);
bool contains(std::string_view text, std::string_view part);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
/// Splits the text and keeps empty pieces, so the result has one more element than the text has separators.
Strings split(std::string_view text, char separator);
std::string join(const Strings& parts, std::string_view separator);
/// Joins the parts. It is several times faster than fmt::format, which matters for text that is made for each node.
std::string concat(std::initializer_list<std::string_view> parts);
/// Appends to `list` each item of `more` that it does not have yet.
void add_missing(Strings& list, const Strings& more);
/// A count with its noun in the singular or the plural: "1 model", "2 models".
std::string count_of(std::size_t count, std::string_view noun);

/// "Did you mean 'x'?" for the candidate nearest to a misspelt name, or "" if none is near.
std::string suggest(std::string_view name, const Strings& candidates);

}  // namespace flowstone
