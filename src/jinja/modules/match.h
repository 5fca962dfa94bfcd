#pragma once

#include "jinja/modules/module.h"
#include "jinja/modules/regex.h"

namespace flowstone::jinja {

/// Python's `re.Pattern`. It holds no compiled code, so any thread may use it.
class Pattern final : public Object {
 public:
  Pattern(Value source, std::uint32_t flags)
      : source_(std::move(source)), flags_(flags), syntax_(compile_regex(source_.as_string(), flags)) {}

  const RegexSyntax& syntax() const { return *syntax_; }
  Scanner scan(std::string_view subject, std::size_t start = 0) const {
    return {source_.as_string(), flags_, subject, start};
  }
  /// The number of a group that is given by number or by name.
  std::optional<std::size_t> find_group(const Value& group) const;
  /// The number of a group that is given by number or by name. Throws if there is no such group.
  std::size_t group_number(const Value& group) const;

  std::string_view type_name() const override { return "re.Pattern"; }
  std::string repr() const override;
  Method method(std::string_view name) const override;
  Value attribute(std::string_view name) const override;
  bool equals(const Value& other) const override;
  std::size_t hash() const override { return hash_text(source_.as_string()); }

 private:
  Value source_;
  std::uint32_t flags_;
  std::shared_ptr<const RegexSyntax> syntax_;
};

/// One place in a string, counted both in bytes and in characters.
struct Position {
  std::size_t byte = 0;
  std::size_t character = 0;

  /// The position at another byte. It takes time in proportion to the distance.
  Position moved_to(std::size_t other_byte, std::string_view text) const;
};

/// A search of one string, between two positions.
struct Search {
  Value pattern;
  Value string;
  Position begin;
  std::size_t end_byte;

  const Pattern& compiled() const { return static_cast<const Pattern&>(pattern.as_object()); }
  Scanner scan() const { return compiled().scan(string.as_string().substr(0, end_byte), begin.byte); }
};

/// Python's `re.Match`. `near` is any position close to the match, from which its own are counted.
Value make_match(Search search, std::vector<Span> spans, Position near);

/// The text that `sub` puts in place of a match, with its escapes and references to groups.
class Replacement {
 public:
  Replacement(std::string_view text, const Pattern& pattern);
  void append(std::string& out, std::string_view subject, const std::vector<Span>& spans) const;

 private:
  struct Piece {
    std::string text;
    std::optional<std::size_t> group;  ///< The group whose match follows this piece's text, if there is one.
  };

  /// Reads the escape after a backslash and returns its length.
  std::size_t add_escape(std::string_view text, const Pattern& pattern);
  void add_group(std::size_t group);

  std::vector<Piece> pieces_{1};
};

}  // namespace flowstone::jinja
