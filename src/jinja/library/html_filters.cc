#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "jinja/json.h"
#include "jinja/library/arguments.h"
#include "jinja/library/bytes.h"
#include "jinja/library/markup.h"
#include "jinja/library/sequences.h"
#include "jinja/library/strings.h"
#include "jinja/library/tables.h"
#include "jinja/library/unicode.h"
#include "jinja/ops.h"

namespace flowstone::jinja {
namespace {

Value escape_once(const Value& self, const Args& args) {
  args.expect_none("escape");
  return escape(self);
}

Value forceescape(const Value& self, const Args& args) {
  args.expect_none("forceescape");
  return escape(self.marked(false));
}

Value safe(const Value& self, const Args& args) {
  args.expect_none("safe");
  return make_markup(to_string(self));
}

Value striptags(const Value& self, const Args& args) {
  args.expect_none("striptags");
  return strip_tags(to_string(self));
}

/// A plain string, where Jinja gives Markup: in SQL, `"'" + x | tojson + "'"` must not turn its quotes into `&#39;`.
Value tojson(const Value& self, const Args& args) {
  const auto [indent] = args.bind("tojson", {"indent"}, 0);
  const bool lines = is_given(indent);
  std::string text = to_json(self, {.sort_keys = true, .indent = lines ? 1 : -1});
  if (lines) {
    const std::string step =
        indent.is_string() ? to_string(indent) : pad_text("", size_or(indent, 0, "indent"), Side::kLeft);
    std::string spread;
    for (const std::string_view line : split_lines(text, true)) {
      const std::size_t depth = line.find_first_not_of(' ');
      append_repeated(spread, step, depth);
      spread += line.substr(depth);
    }
    text = std::move(spread);
  }
  for (const char special : std::string_view("<>&'")) {
    text = replace_text(text, {&special, 1}, fmt::format("\\u{:04x}", int{special}));
  }
  return text;
}

Value xmlattr(const Value& self, const Args& args) {
  const auto [autospace] = args.bind("xmlattr", {"autospace"}, 0);
  std::string out;
  for (const Value& entry : mapping_items(self)) {
    const Value& name = entry.as_list()[0];
    const Value& value = entry.as_list()[1];
    if (value.is_nothing()) continue;
    if (expect_string(name, "the name of an attribute").find_first_of(" \t\n\r\f\v/>=") != std::string_view::npos) {
      throw compilation_error("Invalid character in attribute name: {}", repr(name));
    }
    if (!out.empty() || flag_or(autospace, true)) out += ' ';
    append_checked(out, fmt::format(R"({}="{}")", to_string(escape(name)), to_string(escape(value))));
  }
  return out;
}

void append_quoted(std::string& out, const Value& value, bool in_query) {
  const Bytes* bytes = value.as<Bytes>();
  for (const char c : bytes != nullptr ? bytes->data() : to_string(value)) {
    const auto byte = static_cast<unsigned char>(c);
    if (std::isalnum(byte) != 0 || std::string_view(in_query ? "_.-~" : "_.-~/").find(c) != std::string_view::npos) {
      out += c;
    } else {
      append_checked(out, in_query && c == ' ' ? "+" : fmt::format("%{:02X}", byte));
    }
  }
}

Value urlencode(const Value& self, const Args& args) {
  args.expect_none("urlencode");
  std::string out;
  if (self.is_string() || !is_iterable(self)) {
    append_quoted(out, self, false);
    return out;
  }
  for (const Value& entry : is_mapping(self) ? mapping_items(self) : to_values(self)) {
    const Values pair = to_values(entry);
    if (pair.size() != 2) throw compilation_error("urlencode() needs a string, a dict or pairs of keys and values");
    if (!out.empty()) out += '&';
    append_quoted(out, pair[0], true);
    out += '=';
    append_quoted(out, pair[1], true);
  }
  return out;
}

std::string expect_scheme(const Value& value) {
  const std::string_view text = expect_string(value, "each of extra_schemes");
  const std::string_view name =
      unicode::take_while(text, [](char32_t c) { return unicode::is_word(c) || c == '.' || c == '+' || c == '-'; });
  if (utf8::count(name) < 2 || name == text || !std::string_view("://").starts_with(text.substr(name.size()))) {
    throw compilation_error("{} is not a valid URI scheme prefix", repr(value));
  }
  return std::string(text);
}

Value urlize(const Value& self, const Args& args) {
  const auto [limit, nofollow, target, rel, schemes] =
      args.bind("urlize", {"trim_url_limit", "nofollow", "target", "rel", "extra_schemes"}, 0);
  Pieces relations = split_words(rel.truthy() ? expect_string(rel, "rel") : "");
  relations.emplace_back("noopener");
  if (nofollow.truthy()) relations.emplace_back("nofollow");
  std::ranges::sort(relations);
  relations.erase(std::unique(relations.begin(), relations.end()), relations.end());

  LinkStyle style{fmt::format(R"( rel="{}")", escape_html(join_pieces(relations, " ")))};
  if (target.truthy()) style.attributes += fmt::format(R"( target="{}")", to_string(escape(target)));
  if (is_given(limit)) style.limit = expect_int(limit, "trim_url_limit");
  if (is_given(schemes)) {
    for (const Value& scheme : to_values(schemes)) style.schemes.push_back(expect_scheme(scheme));
  }
  return link_addresses(to_string(escape(self)), style);
}

}  // namespace

Builtins html_filters() {
  static constexpr std::array kTable{
      builtin<escape_once>("escape"), builtin<escape_once>("e"),       builtin<forceescape>("forceescape"),
      builtin<safe>("safe"),          builtin<striptags>("striptags"), builtin<tojson>("tojson"),
      builtin<xmlattr>("xmlattr"),    builtin<urlencode>("urlencode"), builtin<urlize>("urlize"),
  };
  return kTable;
}

}  // namespace flowstone::jinja
