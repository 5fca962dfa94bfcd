#include "jinja/library/bytes.h"

#include "base/error.h"
#include "base/text.h"
#include "jinja/library/arguments.h"
#include "jinja/library/sequences.h"
#include "jinja/library/strings.h"
#include "jinja/library/tables.h"
#include "jinja/library/unicode.h"
#include "jinja/limits.h"

namespace flowstone::jinja {
namespace {

constexpr char32_t kLargestCode = 0x10FFFF;

/// Each encoding but UTF-8 writes a code as one byte, so the largest code tells them apart.
char32_t largest_code(std::string_view encoding) {
  const std::string name = replace_all(replace_all(lower(encoding), "-", ""), "_", "");
  if (name == "utf8") return kLargestCode;
  if (name == "ascii" || name == "usascii") return 0x7F;
  if (name == "latin1" || name == "iso88591") return 0xFF;
  throw compilation_error("The encoding '{}' is not supported", encoding).hint("Use utf-8, ascii or latin-1.");
}

std::string substitute(char32_t code, std::string_view replacement, std::string_view errors,
                       std::string_view encoding) {
  if (errors == "ignore") return "";
  if (errors == "replace") return std::string(replacement);
  if (errors == "backslashreplace") return backslash_escape(code);
  if (errors == "xmlcharrefreplace") return fmt::format("&#{};", static_cast<std::uint32_t>(code));
  throw compilation_error("The '{}' codec cannot convert '{}' with errors='{}'", encoding, backslash_escape(code),
                          errors);
}

Value decode(const Value& self, const Args& args) {
  const auto [given, errors] = args.bind("decode", {"encoding", "errors"}, 0);
  const std::string_view encoding = text_or(given, "utf-8", "the encoding");
  const char32_t largest = largest_code(encoding);
  std::string out;
  for (std::string_view rest = self.as<Bytes>()->data(); !rest.empty();) {
    const char32_t byte = static_cast<unsigned char>(rest[0]);
    const utf8::Character character = largest == kLargestCode ? utf8::first(rest) : utf8::Character{byte, 1};
    if (character.code > largest || (character.code == utf8::kReplacement && character.size == 1)) {
      out += substitute(byte, "\uFFFD", text_or(errors, "strict", "errors"), encoding);
    } else {
      utf8::append(out, character.code);
    }
    check_string_size(out.size());
    rest.remove_prefix(character.size);
  }
  return out;
}

Value hex(const Value& self, const Args& args) {
  const auto [sep] = args.bind("hex", {"sep"}, 0);
  const std::string_view separator = text_or(sep, "", "the separator");
  std::string out;
  for (const char byte : self.as<Bytes>()->data()) {
    append_checked(out, fmt::format("{}{:02x}", out.empty() ? "" : separator, static_cast<unsigned char>(byte)));
  }
  return out;
}

}  // namespace

std::string Bytes::repr() const {
  const char quote = flowstone::contains(data_, "'") && !flowstone::contains(data_, "\"") ? '"' : '\'';
  std::string out{'b', quote};
  for (const char byte : data_) {
    const auto code = static_cast<unsigned char>(byte);
    if (const std::size_t named = std::string_view("\t\n\r").find(byte); named != std::string_view::npos) {
      out += {'\\', "tnr"[named]};
    } else if (code < ' ' || code > '~') {
      append_checked(out, backslash_escape(code));
    } else {
      if (byte == quote || byte == '\\') out += '\\';
      out += byte;
    }
  }
  return out + quote;
}

Method Bytes::method(std::string_view name) const {
  static constexpr std::array kTable{builtin<decode>("decode"), builtin<hex>("hex")};
  static const BuiltinIndex index{kTable};
  return index.method(name);
}

Value Bytes::item(const Value& key) const {
  const auto position = position_in(key, data_.size());
  return position ? Value(static_cast<unsigned char>(data_[*position])) : Value::absent();
}

Value Bytes::iterate() const {
  return make_generator([self = Value::share(*this), i = 0]() mutable { return self.as_object().item(i++); });
}

bool Bytes::equals(const Value& other) const {
  const Bytes* bytes = other.as<Bytes>();
  return bytes != nullptr && bytes->data_ == data_;
}

Value Bytes::binary(BinaryOp op, const Value& other, bool reflected) const {
  const Bytes* tail = other.as<Bytes>();
  if (op != BinaryOp::kAdd || tail == nullptr || reflected) return Value::absent();
  check_string_size(data_.size() + tail->data_.size());
  return Value::make<Bytes>(data_ + tail->data_);
}

Value encode_text(std::string_view text, std::string_view encoding, std::string_view errors) {
  const char32_t largest = largest_code(encoding);
  if (largest == kLargestCode) return Value::make<Bytes>(std::string(text));
  std::string out;
  unicode::for_each(text, [&](char32_t code, std::string_view /*bytes*/) {
    append_checked(out,
                   code <= largest ? std::string(1, static_cast<char>(code)) : substitute(code, "?", errors, encoding));
  });
  return Value::make<Bytes>(std::move(out));
}

}  // namespace flowstone::jinja
