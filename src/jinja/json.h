#pragma once

#include <string>
#include <string_view>

#include "jinja/value.h"

namespace flowstone::jinja {

/// The size limit of one value in the lenient style, which may be a whole manifest. Other JSON keeps to
/// kMaxStringBytes.
inline constexpr std::size_t kMaxArtifactBytes = std::size_t{2} << 30U;

struct JsonStyle {
  bool sort_keys = false;
  bool ascii_only = true;
  bool compact = false;  ///< No space after `,` and `:`.
  int indent = -1;       ///< A negative indent writes everything on one line.
  /// For artifacts: an object that JSON has no form for is written as its text (a date in ISO form), and NaN as null.
  bool lenient = false;
};

/// Appends JSON to a string, piece by piece. Until the writer is gone, the string has spare bytes at its end.
class JsonWriter {
 public:
  JsonWriter(std::string& out, const JsonStyle& style) : out_(out), style_(style), start_(out.size()), size_(start_) {}
  JsonWriter(const JsonWriter&) = delete;
  JsonWriter& operator=(const JsonWriter&) = delete;
  ~JsonWriter() { out_.resize(size_); }

  void write(const Value& value);
  void write_string(std::string_view text);
  /// Appends text that is already JSON.
  void put(std::string_view json) { json.copy(extend(json.size()), json.size()); }
  void put(char c) { *extend(1) = c; }

 private:
  char* extend(std::size_t count) {
    if (out_.size() - size_ < count) grow(count);
    return out_.data() + std::exchange(size_, size_ + count);
  }
  void grow(std::size_t count);
  void write_int(std::int64_t number);
  void write_float(double number);
  void write_escaped(char32_t code);
  /// Escapes and writes the rest of a string. Room for the string is reserved, and its first `plain` bytes are written.
  void escape_rest(std::string_view text, std::size_t plain);
  void start_line();
  template <typename Items, typename WriteItem>
  void write_container(char open, const Items& items, char close, WriteItem write_item);
  void check_size() const;
  void write_key(const Value& key);
  void write_entry(const Value& key, const Value& value);
  void write_dict(const Dict& dict);
  void write_text(const Value& value);
  void write_other(const Value& value);

  std::string& out_;
  const JsonStyle style_;
  const std::size_t start_;
  std::size_t size_;
  int depth_ = 0;
};

/// Python's `json.dumps`, whose defaults JsonStyle has. A byte that is not valid UTF-8 is written as U+FFFD.
std::string to_json(const Value& value, const JsonStyle& style = {});
void append_json(std::string& out, const Value& value, const JsonStyle& style);
/// Python's `json.loads`. Throws an Error that gives the offset.
Value from_json(std::string_view text);

}  // namespace flowstone::jinja
