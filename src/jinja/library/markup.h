#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "jinja/object.h"

// Jinja's Markup: a string that is not escaped again, and that escapes the strings that are added to it.
namespace flowstone::jinja {

Value make_markup(std::string_view text);
/// Python's `str()` as a plain string, which for a string is no copy.
Value text_of(const Value& value);
/// A string, or Markup if `original` is.
Value text_like(const Value& original, std::string_view text);

/// The bound method of a Markup, or absent.
Value markup_method(const Value& markup, std::string_view name);
/// `a op b`, where one of them is Markup.
Value markup_binary(BinaryOp op, const Value& a, const Value& b);

std::string escape_html(std::string_view text);
/// The value as Markup, escaped unless it was Markup already.
Value escape(const Value& value);
/// Drops tags and comments, joins the words by single spaces and resolves character references.
std::string strip_tags(std::string_view html);

struct LinkStyle {
  std::string attributes;             ///< The HTML attributes of each link to the web, with a space before each.
  std::optional<std::int64_t> limit;  ///< The most characters that a link to the web shows.
  std::vector<std::string> schemes;   ///< Prefixes that make a link too, such as `tel:`.
};

/// Turns the web and mail addresses in escaped text into links.
std::string link_addresses(std::string_view html, const LinkStyle& style);

}  // namespace flowstone::jinja
