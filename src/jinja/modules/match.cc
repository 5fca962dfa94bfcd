#include "jinja/modules/match.h"

#include <cctype>

#include "base/error.h"
#include "jinja/bigint.h"
#include "jinja/limits.h"
#include "jinja/ops.h"
#include "jinja/utf8.h"

namespace flowstone::jinja {
namespace {

class Match final : public Object {
 public:
  Match(Search search, std::vector<Span> spans, Position near)
      : search_(std::move(search)), spans_(std::move(spans)), near_(near) {}

  std::string_view type_name() const override { return "re.Match"; }
  std::string repr() const override {
    const Value shown = get_slice(jinja::repr(text(0)), {}, 50, {});
    return fmt::format("<re.Match object; span={}, match={}>", jinja::repr(span(0)), shown.as_string());
  }
  Value item(const Value& key) const override {
    const std::optional<std::size_t> number = pattern().find_group(key);
    return number ? text(*number) : Value::absent();
  }
  Value attribute(std::string_view name) const override {
    if (name == "string") return search_.string;
    if (name == "re") return search_.pattern;
    if (name == "pos") return search_.begin.character;
    if (name == "endpos") return near_.moved_to(search_.end_byte, subject()).character;
    if (name == "lastindex") return last_group() == 0 ? Value() : Value(last_group());
    if (name == "lastgroup") return names()[last_group()].empty() ? Value() : Value(names()[last_group()]);
    if (name != "regs") return Value::absent();
    Values all;
    for (std::size_t i = 0; i < spans_.size(); ++i) all.push_back(span(i));
    return Value::tuple(std::move(all));
  }
  Method method(std::string_view name) const override {
    static constexpr NamedMethod kMethods[] = {
        {"group", group},
        {"groups", groups},
        {"groupdict", groupdict},
        {"expand", expand},
        {"span", [](Vm&, const Value& self, const Args& args) { return span_of(self, args, "span"); }},
        {"start",
         [](Vm&, const Value& self, const Args& args) { return Value(span_of(self, args, "start").as_list()[0]); }},
        {"end",
         [](Vm&, const Value& self, const Args& args) { return Value(span_of(self, args, "end").as_list()[1]); }},
    };
    return find_method(kMethods, name);
  }

 private:
  const Pattern& pattern() const { return search_.compiled(); }
  const Strings& names() const { return pattern().syntax().group_names; }
  std::string_view subject() const { return search_.string.as_string(); }

  Value text(std::size_t number, const Value& fallback = {}) const {
    if (spans_[number].matched()) return spans_[number].in(subject());
    return fallback.is_absent() ? Value() : fallback;
  }

  Value span(std::size_t number) const {
    if (!spans_[number].matched()) return Value::tuple({-1, -1});
    const Position begin = near_.moved_to(spans_[number].begin, subject());
    return Value::tuple({begin.character, begin.moved_to(spans_[number].end, subject()).character});
  }

  /// The group that closed last, or 0. PCRE2 does not record it, so it is taken to be the one that ends furthest on.
  std::size_t last_group() const {
    std::size_t last = 0;
    for (const std::size_t number : pattern().syntax().closing_order) {
      if (spans_[number].matched() && (last == 0 || spans_[number].end >= spans_[last].end)) last = number;
    }
    return last;
  }

  static Value span_of(const Value& self, const Args& args, std::string_view function) {
    const auto [which] = args.bind(function, {"group"}, 0);
    const Match& match = *self.as<Match>();
    return match.span(which.is_absent() ? 0 : match.pattern().group_number(which));
  }

  static Value group(Vm& /*vm*/, const Value& self, const Args& args) {
    Args{{}, args.keywords}.expect_none("group");
    const Match& match = *self.as<Match>();
    Values texts;
    for (const Value& which : args.positional) texts.push_back(match.text(match.pattern().group_number(which)));
    if (texts.empty()) return match.text(0);
    return texts.size() == 1 ? texts[0] : Value::tuple(std::move(texts));
  }

  static Value groups(Vm& /*vm*/, const Value& self, const Args& args) {
    const auto [fallback] = args.bind("groups", {"default"}, 0);
    const Match& match = *self.as<Match>();
    Values texts;
    for (std::size_t i = 1; i < match.spans_.size(); ++i) texts.push_back(match.text(i, fallback));
    return Value::tuple(std::move(texts));
  }

  static Value groupdict(Vm& /*vm*/, const Value& self, const Args& args) {
    const auto [fallback] = args.bind("groupdict", {"default"}, 0);
    const Match& match = *self.as<Match>();
    Value texts = Value::dict();
    for (std::size_t i = 1; i < match.spans_.size(); ++i) {
      if (!match.names()[i].empty()) texts.as_dict().set(match.names()[i], match.text(i, fallback));
    }
    return texts;
  }

  static Value expand(Vm& /*vm*/, const Value& self, const Args& args) {
    const auto [text] = args.bind("expand", {"template"});
    const Match& match = *self.as<Match>();
    std::string out;
    Replacement(expect_string(text, "template"), match.pattern()).append(out, match.subject(), match.spans_);
    return out;
  }

  Search search_;
  std::vector<Span> spans_;
  Position near_;
};

}  // namespace

Position Position::moved_to(std::size_t other_byte, std::string_view text) const {
  if (other_byte < byte) return {other_byte, character - utf8::count(text.substr(other_byte, byte - other_byte))};
  return {other_byte, character + utf8::count(text.substr(byte, other_byte - byte))};
}

Value make_match(Search search, std::vector<Span> spans, Position near) {
  return Value::make<Match>(std::move(search), std::move(spans), near);
}

Replacement::Replacement(std::string_view text, const Pattern& pattern) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\') {
      i += add_escape(text.substr(i + 1), pattern);
    } else {
      pieces_.back().text += text[i];
    }
  }
}

std::size_t Replacement::add_escape(std::string_view text, const Pattern& pattern) {
  if (text.empty()) throw compilation_error("bad escape at the end of the replacement");
  const auto c = static_cast<unsigned char>(text[0]);
  std::string& literal = pieces_.back().text;
  if (c == 'g') {
    const std::size_t end = text.find('>');
    if (!text.starts_with("g<") || end == std::string_view::npos)
      throw compilation_error("\\g must be followed by <group>");
    const std::string_view name = text.substr(2, end - 2);
    const Value number = parse_integer(name, 10);
    add_group(pattern.group_number(number.is_absent() ? Value(name) : number));
    return end + 1;
  }
  if (std::isdigit(c) != 0) {
    const NumberEscape number = read_number_escape(text, false);
    number.is_group ? add_group(pattern.group_number(number.value)) : utf8::append(literal, number.value);
    return number.digits;
  }
  if (c == 'b' || control_escape(c) != 0) {
    literal += c == 'b' ? '\b' : control_escape(c);
  } else if (std::isalpha(c) != 0) {
    throw compilation_error("bad escape \\{} in the replacement", text[0]);
  } else {
    literal += c == '\\' ? std::string("\\") : std::string{'\\', text[0]};
  }
  return 1;
}

void Replacement::add_group(std::size_t group) {
  pieces_.back().group = group;
  pieces_.emplace_back();
}

void Replacement::append(std::string& out, std::string_view subject, const std::vector<Span>& spans) const {
  for (const Piece& piece : pieces_) {
    out += piece.text;
    if (piece.group) out += spans[*piece.group].in(subject);
    check_string_size(out.size());
  }
}

}  // namespace flowstone::jinja
