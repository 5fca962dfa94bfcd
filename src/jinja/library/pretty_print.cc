// Shows a value on one line if it fits in 80 columns, and else with one item on each line.

#include <algorithm>

#include "jinja/library/sequences.h"
#include "jinja/library/set.h"
#include "jinja/library/strings.h"
#include "jinja/library/unicode.h"
#include "jinja/limits.h"
#include "jinja/ops.h"

namespace flowstone::jinja {
namespace {

constexpr std::size_t kWidth = 80;

/// Numbers go together, and other values by the name of their type, so that any keys have an order.
Value ordering_key(const Value& key) {
  const bool number = key.is_bool() || key.is_int() || key.is_float();
  return Value::tuple({number ? "int" : type_name(key), number || key.is_string() ? key : Value(repr(key))});
}

Values sorted_keys(const Value& collection) {
  const Values keys = to_values(collection);
  Values order = keys;
  std::ranges::transform(keys, order.begin(), ordering_key);
  return sort_by_keys(keys, order);
}

Value with_sorted_dicts(const Value& value) {
  const DataNesting nesting;
  if (value.is_dict()) {
    Value made = Value::dict();
    for (const Value& key : sorted_keys(value)) {
      made.as_dict().set_key(key, with_sorted_dicts(mapping_entry(value, key)));
    }
    return made;
  }
  if (!value.is_list_or_tuple()) return value;
  Values items = value.as_list();
  std::ranges::transform(items, items.begin(), with_sorted_dicts);
  return value.is_list() ? Value::list(std::move(items)) : Value::tuple(std::move(items));
}

/// A word and the white space after it.
std::size_t word_size(std::string_view text) {
  const std::size_t word = unicode::take_while(text, std::not_fn(unicode::is_space)).size();
  return word + unicode::take_while(text.substr(word), unicode::is_space).size();
}

bool fits(std::string_view text, std::size_t used) { return utf8::count(text) + used <= kWidth; }

/// Pieces that each fit when quoted, where the words allow. `trailing` columns follow the last.
Pieces string_pieces(std::string_view text, std::size_t column, std::size_t trailing) {
  Pieces pieces;
  for (std::string_view line : split_lines(text, true)) {
    while (!line.empty()) {
      std::size_t size = word_size(line);
      while (size < line.size()) {
        const std::size_t longer = size + word_size(line.substr(size));
        const bool last = line.data() + longer == text.data() + text.size();
        if (!fits(repr(line.substr(0, longer)), column + (last ? trailing : 0))) break;
        size = longer;
      }
      pieces.push_back(line.substr(0, size));
      line.remove_prefix(size);
    }
  }
  return pieces;
}

class PrettyPrinter {
 public:
  /// The value starts at `column`, and `trailing` columns must stay free after it.
  void print(const Value& value, std::size_t column, std::size_t trailing) {
    const std::string line = repr(value);
    if (fits(line, column + trailing) || !value.truthy()) return append_checked(out, line);
    if (value.is_string() && !value.is_markup()) return print_string(value.as_string(), column, trailing);
    if (value.is_list()) return print_items(value.as_list(), '[', "]", column, trailing);
    if (value.is_tuple()) {
      return print_items(value.as_list(), '(', value.as_list().size() == 1 ? ",)" : ")", column, trailing);
    }
    if (is_set(value)) return print_items(sorted_keys(value), '{', "}", column, trailing);
    if (value.is_dict()) return print_dict(value.as_dict(), column, trailing);
    append_checked(out, line);
  }

  std::string out;

 private:
  void next_line(std::string_view end, std::size_t column) {
    out += end;
    append_repeated(out, " ", column);
  }

  void print_items(const Values& items, char open, std::string_view close, std::size_t column, std::size_t trailing) {
    out += open;
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (i > 0) next_line(",\n", column + 1);
      print(items[i], column + 1, i + 1 == items.size() ? trailing + close.size() : 1);
    }
    out += close;
  }

  void print_dict(const Dict& dict, std::size_t column, std::size_t trailing) {
    out += '{';
    for (const Dict::Entry& entry : dict) {
      if (&entry != &dict.front()) next_line(",\n", column + 1);
      const std::string label = repr(entry.key) + ": ";
      out += label;
      print(entry.value, column + 1 + utf8::count(label), &entry == &dict.back() ? trailing + 1 : 1);
    }
    out += '}';
  }

  void print_string(std::string_view text, std::size_t column, std::size_t trailing) {
    const std::size_t parentheses = out.empty() ? 1 : 0;
    const Pieces pieces = string_pieces(text, column + parentheses, trailing + parentheses);
    if (pieces.size() == 1) return append_checked(out, repr(text));
    out.append(parentheses, '(');
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      if (i > 0) next_line("\n", column + parentheses);
      out += repr(pieces[i]);
    }
    out.append(parentheses, ')');
  }
};

}  // namespace

std::string pretty_print(const Value& value) {
  PrettyPrinter printer;
  printer.print(with_sorted_dicts(value), 0, 0);
  return std::move(printer.out);
}

}  // namespace flowstone::jinja
