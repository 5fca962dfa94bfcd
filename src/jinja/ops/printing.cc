#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.h"
#include "jinja/limits.h"
#include "jinja/ops.h"
#include "jinja/utf8.h"

namespace flowstone::jinja {
namespace {

bool is_printable(char32_t code) {
  if (code < 0x7F) return code >= ' ';
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
  // The separators and the control categories come last in the enumeration.
  return category != UTF8PROC_CATEGORY_CN && category < UTF8PROC_CATEGORY_ZS;
}

std::string escape(char32_t code) {
  if (code == '\n') return "\\n";
  if (code == '\r') return "\\r";
  if (code == '\t') return "\\t";
  const auto number = static_cast<std::uint32_t>(code);
  if (number <= 0xFF) return fmt::format("\\x{:02x}", number);
  return number <= 0xFFFF ? fmt::format("\\u{:04x}", number) : fmt::format("\\U{:08x}", number);
}

void append_quoted(std::string& out, std::string_view text) {
  const bool has_single = text.find('\'') != std::string_view::npos;
  const char quote = has_single && text.find('"') == std::string_view::npos ? '"' : '\'';
  out += quote;
  const auto is_plain = [quote](char c) { return c >= ' ' && c <= '~' && c != quote && c != '\\'; };
  while (true) {
    const auto plain = static_cast<std::size_t>(std::ranges::find_if_not(text, is_plain) - text.begin());
    out.append(text.data(), plain);
    text.remove_prefix(plain);
    if (text.empty()) break;
    const auto [code, size] = utf8::first(text);
    if (text.front() == quote || text.front() == '\\') out += '\\';
    if (is_printable(code)) {
      out += text.substr(0, size);
    } else {
      out += escape(code);
    }
    text.remove_prefix(size);
  }
  out += quote;
}

/// A container that is being written, and those around it.
struct Open {
  const Value& container;
  const Open* outer;
};

void append_repr(std::string& out, const Value& value, const Open* outer);

void append_items(std::string& out, const Open& open) {
  const DataNesting nesting;
  const Value& container = open.container;
  std::size_t count = 0;
  const auto append = [&](const Value* key, const Value& item) {
    if (count++ > 0) out += ", ";
    if (key != nullptr) {
      append_repr(out, *key, &open);
      out += ": ";
    }
    append_repr(out, item, &open);
    check_string_size(out.size());
  };
  if (container.is_dict()) {
    for (const Dict::Entry& entry : container.as_dict()) append(&entry.key, entry.value);
  } else {
    for (const Value& item : container.as_list()) append(nullptr, item);
  }
  if (count == 1 && container.is_tuple()) out += ',';
}

void append_container(std::string& out, const Value& container, const Open* outer) {
  const std::string_view brackets = container.is_list() ? "[]" : container.is_tuple() ? "()" : "{}";
  const Open* same = outer;
  while (same != nullptr && !same->container.same_as(container)) same = same->outer;
  out += brackets[0];
  if (same != nullptr) {
    out += "...";
  } else {
    append_items(out, {container, outer});
  }
  out += brackets[1];
}

void append_repr(std::string& out, const Value& value, const Open* outer) {
  if (value.is_string()) {
    if (value.is_markup()) out += "Markup(";
    append_quoted(out, value.as_string());
    if (value.is_markup()) out += ')';
  } else if (value.is_list_or_tuple() || value.is_dict()) {
    append_container(out, value, outer);
  } else if (value.is_object()) {
    const DataNesting nesting;
    out += value.as_object().repr();
  } else if (value.is_undefined()) {
    out += "Undefined";
  } else {
    append_string(out, value);
  }
}

}  // namespace

std::string_view type_name(const Value& value) {
  switch (value.kind()) {
    case Kind::kNone:
      return "NoneType";
    case Kind::kBool:
      return "bool";
    case Kind::kInt:
      return "int";
    case Kind::kFloat:
      return "float";
    case Kind::kString:
      return value.is_markup() ? "Markup" : "str";
    case Kind::kList:
      return "list";
    case Kind::kTuple:
      return "tuple";
    case Kind::kDict:
      return "dict";
    case Kind::kObject:
      return value.as_object().type_name();
    default:
      return "Undefined";
  }
}

void append_string(std::string& out, const Value& value) {
  switch (value.kind()) {
    case Kind::kAbsent:
    case Kind::kUndefined:
      break;
    case Kind::kNone:
      out += "None";
      break;
    case Kind::kBool:
      out += value.as_bool() ? "True" : "False";
      break;
    case Kind::kInt: {
      std::array<char, 20> digits{};
      out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value.as_int()).ptr - digits.data());
      break;
    }
    case Kind::kFloat:
      out += float_repr(value.as_float());
      break;
    case Kind::kString:
      check_string_size(out.size() + value.as_text().size);
      out += value.as_string();
      return;
    case Kind::kObject:
      out += value.as_object().str();
      break;
    default:
      append_container(out, value, nullptr);
  }
  check_string_size(out.size());
}

std::string to_string(const Value& value) {
  std::string out;
  append_string(out, value);
  return out;
}

void append_repr(std::string& out, const Value& value) {
  append_repr(out, value, nullptr);
  check_string_size(out.size());
}

std::string repr(const Value& value) {
  std::string out;
  append_repr(out, value);
  return out;
}

std::string float_repr(double number) {
  if (std::isnan(number)) return "nan";
  // fmt changes to an exponent where Python does, and differs only in leaving out the fraction of a whole number.
  std::string text = fmt::format("{}", number);
  if (text.find_first_of(".ei") == std::string::npos) text += ".0";
  return text;
}

}  // namespace flowstone::jinja
