// Python's `format % values`.

#include <algorithm>

#include "base/error.h"
#include "jinja/bigint.h"
#include "jinja/builtins.h"
#include "jinja/library/format.h"
#include "jinja/library/numbers.h"
#include "jinja/library/sequences.h"
#include "jinja/library/strings.h"
#include "jinja/ops.h"
#include "jinja/utf8.h"

namespace flowstone::jinja {
namespace {

std::string convert_integer(const Value& value, FormatSpec spec) {
  expect_defined(value);
  const bool decimal = spec.type != 'o' && spec.type != 'x' && spec.type != 'X';
  const Value integer = decimal || is_integer(value) || value.is_bool() ? integer_of(value) : Value::absent();
  if (integer.is_absent()) {
    throw compilation_error("%{} format: {} is required, not {}", spec.type, decimal ? "a real number" : "an integer",
                            type_name(value));
  }
  return format_integer(integer, spec);
}

std::string convert_to_text(const Value& value, char type) {
  if (type == 's') return to_string(value);
  if (type == 'r') return repr(value);
  if (type == 'a') return ascii_repr(value);
  if (!value.is_string()) return character_of(value);
  std::string text = to_string(value);
  if (utf8::count(text) != 1) throw compilation_error("%c requires int or char");
  return text;
}

std::string convert(const Value& value, FormatSpec spec) {
  if (std::string_view("srac").find(spec.type) != std::string_view::npos) {
    if (spec.type == 'c') spec.precision.reset();
    return format_text(convert_to_text(value, spec.type), spec);
  }
  if (spec.zero && spec.align != '<') {
    spec.fill = "0";
    spec.align = '=';
  }
  if (std::string_view("diuoxX").find(spec.type) != std::string_view::npos) return convert_integer(value, spec);
  return format_float(expect_number(value, "the value for a float format"), spec);
}

class PercentFormatter {
 public:
  PercentFormatter(std::string_view format, const Value& values)
      : rest_(format),
        values_(values),
        unused_(values.is_tuple() ? values.as_list() : std::span<const Value>(&values, 1)) {}

  std::string run() {
    std::string out;
    for (std::size_t at = 0; (at = rest_.find('%')) != std::string_view::npos;) {
      out += rest_.substr(0, at);
      rest_.remove_prefix(at + 1);
      append_checked(out, take_one_of(rest_, "%") != 0 ? "%" : conversion());
    }
    if (!unused_.empty() && !takes_keys()) {
      throw compilation_error("not all arguments converted during string formatting");
    }
    return out += rest_;
  }

 private:
  bool takes_keys() const { return is_sequence(values_) && !values_.is_tuple() && !values_.is_string(); }

  const Value& next_value() {
    if (unused_.empty()) throw compilation_error("not enough arguments for format string");
    return std::exchange(unused_, unused_.subspan(1))[0];
  }

  void read_key() {
    if (!takes_keys()) throw compilation_error("format requires a mapping");
    std::size_t end = 0;
    for (int open = 1; open > 0; ++end) {
      if (end == rest_.size()) throw compilation_error("incomplete format key");
      open += rest_[end] == '(' ? 1 : rest_[end] == ')' ? -1 : 0;
    }
    const std::string_view key = std::exchange(rest_, rest_.substr(end)).substr(0, end - 1);
    keyed_ = mapping_entry(values_, key);
    if (keyed_.is_absent()) throw compilation_error("The format needs the key '{}', which was not given", key);
    unused_ = {&keyed_, 1};
  }

  std::int64_t read_number() {
    if (take_one_of(rest_, "*") != 0) return expect_int(next_value(), "the value for * in a format");
    return static_cast<std::int64_t>(take_number(rest_).value_or(0));
  }

  FormatSpec read_spec() {
    FormatSpec spec{.align = '>'};
    for (char flag = 0; (flag = take_one_of(rest_, "-+ #0")) != 0;) {
      if (flag == '-') spec.align = '<';
      if (flag == '+' || (flag == ' ' && spec.sign == 0)) spec.sign = flag;
      if (flag == '#') spec.alternate = true;
      if (flag == '0') spec.zero = true;
    }
    const std::int64_t width = read_number();
    if (width < 0) spec.align = '<';
    spec.width = width < 0 ? -static_cast<std::size_t>(width) : width;
    if (take_one_of(rest_, ".") != 0) spec.precision = std::max<std::int64_t>(read_number(), 0);
    take_one_of(rest_, "hlL");
    if (rest_.empty()) throw compilation_error("incomplete format").hint("Write a percent sign as %%.");
    spec.type = take_one_of(rest_, "sracdiuoxXeEfFgG");
    if (spec.type == 0) {
      throw compilation_error("unsupported format character '{}'", rest_.substr(0, utf8::first(rest_).size))
          .hint("Write a percent sign as %%.");
    }
    return spec;
  }

  std::string conversion() {
    if (take_one_of(rest_, "(") != 0) read_key();
    const FormatSpec spec = read_spec();
    return convert(next_value(), spec);
  }

  std::string_view rest_;
  const Value& values_;
  std::span<const Value> unused_;
  Value keyed_;
};

}  // namespace

Value percent_format(std::string_view format, const Value& values) { return PercentFormatter(format, values).run(); }

}  // namespace flowstone::jinja
