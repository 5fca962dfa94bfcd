#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

// Python's regular expressions, run by PCRE2.
namespace flowstone::jinja {

/// The flags have the same values as in Python's `re`.
enum RegexFlag : std::uint32_t {
  kIgnoreCase = 2,
  kLocale = 4,
  kMultiline = 8,
  kDotAll = 16,
  kUnicode = 32,
  kVerbose = 64,
  kAscii = 256,
};

struct RegexSyntax {
  std::string pcre;                        ///< The expression translated for PCRE2, with the flags written into it.
  std::uint32_t flags = 0;                 ///< The flags, including those that the expression sets for itself.
  Strings group_names;                     ///< One per group, from group 0 on. Empty for a group with no name.
  std::vector<std::size_t> closing_order;  ///< The groups from 1 on, by the position of their `)`.
};

/// Translates a Python pattern for PCRE2. Throws for what Python refuses, including the syntax that only PCRE2 has.
RegexSyntax translate_regex(std::string_view pattern, std::uint32_t flags);
/// Translates a Python pattern for PCRE2, and compiles it into this thread's cache.
std::shared_ptr<const RegexSyntax> compile_regex(std::string_view pattern, std::uint32_t flags);
std::string escape_regex(std::string_view text);
/// The character that `\a`, `\f`, `\n`, `\r`, `\t` or `\v` stands for, or 0.
char control_escape(char32_t letter);

/// What a backslash and digits stand for, in a pattern or a replacement.
struct NumberEscape {
  bool is_group;  ///< If false, `value` is a character that was written in octal.
  std::uint32_t value;
  std::size_t digits;
};

/// `text` follows the backslash and starts with a digit. Inside a character class, digits never refer to a group.
NumberEscape read_number_escape(std::string_view text, bool in_class);

/// Byte offsets of what a group matched.
struct Span {
  std::size_t begin = std::string_view::npos;
  std::size_t end = std::string_view::npos;

  bool matched() const { return begin != std::string_view::npos; }
  std::string_view in(std::string_view subject) const {
    return matched() ? subject.substr(begin, end - begin) : std::string_view();
  }
};

enum class Anchor : std::uint8_t { kNone, kStart, kBoth };

/// Finds the successive matches in a subject, which must outlive it. It belongs to the thread that made it.
class Scanner {
 public:
  Scanner(std::string_view pattern, std::uint32_t flags, std::string_view subject, std::size_t start = 0);
  Scanner(const Scanner&) = delete;
  Scanner& operator=(const Scanner&) = delete;
  ~Scanner();

  /// Finds the next match, and returns false if there is none. Throws if the search backtracks past the limit.
  bool next(Anchor anchor = Anchor::kNone);
  /// The spans of the last match: one per group, from group 0 on.
  const std::vector<Span>& spans() const { return spans_; }

 private:
  struct State;

  std::unique_ptr<State> state_;
  std::string_view subject_;
  std::size_t position_;
  std::uint32_t options_ = 0;
  std::vector<Span> spans_;
};

}  // namespace flowstone::jinja
