// The replacement fields of Python's `str.format`.

#include "base/error.h"
#include "jinja/builtins.h"
#include "jinja/library/format.h"
#include "jinja/library/sequences.h"
#include "jinja/library/strings.h"
#include "jinja/ops.h"
#include "jinja/undefined.h"

namespace flowstone::jinja {
namespace {

/// Removes and returns all that comes before one of `stops`.
std::string_view take_until(std::string_view& text, std::string_view stops) {
  const std::string_view taken = text.substr(0, text.find_first_of(stops));
  text.remove_prefix(taken.size());
  return taken;
}

/// An integer if the name is all digits.
Value key_of(std::string_view name) {
  std::string_view rest = name;
  const auto number = take_number(rest);
  return number && rest.empty() ? Value(*number) : Value(name);
}

Error unclosed_field() {
  return compilation_error("expected '}}' to close a field of the format string").hint("Write a brace as {{ or }}.");
}

/// Follows `.name` and `[key]`.
Value follow_path(Value value, std::string_view& text) {
  for (char step = 0; (step = take_one_of(text, ".[")) != 0;) {
    const std::string_view name = take_until(text, step == '.' ? ".[!:{}" : "]");
    if (name.empty()) throw compilation_error("Empty attribute in format string");
    if (step == '[' && take_one_of(text, "]") == 0) throw unclosed_field();
    if (!absorbs(value)) value = step == '.' ? get_attribute(value, name) : get_item(value, key_of(name));
  }
  return value;
}

Value apply_conversion(const Value& value, std::string_view& text) {
  const char conversion = take_one_of(text, "rsa");
  if (conversion == 0) throw compilation_error("A conversion in a format string must be !r, !s or !a");
  return conversion == 'r' ? repr(value) : conversion == 's' ? to_string(value) : ascii_repr(value);
}

std::string_view take_spec(std::string_view& text) {
  std::size_t end = 0;
  for (int open = 0; end < text.size() && (text[end] != '}' || open > 0); ++end) {
    open += text[end] == '{' ? 1 : text[end] == '}' ? -1 : 0;
  }
  return std::exchange(text, text.substr(end)).substr(0, end);
}

class FieldFormatter {
 public:
  FieldFormatter(std::span<const Value> positional, const Value& mapping)
      : positional_(positional), mapping_(mapping) {}

  std::string expand(std::string_view text, int depth) {
    std::string out;
    for (out += take_until(text, "{}"); !text.empty(); out += take_until(text, "{}")) {
      const char brace = take_one_of(text, "{}");
      if (take_one_of(text, {&brace, 1}) != 0) {
        out += brace;
      } else if (brace == '{') {
        append_checked(out, field(text, depth));
      } else {
        throw compilation_error("Single '}}' encountered in format string").hint("Write a brace as {{ or }}.");
      }
    }
    return out;
  }

 private:
  std::string field(std::string_view& text, int depth) {
    if (depth > 1) throw compilation_error("Max string recursion exceeded");
    Value value = argument(take_until(text, ".[!:{}"));
    value = follow_path(std::move(value), text);
    if (take_one_of(text, "!") != 0) value = apply_conversion(value, text);
    const std::string spec = take_one_of(text, ":") != 0 ? expand(take_spec(text), depth + 1) : "";
    if (take_one_of(text, "}") == 0) throw unclosed_field();
    return format_value(value, spec);
  }

  Value argument(std::string_view name) {
    const Value key = name.empty() ? Value(next_++) : key_of(name);
    if (key.is_string()) {
      Value found = mapping_entry(mapping_, key);
      if (found.is_absent()) throw compilation_error("The format needs the argument '{}', which was not given", name);
      return found;
    }
    numbered_ = numbered_ || !name.empty();
    if (numbered_ && next_ > 0) throw compilation_error("cannot mix automatic and manual field numbering in a format");
    const auto position = position_in(key, positional_.size());
    if (!position) throw compilation_error("Replacement index {} out of range for positional args", key.as_int());
    return positional_[*position];
  }

  std::span<const Value> positional_;
  const Value& mapping_;
  std::size_t next_ = 0;
  bool numbered_ = false;
};

}  // namespace

std::string format_fields(std::string_view format, std::span<const Value> positional, const Value& mapping) {
  return FieldFormatter(positional, mapping).expand(format, 0);
}

}  // namespace flowstone::jinja
