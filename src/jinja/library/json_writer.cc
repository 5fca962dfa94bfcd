#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "jinja/bigint.h"
#include "jinja/json.h"
#include "jinja/library/markup.h"
#include "jinja/library/sequences.h"
#include "jinja/limits.h"
#include "jinja/modules.h"
#include "jinja/ops.h"
#include "jinja/utf8.h"

namespace flowstone::jinja {
namespace {

/// The bytes that stand for themselves in a JSON string, whatever the style.
constexpr auto kPlain = [] {
  std::array<bool, 256> plain{};
  for (std::size_t c = ' '; c <= '~'; ++c) plain[c] = c != '"' && c != '\\';
  return plain;
}();

/// Whether all eight bytes are in kPlain. Each term has a high bit set if a byte is too low, too high, `"` or `\`.
bool is_plain(std::uint64_t bytes) {
  constexpr std::uint64_t kEach = 0x0101010101010101;
  const std::uint64_t faults = (bytes - ' ' * kEach) | (bytes + kEach) | bytes | ((bytes ^ '"' * kEach) - kEach) |
                               ((bytes ^ '\\' * kEach) - kEach);
  return (faults & 0x80 * kEach) == 0;
}

/// Copies the bytes up to the first that is not in kPlain, and gives their count.
inline std::size_t copy_plain(std::string_view text, char* to) {
  constexpr std::size_t kHalf = sizeof(std::uint32_t);
  std::size_t count = 0;
  if (text.size() >= kHalf && text.size() < 2 * kHalf) {
    // Most keys are this short. The two halves overlap.
    std::array<std::uint32_t, 2> halves{};
    std::memcpy(halves.data(), text.data(), kHalf);
    std::memcpy(&halves[1], text.data() + text.size() - kHalf, kHalf);
    std::memcpy(to, halves.data(), kHalf);
    std::memcpy(to + text.size() - kHalf, &halves[1], kHalf);
    if (is_plain(std::bit_cast<std::uint64_t>(halves))) return text.size();
  }
  for (std::uint64_t bytes = 0; count < text.size() && text.size() >= sizeof bytes;) {
    const std::size_t at = std::min(count, text.size() - sizeof bytes);
    std::memcpy(&bytes, text.data() + at, sizeof bytes);
    if (!is_plain(bytes)) break;
    std::memcpy(to + at, &bytes, sizeof bytes);
    count = at + sizeof bytes;
  }
  for (; count < text.size() && kPlain[static_cast<unsigned char>(text[count])]; ++count) to[count] = text[count];
  return count;
}

}  // namespace

void JsonWriter::grow(std::size_t count) {
  constexpr std::size_t kLeastSpare = 256;
  out_.resize(size_ + count + kLeastSpare + (size_ - start_) / 2);
}

void JsonWriter::write(const Value& value) {
  switch (value.kind()) {
    case Kind::kString:
      return write_string(value.as_string());
    case Kind::kAbsent:
    case Kind::kNone:
      return put("null");
    case Kind::kBool:
      return put(value.as_bool() ? "true" : "false");
    case Kind::kInt:
      return write_int(value.as_int());
    case Kind::kFloat:
      return write_float(value.as_float());
    case Kind::kList:
    case Kind::kTuple:
      return write_container('[', value.as_list(), ']', [this](const Value& item) { write(item); });
    case Kind::kDict:
      return write_dict(value.as_dict());
    default:
      return write_other(value);
  }
}

void JsonWriter::write_int(std::int64_t number) {
  std::array<char, 20> digits{};
  put(std::string_view(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr));
}

void JsonWriter::write_float(double number) {
  if (std::isfinite(number)) {
    put(float_repr(number));
  } else {
    put(style_.lenient ? "null" : std::isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity");
  }
}

void JsonWriter::write_escaped(char32_t code) {
  constexpr std::u32string_view kNamed = U"\n\"\\\t\r\b\f";
  if (const std::size_t named = kNamed.find(code); named != std::u32string_view::npos) {
    put('\\');
    put("n\"\\trbf"[named]);
  } else if (code >= ' ' && !style_.ascii_only) {
    std::string bytes;
    utf8::append(bytes, code);
    put(bytes);
  } else if (code > 0xFFFF) {
    write_escaped(0xD800 + ((code - 0x10000) >> 10U));
    write_escaped(0xDC00 + (code & 0x3FFU));
  } else {
    put("\\u");
    for (const unsigned shift : {12U, 8U, 4U, 0U}) put("0123456789abcdef"[(code >> shift) & 0xFU]);
  }
}

void JsonWriter::write_string(std::string_view text) {
  char* const to = extend(text.size() + 2);
  to[0] = to[text.size() + 1] = '"';
  // Most strings are short and plain, so they are copied as they are checked.
  if (const std::size_t plain = copy_plain(text, to + 1); plain < text.size()) escape_rest(text, plain);
}

[[gnu::noinline]] void JsonWriter::escape_rest(std::string_view text, std::size_t plain) {
  --size_;
  while (plain < text.size()) {
    size_ -= text.size() - plain;
    const utf8::Character character = utf8::first(text.substr(plain));
    write_escaped(character.code);
    text.remove_prefix(plain + character.size);
    plain = copy_plain(text, extend(text.size()));
  }
  put('"');
}

inline void JsonWriter::start_line() {
  if (style_.indent < 0) return;
  put('\n');
  const std::size_t width = static_cast<std::size_t>(style_.indent) * depth_;
  std::fill_n(extend(width), width, ' ');
}

template <typename Items, typename WriteItem>
void JsonWriter::write_container(char open, const Items& items, char close, WriteItem write_item) {
  check_data_depth(++depth_);
  put(open);
  bool first = true;
  for (const auto& item : items) {
    if (!std::exchange(first, false)) {
      put(',');
      if (!style_.compact && style_.indent < 0) put(' ');
    }
    start_line();
    write_item(item);
    check_size();
  }
  --depth_;
  if (!first) start_line();
  put(close);
}

inline void JsonWriter::check_size() const {
  const std::size_t size = size_ - start_;
  if (!style_.lenient) return check_string_size(size);
  if (size > kMaxArtifactBytes) {
    throw compilation_error("The JSON would be longer than the limit of {} MB", kMaxArtifactBytes >> 20U);
  }
}

void JsonWriter::write_key(const Value& key) {
  if (key.kind() <= Kind::kFloat || is_integer(key)) return write_string(to_json(key));
  if (!style_.lenient) {
    throw compilation_error("keys must be str, int, float, bool or None, not {}", type_name(key));
  }
  write_text(key);
}

inline void JsonWriter::write_entry(const Value& key, const Value& value) {
  key.is_string() ? write_string(key.as_string()) : write_key(key);
  put(':');
  if (!style_.compact) put(' ');
  write(value);
}

void JsonWriter::write_dict(const Dict& dict) {
  if (!style_.sort_keys) {
    return write_container('{', dict, '}', [this](const Dict::Entry& entry) { write_entry(entry.key, entry.value); });
  }
  Values keys;
  Values positions;
  std::vector<const Dict::Entry*> entries;
  for (const Dict::Entry& entry : dict) {
    positions.emplace_back(keys.size());
    entries.push_back(&entry);
    keys.push_back(style_.lenient ? text_of(entry.key) : entry.key);
  }
  write_container('{', sort_by_keys(positions, keys), '}', [&](const Value& position) {
    const Dict::Entry& entry = *entries[position.as_int()];
    write_entry(entry.key, entry.value);
  });
}

void JsonWriter::write_text(const Value& value) {
  const auto moment = iso_format(value);
  write_string(moment ? *moment : to_string(value));
}

void JsonWriter::write_other(const Value& value) {
  if (is_integer(value)) {
    put(integer_digits(value, 10));
  } else if (is_mapping(value)) {
    write(to_dict(value));
  } else if (type_name(value) == "tuple") {
    write(Value::list(to_values(value)));
  } else if (style_.lenient) {
    write_text(value);
  } else {
    throw compilation_error("Object of type {} is not JSON serializable{}", type_name(value),
                            value.is_undefined() ? fmt::format(": {}", value.as_string()) : "");
  }
}

void append_json(std::string& out, const Value& value, const JsonStyle& style) { JsonWriter(out, style).write(value); }

std::string to_json(const Value& value, const JsonStyle& style) {
  std::string out;
  append_json(out, value, style);
  return out;
}

}  // namespace flowstone::jinja
