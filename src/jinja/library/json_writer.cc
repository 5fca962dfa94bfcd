#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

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

/// Unlike a std::string, it appends inline, and grows without filling.
struct Buffer {
  void operator+=(char c) { bytes.push_back(c); }
  void operator+=(std::string_view text) { std::ranges::copy(text, extend(text.size())); }
  char* extend(std::size_t count) {
    bytes.resize(bytes.size() + count);
    return bytes.end() - count;
  }

  fmt::basic_memory_buffer<char, 4096> bytes;
};

class JsonWriter {
 public:
  JsonWriter(Buffer& out, const JsonStyle& style) : out_(out), style_(style) {}

  void write(const Value& value) {
    switch (value.kind()) {
      case Kind::kString:
        return write_string(value.as_string());
      case Kind::kAbsent:
      case Kind::kNone:
        out_ += "null";
        return;
      case Kind::kBool:
        out_ += value.as_bool() ? "true" : "false";
        return;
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

 private:
  void write_int(std::int64_t number) {
    std::array<char, 20> digits{};
    out_ += std::string_view(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr);
  }

  void write_float(double number) {
    if (std::isfinite(number)) {
      out_ += float_repr(number);
    } else {
      out_ += style_.lenient ? "null" : std::isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity";
    }
  }

  void write_escaped(char32_t code) {
    constexpr std::u32string_view kNamed = U"\n\"\\\t\r\b\f";
    if (const std::size_t named = kNamed.find(code); named != std::u32string_view::npos) {
      out_ += '\\';
      out_ += "n\"\\trbf"[named];
    } else if (code >= ' ' && !style_.ascii_only) {
      std::string bytes;
      utf8::append(bytes, code);
      out_ += bytes;
    } else if (code > 0xFFFF) {
      write_escaped(0xD800 + ((code - 0x10000) >> 10U));
      write_escaped(0xDC00 + (code & 0x3FFU));
    } else {
      out_ += "\\u";
      for (const unsigned shift : {12U, 8U, 4U, 0U}) out_ += "0123456789abcdef"[(code >> shift) & 0xFU];
    }
  }

  void write_string(std::string_view text) {
    // Most strings are short and plain, so they are copied as they are checked.
    char* to = out_.extend(text.size() + 1);
    *to++ = '"';
    const char* at = text.data();
    const char* const end = at + text.size();
    while (at != end && kPlain[static_cast<unsigned char>(*at)]) *to++ = *at++;
    out_.bytes.resize(to - out_.bytes.data());
    while (at != end) {
      const char* const run = at;
      while (at != end && kPlain[static_cast<unsigned char>(*at)]) ++at;
      out_ += std::string_view(run, at);
      if (at == end) break;
      const utf8::Character character = utf8::first({at, end});
      write_escaped(character.code);
      at += character.size;
    }
    out_ += '"';
  }

  void start_line() {
    if (style_.indent < 0) return;
    out_ += '\n';
    const std::size_t width = static_cast<std::size_t>(style_.indent) * depth_;
    std::fill_n(out_.extend(width), width, ' ');
  }

  template <typename Items, typename WriteItem>
  void write_container(char open, const Items& items, char close, WriteItem write_item) {
    check_data_depth(++depth_);
    out_ += open;
    bool first = true;
    for (const auto& item : items) {
      if (!std::exchange(first, false)) {
        out_ += ',';
        if (!style_.compact && style_.indent < 0) out_ += ' ';
      }
      start_line();
      write_item(item);
      check_size();
    }
    --depth_;
    if (!first) start_line();
    out_ += close;
  }

  void check_size() const {
    const std::size_t size = out_.bytes.size();
    if (!style_.lenient) return check_string_size(size);
    if (size > kMaxArtifactBytes) {
      throw compilation_error("The JSON would be longer than the limit of {} MB", kMaxArtifactBytes >> 20U);
    }
  }

  void write_key(const Value& key) {
    if (key.is_string()) return write_string(key.as_string());
    if (key.kind() <= Kind::kFloat || is_integer(key)) return write_string(to_json(key));
    if (!style_.lenient) {
      throw compilation_error("keys must be str, int, float, bool or None, not {}", type_name(key));
    }
    write_text(key);
  }

  void write_entry(const Value& key, const Value& value) {
    write_key(key);
    out_ += ':';
    if (!style_.compact) out_ += ' ';
    write(value);
  }

  void write_dict(const Dict& dict) {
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

  void write_text(const Value& value) {
    const auto moment = iso_format(value);
    write_string(moment ? *moment : to_string(value));
  }

  void write_other(const Value& value) {
    if (is_integer(value)) {
      out_ += integer_digits(value, 10);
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

  Buffer& out_;
  const JsonStyle& style_;
  int depth_ = 0;
};

}  // namespace

void append_json(std::string& out, const Value& value, const JsonStyle& style) {
  Buffer buffer;
  JsonWriter(buffer, style).write(value);
  out.append(buffer.bytes.data(), buffer.bytes.size());
}

std::string to_json(const Value& value, const JsonStyle& style) {
  std::string out;
  append_json(out, value, style);
  return out;
}

}  // namespace flowstone::jinja
