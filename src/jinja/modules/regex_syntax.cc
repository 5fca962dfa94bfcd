// Rewrites a pattern token by token, so that nothing reaches PCRE2 with a meaning that Python does not give it.
#include <algorithm>
#include <optional>
#include <span>
#include <unordered_map>

#include "base/error.h"
#include "jinja/modules/regex.h"
#include "jinja/ops.h"
#include "jinja/utf8.h"

namespace flowstone::jinja {
namespace {

constexpr char32_t kLastCode = 0x10FFFF;

struct Range {
  char32_t low, high;
};

constexpr Range kAsciiDigits[] = {{'0', '9'}};
constexpr Range kAsciiWords[] = {{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}};
constexpr Range kAsciiSpaces[] = {{'\t', '\r'}, {' ', ' '}};
constexpr Range kSpaces[] = {{'\t', '\r'},     {0x1C, ' '},      {0x85, 0x85},     {0xA0, 0xA0},     {0x1680, 0x1680},
                             {0x2000, 0x200A}, {0x2028, 0x2029}, {0x202F, 0x202F}, {0x205F, 0x205F}, {0x3000, 0x3000}};

bool is_digit(char32_t c) { return c >= '0' && c <= '9'; }
bool is_letter(char32_t c) { return (c | 0x20U) >= 'a' && (c | 0x20U) <= 'z'; }

std::string code_text(char32_t c) { return fmt::format("\\x{{{:x}}}", static_cast<std::uint32_t>(c)); }
std::string range_text(char32_t low, char32_t high) {
  return low == high ? code_text(low) : code_text(low) + '-' + code_text(high);
}

std::string ranges_text(std::span<const Range> ranges, bool complement) {
  std::string text;
  char32_t next = 0;
  for (const Range& range : ranges) {
    text += complement ? range_text(next, range.low - 1) : range_text(range.low, range.high);
    next = range.high + 1;
  }
  return complement ? text + range_text(next, kLastCode) : text;
}

/// PCRE2 folds case by Unicode's rules only, so under ASCII the other case of each letter is written out.
bool folds_ascii(std::uint32_t flags) { return (flags & kIgnoreCase) != 0 && (flags & kAscii) != 0; }

std::string option_text(std::uint32_t flags) {
  const bool caseless = (flags & kIgnoreCase) != 0 && !folds_ascii(flags);
  return fmt::format("(?^{}{}{}", caseless ? "i" : "", (flags & kMultiline) != 0 ? "m" : "",
                     (flags & kDotAll) != 0 ? "s" : "");
}

class Translator {
 public:
  Translator(std::string_view pattern, std::uint32_t flags) : pattern_(pattern), rest_(pattern), flags_(flags) {}

  RegexSyntax run() && {
    while (!rest_.empty()) token();
    if (!open_.empty()) fail("missing ), unterminated subpattern");
    if (highest_condition_ >= names_.size()) fail(fmt::format("invalid group reference {}", highest_condition_));
    if ((flags_ & kLocale) != 0) fail("cannot use LOCALE flag with a str pattern");
    if ((flags_ & kAscii) != 0 && (flags_ & kUnicode) != 0) fail("ASCII and UNICODE flags are incompatible");
    return {option_text(flags_) + ')' + out_, (flags_ & kAscii) != 0 ? flags_ : flags_ | kUnicode, std::move(names_),
            std::move(closing_order_)};
  }

 private:
  /// What a quantifier would apply to.
  enum class Last : std::uint8_t { kNothing, kAtom, kRepeat };

  struct OpenGroup {
    std::size_t number;  ///< 0 if it captures nothing.
    std::uint32_t outer_flags;
  };

  [[noreturn]] void fail(std::string_view problem) const {
    throw compilation_error("Invalid regular expression {}: {} near position {}", repr(pattern_), problem,
                            utf8::count(pattern_.substr(0, pattern_.size() - rest_.size())));
  }

  bool accept(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  char32_t take() {
    if (rest_.empty()) fail("unexpected end of pattern");
    const utf8::Character next = utf8::first(rest_);
    rest_.remove_prefix(next.size);
    return next.code;
  }

  std::string_view take_any_of(std::string_view characters, std::size_t most) {
    const std::string_view run = rest_.substr(0, std::min(rest_.substr(0, most).find_first_not_of(characters), most));
    rest_.remove_prefix(run.size());
    return run;
  }

  std::string_view take_until(char closer) {
    const std::size_t end = rest_.find(closer);
    if (end == std::string_view::npos) fail(fmt::format("missing {}", closer));
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  void emit(std::string_view text, Last last = Last::kAtom) {
    out_ += text;
    last_ = last;
  }

  void token() {
    const char32_t c = take();
    if ((flags_ & kVerbose) != 0) {
      if (c == '#') rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
      if (c == '#' || c == ' ' || (c >= '\t' && c <= '\r')) return;
    }
    const std::string itself(1, static_cast<char>(c));
    switch (c) {
      case '.':
        return emit(itself);
      case '^':
      case '$':
      case '|':
        return emit(itself, Last::kNothing);
      case '*':
      case '+':
      case '?':
        return repeat(itself);
      case '{':
        return braces();
      case '[':
        return character_class();
      case '(':
        return open_group();
      case ')':
        return close_group();
      case '\\':
        return escape();
      default:
        return literal(c);
    }
  }

  void literal(char32_t c) { emit(folds_ascii(flags_) && is_letter(c) ? '[' + class_range(c, c) + ']' : code_text(c)); }

  void repeat(std::string quantifier) {
    if (last_ != Last::kAtom) fail(last_ == Last::kRepeat ? "multiple repeat" : "nothing to repeat");
    quantifier += take_any_of("?+", 1);
    emit(quantifier, Last::kRepeat);
  }

  void braces() {
    const std::string_view start = rest_;
    const std::string_view low = take_any_of("0123456789", rest_.size());
    const std::string_view high = accept(",") ? take_any_of("0123456789", rest_.size()) : low;
    if (rest_.size() != start.size() && accept("}"))
      return repeat(fmt::format("{{{},{}}}", low.empty() ? "0" : low, high));
    rest_ = start;
    literal('{');
  }

  /// `\d`, `\s`, `\w` or a complement, as it is written inside brackets. The backslash has been read.
  std::optional<std::string> category() {
    const std::string_view letter = take_any_of("dDsSwW", 1);
    if (letter.empty()) return std::nullopt;
    const bool complement = letter[0] < 'a';
    const char kind = lower(letter)[0];
    if ((flags_ & kAscii) == 0) return kind == 's' ? ranges_text(kSpaces, complement) : fmt::format("\\{}", letter);
    if (kind == 'd') return ranges_text(kAsciiDigits, complement);
    return kind == 's' ? ranges_text(kAsciiSpaces, complement) : ranges_text(kAsciiWords, complement);
  }

  /// An escape that stands for one character. The backslash has been read.
  char32_t escaped_character() {
    if (!rest_.empty() && is_digit(rest_[0])) {
      const NumberEscape octal = read_number_escape(rest_, true);
      rest_.remove_prefix(octal.digits);
      return octal.value;
    }
    const char32_t c = take();
    if (c == 'x' || c == 'u' || c == 'U') return hexadecimal(c == 'x' ? 2 : c == 'u' ? 4 : 8);
    if (c == 'b') return '\b';
    if (c == 'N') fail("\\N{name} is not supported; write the character or its \\u code");
    if (control_escape(c) != 0) return control_escape(c);
    if (is_letter(c)) fail(fmt::format("bad escape \\{}", static_cast<char>(c)));
    return c;
  }

  char32_t hexadecimal(std::size_t width) {
    const std::string digits(take_any_of("0123456789abcdefABCDEF", width));
    if (digits.size() != width) fail("incomplete escape");
    const std::uint64_t code = std::stoul(digits, nullptr, 16);
    if (code > kLastCode) fail("bad escape");
    return static_cast<char32_t>(code);
  }

  void escape() {
    if (accept("A")) return emit("\\A", Last::kNothing);
    if (accept("Z")) return emit("\\z", Last::kNothing);
    if (accept("b")) return emit(boundary(true), Last::kNothing);
    if (accept("B")) return emit(boundary(false) + "(?!\\A\\z)", Last::kNothing);
    if (const std::optional<std::string> members = category()) return emit('[' + *members + ']');
    if (!rest_.empty() && is_digit(rest_[0])) {
      if (const NumberEscape number = read_number_escape(rest_, false); number.is_group) {
        rest_.remove_prefix(number.digits);
        return reference(number.value);
      }
    }
    literal(escaped_character());
  }

  std::string boundary(bool wanted) const {
    if ((flags_ & kAscii) == 0) return wanted ? "\\b" : "\\B";
    return fmt::format("(?(?<=[{0}])(?{1}[{0}])|(?{2}[{0}]))", "0-9A-Z_a-z", wanted ? '!' : '=', wanted ? '=' : '!');
  }

  void reference(std::size_t group) {
    if (group >= names_.size()) fail(fmt::format("invalid group reference {}", group));
    if (!closed_[group]) fail("cannot refer to an open group");
    emit(folds_ascii(flags_) ? fmt::format("(?i:\\g{{{}}})", group) : fmt::format("\\g{{{}}}", group));
  }

  std::string class_range(char32_t low, char32_t high) const {
    std::string text = range_text(low, high);
    if (!folds_ascii(flags_)) return text;
    for (const Range letters : {Range{'A', 'Z'}, Range{'a', 'z'}}) {
      const Range part{std::max(low, letters.low), std::min(high, letters.high)};
      if (part.low <= part.high) text += range_text(part.low ^ 0x20U, part.high ^ 0x20U);
    }
    return text;
  }

  void character_class() {
    out_ += accept("^") ? "[^" : "[";
    do {
      out_ += class_member();
    } while (!accept("]"));
    emit("]");
  }

  std::string class_member() {
    if (rest_.empty()) fail("unterminated character set");
    const auto range_follows = [&] { return !rest_.starts_with("-]") && accept("-"); };
    const bool escaped = accept("\\");
    if (const std::optional<std::string> members = escaped ? category() : std::nullopt) {
      if (range_follows()) fail("bad character range");
      return *members;
    }
    const char32_t low = escaped ? escaped_character() : take();
    const char32_t high = !range_follows() ? low : accept("\\") ? escaped_character() : take();
    if (high < low) fail("bad character range");
    return class_range(low, high);
  }

  void open(std::string_view text, std::size_t number = 0) {
    open_.push_back({number, flags_});
    emit(text, Last::kNothing);
  }

  void open_capture(std::string_view name) {
    open("(", names_.size());
    names_.emplace_back(name);
    closed_.push_back(false);
  }

  void open_group() {
    if (!accept("?")) return open_capture("");
    for (const std::string_view kind : {":", "=", "!", "<=", "<!", ">"}) {
      if (accept(kind)) return open(fmt::format("(?{}", kind));
    }
    if (accept("P<")) return open_named(take_until('>'));
    if (accept("P=")) return reference(group_named(take_until(')')));
    if (accept("(")) return open_condition(take_until(')'));
    if (accept("#")) return static_cast<void>(take_until(')'));
    inline_flags();
  }

  void open_named(std::string_view name) {
    const auto allowed = [](unsigned char c) { return c == '_' || c >= 0x80 || is_letter(c) || is_digit(c); };
    if (name.empty() || is_digit(name[0]) || !std::ranges::all_of(name, allowed))
      fail(fmt::format("bad character in group name {}", repr(name)));
    if (!numbers_.emplace(name, names_.size()).second) fail(fmt::format("redefinition of group name {}", repr(name)));
    open_capture(name);
  }

  std::size_t group_named(std::string_view name) const {
    const auto found = numbers_.find(name);
    if (found == numbers_.end()) fail(fmt::format("unknown group name {}", repr(name)));
    return found->second;
  }

  void open_condition(std::string_view group) {
    const bool numbered = !group.empty() && group.size() < 9 && std::ranges::all_of(group, is_digit);
    const std::size_t number = numbered ? std::stoul(std::string(group)) : group_named(group);
    if (number == 0) fail("bad group number");
    highest_condition_ = std::max(highest_condition_, number);
    open(fmt::format("(?({})", number));
  }

  std::uint32_t flag_letters(std::string_view allowed) {
    constexpr std::string_view kLetters = "iLmsuxa";
    constexpr RegexFlag kFlags[] = {kIgnoreCase, kLocale, kMultiline, kDotAll, kUnicode, kVerbose, kAscii};
    std::uint32_t flags = 0;
    for (const char letter : take_any_of(allowed, rest_.size())) flags |= kFlags[kLetters.find(letter)];
    return flags;
  }

  void inline_flags() {
    constexpr std::uint32_t kAlphabets = kAscii | kUnicode;
    const std::uint32_t on = flag_letters("imsuxa");
    if (on != 0 && accept(")")) {
      if (!out_.empty()) fail("global flags not at the start of the expression");
      flags_ |= on;
      return;
    }
    const bool minus = accept("-");
    const std::uint32_t off = minus ? flag_letters("imsx") : 0;
    if ((minus ? off : on) == 0) fail("unknown extension");
    if (!accept(":") || (on & off) != 0 || (on & kAlphabets) == kAlphabets) fail("bad inline flags");
    const std::uint32_t inner = (((on & kAlphabets) != 0 ? flags_ & ~kAlphabets : flags_) | on) & ~off;
    open(option_text(inner) + ':');
    flags_ = inner;
  }

  void close_group() {
    if (open_.empty()) fail("unbalanced parenthesis");
    const OpenGroup group = open_.back();
    open_.pop_back();
    flags_ = group.outer_flags;
    if (group.number != 0) {
      closed_[group.number] = true;
      closing_order_.push_back(group.number);
    }
    emit(")");
  }

  std::string_view pattern_;
  std::string_view rest_;
  std::uint32_t flags_;
  std::string out_;
  Last last_ = Last::kNothing;
  std::vector<OpenGroup> open_;
  Strings names_ = {""};
  std::vector<bool> closed_ = {false};
  std::vector<std::size_t> closing_order_;
  std::unordered_map<std::string_view, std::size_t> numbers_;
  std::size_t highest_condition_ = 0;
};

}  // namespace

RegexSyntax translate_regex(std::string_view pattern, std::uint32_t flags) { return Translator(pattern, flags).run(); }

}  // namespace flowstone::jinja
