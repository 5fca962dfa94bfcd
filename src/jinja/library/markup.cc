#include "jinja/library/markup.h"

#include <algorithm>
#include <charconv>

#include "jinja/builtins.h"
#include "jinja/library/strings.h"
#include "jinja/library/tables.h"
#include "jinja/library/unicode.h"
#include "jinja/ops.h"

namespace flowstone::jinja {
namespace {

/// The names of U+00A0 to U+00FF, in order.
constexpr std::string_view kLatinEntities =
    "nbsp iexcl cent pound curren yen brvbar sect uml copy ordf laquo not shy reg macr deg plusmn sup2 sup3 acute "
    "micro para middot cedil sup1 ordm raquo frac14 frac12 frac34 iquest Agrave Aacute Acirc Atilde Auml Aring AElig "
    "Ccedil Egrave Eacute Ecirc Euml Igrave Iacute Icirc Iuml ETH Ntilde Ograve Oacute Ocirc Otilde Ouml times Oslash "
    "Ugrave Uacute Ucirc Uuml Yacute THORN szlig agrave aacute acirc atilde auml aring aelig ccedil egrave eacute "
    "ecirc euml igrave iacute icirc iuml eth ntilde ograve oacute ocirc otilde ouml divide oslash ugrave uacute ucirc "
    "uuml yacute thorn yuml";
constexpr std::string_view kOtherEntities =
    "amp lt gt quot apos ndash mdash lsquo rsquo ldquo rdquo bull hellip euro trade larr rarr le ge ne";
constexpr std::u32string_view kOtherEntityCodes = U"&<>\"'–—‘’“”•…€™←→≤≥≠";
constexpr std::size_t kLongestEntity = 10;

/// The character that `&name;` stands for, or 0.
char32_t entity_code(std::string_view name) {
  if (name.starts_with('#')) {
    const bool hexadecimal = name.starts_with("#x") || name.starts_with("#X");
    std::uint32_t code = 0;
    const char* end = name.data() + name.size();
    if (std::from_chars(name.data() + (hexadecimal ? 2 : 1), end, code, hexadecimal ? 16 : 10).ptr != end) return 0;
    return code > 0x10FFFF || (code >= 0xD800 && code < 0xE000) ? utf8::kReplacement : code;
  }
  static const Pieces latin = split_words(kLatinEntities);
  static const Pieces other = split_words(kOtherEntities);
  if (const auto at = std::ranges::find(other, name); at != other.end()) return kOtherEntityCodes[at - other.begin()];
  const auto at = std::ranges::find(latin, name);
  return at == latin.end() ? 0 : static_cast<char32_t>(0xA0 + (at - latin.begin()));
}

std::string unescape_html(std::string_view text) {
  std::string out;
  for (std::size_t at = 0; (at = text.find('&')) != std::string_view::npos;) {
    out += text.substr(0, at);
    text.remove_prefix(at + 1);
    const std::size_t end = text.substr(0, kLongestEntity).find(';');
    const char32_t code = end == std::string_view::npos ? 0 : entity_code(text.substr(0, end));
    utf8::append(out, code != 0 ? code : U'&');
    if (code != 0) text.remove_prefix(end + 1);
  }
  return out += text;
}

std::string without_spans(std::string_view text, std::string_view open, std::string_view close) {
  std::string out;
  for (std::size_t start = 0, end = 0; (start = text.find(open)) != std::string_view::npos &&
                                       (end = text.find(close, start)) != std::string_view::npos;) {
    out += text.substr(0, start);
    text.remove_prefix(end + close.size());
  }
  return out += text;
}

/// Applies `change` to a string, or to the strings directly in a list, tuple or dict.
Value map_strings(const Value& value, Value (*change)(const Value&)) {
  const auto apply = [change](const Value& item) { return item.is_string() ? change(item) : item; };
  if (value.is_dict()) {
    Value made = Value::dict();
    for (const auto& [key, item] : value.as_dict()) made.as_dict().set_key(key, apply(item));
    return made;
  }
  if (!value.is_list_or_tuple()) return apply(value);
  Values items = value.as_list();
  std::ranges::transform(items, items.begin(), apply);
  return value.is_list() ? Value::list(std::move(items)) : Value::tuple(std::move(items));
}

Value mark(const Value& text) { return text.marked(true); }

/// A method of strings: what it inserts is escaped, and the strings it returns are Markup.
Value call_on_markup(const Builtin& method, const Value& text, const Args& args) {
  Values positional(args.positional.begin(), args.positional.end());
  std::vector<Keyword> keywords(args.keywords.begin(), args.keywords.end());
  if (method.name == "join" && positional.size() == 1) positional[0] = Value::list(to_values(positional[0]));
  if (method.name == "replace" && positional.size() > 1) positional[1] = escape(positional[1]);
  if (method.name == "join" || method.name.starts_with("format")) {
    for (Value& argument : positional) argument = map_strings(argument, escape);
    for (Keyword& keyword : keywords) keyword.value = map_strings(keyword.value, escape);
  }
  return map_strings(method.pure(text, {positional, keywords}), mark);
}

}  // namespace

Value make_markup(std::string_view text) { return mark(text); }

Value text_of(const Value& value) { return value.is_string() ? value.marked(false) : Value(to_string(value)); }

Value markup_method(const Value& markup, std::string_view name) {
  const Value text = text_of(markup);
  if (name == "striptags" || name == "unescape") {
    return make_function(name, [text, change = name == "unescape" ? unescape_html : strip_tags](
                                   Vm& /*vm*/, const Args& /*args*/) { return Value(change(text.as_string())); });
  }
  const Builtin* found = all_string_methods().find(name);
  if (found == nullptr) return Value::absent();
  return make_function(name,
                       [found, text](Vm& /*vm*/, const Args& args) { return call_on_markup(*found, text, args); });
}

Value markup_binary(BinaryOp op, const Value& a, const Value& b) {
  if (op == BinaryOp::kModulo && a.is_markup()) return mark(percent_format(a.as_string(), map_strings(b, escape)));
  if (op == BinaryOp::kAdd && a.is_string() && b.is_string()) {
    return mark(binary(op, text_of(escape(a)), text_of(escape(b))));
  }
  return binary(op, a.marked(false), b.marked(false)).marked(op == BinaryOp::kMultiply);
}

Value text_like(const Value& original, std::string_view text) {
  return original.is_markup() ? make_markup(text) : text;
}

std::string escape_html(std::string_view text) {
  constexpr std::string_view kSpecial = "&<>'\"";
  constexpr std::array kReferences{"&amp;", "&lt;", "&gt;", "&#39;", "&#34;"};
  std::string out;
  for (std::size_t at = 0; (at = text.find_first_of(kSpecial)) != std::string_view::npos; text.remove_prefix(at + 1)) {
    out += text.substr(0, at);
    append_checked(out, kReferences[kSpecial.find(text[at])]);
  }
  return out += text;
}

Value escape(const Value& value) { return value.is_markup() ? value : make_markup(escape_html(to_string(value))); }

std::string strip_tags(std::string_view html) {
  const std::string text = without_spans(without_spans(html, "<!--", "-->"), "<", ">");
  return unescape_html(join_pieces(split_words(text), " "));
}

}  // namespace flowstone::jinja
