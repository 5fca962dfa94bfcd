#include "sql/json.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"

namespace flowstone::sql {
namespace {

/// No engine takes more levels of JSON than this for one level of the tree.
constexpr std::size_t kLevelsPerNode = 10;

class Reader {
 public:
  explicit Reader(std::string_view text) : text_(text) {}

  Json value(std::size_t depth) {
    Nesting::check(depth / kLevelsPerNode);
    const char first = peek();
    Json out{.offset = at_};
    if (first == '{' || first == '[') {
      for (++at_; !take(first == '{' ? '}' : ']');) {
        if (!out.items.empty() && !take(',')) fail();
        const std::string_view key = first == '{' ? string() : "";
        if (first == '{' && !take(':')) fail();
        out.items.push_back(value(depth + 1));
        out.items.back().key = key;
      }
    } else if (first == '"') {
      string();
    } else {
      at_ = std::min(text_.find_first_of(",]} \t\r\n", at_), text_.size());
      if (at_ == out.offset) fail();
    }
    out.raw = text_.substr(out.offset, at_ - out.offset);
    return out;
  }

 private:
  [[noreturn]] void fail() const {
    throw Error(ErrorKind::kDatabase, fmt::format("The database's tree of the query is not JSON at byte {}.", at_));
  }

  char peek() {
    at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    if (at_ == text_.size()) fail();
    return text_[at_];
  }

  bool take(char wanted) {
    if (peek() != wanted) return false;
    ++at_;
    return true;
  }

  /// Gives what is between the quotes.
  std::string_view string() {
    if (!take('"')) fail();
    const std::size_t start = at_;
    while (at_ < text_.size() && text_[at_] != '"') at_ += text_[at_] == '\\' ? 2 : 1;
    if (at_ >= text_.size()) fail();
    return text_.substr(start, at_++ - start);
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

/// The engines write no `\u` for a character that would need two of them.
void append_escaped(std::string& out, std::string_view digits) {
  unsigned code = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), code, 16);
  const unsigned more = code < 0x80 ? 0 : (code < 0x800 ? 1 : 2);
  out.push_back(static_cast<char>((more == 0 ? 0 : (more == 1 ? 0xC0 : 0xE0)) | (code >> (6 * more))));
  for (unsigned i = more; i > 0; --i) out.push_back(static_cast<char>(0x80 | ((code >> (6 * (i - 1))) & 0x3F)));
}

}  // namespace

Json Json::read(std::string_view text) { return Reader(text).value(0); }

const Json& Json::operator[](std::string_view name) const {
  static const Json missing;
  for (const Json& item : items) {
    if (item.key == name) return item;
  }
  return missing;
}

std::string Json::text() const {
  if (!raw.starts_with('"')) return std::string(raw);
  std::string out;
  for (std::size_t at = 1; at + 1 < raw.size(); ++at) {
    if (raw[at] != '\\') {
      out.push_back(raw[at]);
    } else if (raw[++at] == 'u') {
      append_escaped(out, raw.substr(at + 1, 4));
      at += 4;
    } else {
      const std::size_t control = std::string_view("bfnrt").find(raw[at]);
      out.push_back(control == std::string_view::npos ? raw[at] : "\b\f\n\r\t"[control]);
    }
  }
  return out;
}

Strings Json::texts() const {
  Strings out;
  for (const Json& item : items) out.push_back(item.text());
  return out;
}

bool Json::is_set() const {
  return !items.empty() || !(raw.empty() || raw[0] == '[' || raw[0] == '{' || raw == "false" || raw == "null");
}

Source Json::source(std::initializer_list<std::string_view> known) const {
  Source out{offset, raw.size()};
  const auto is_known = [&](std::string_view word) {
    return std::ranges::any_of(known, [&](std::string_view list) { return has_word(list, word); });
  };
  for (const Json& item : items) {
    if (item.is_set() && !is_known(item.key) && !(item.items.empty() && is_known(concat({item.key, "=", item.text()}))))
      out.extras.emplace_back(item.key);
  }
  return out;
}

}  // namespace flowstone::sql
