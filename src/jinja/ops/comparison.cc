#include <algorithm>
#include <cmath>
#include <compare>
#include <cstring>

#include "base/error.h"
#include "jinja/bigint.h"
#include "jinja/library/set.h"
#include "jinja/limits.h"
#include "jinja/ops.h"
#include "jinja/ops/cursor.h"

namespace flowstone::jinja {
namespace {

bool is_plain_number(const Value& value) { return value.is_int() || value.is_float() || value.is_bool(); }

std::partial_ordering order_numbers(const Value& a, const Value& b) {
  if (!a.is_float() && !b.is_float()) return a.as_int() <=> b.as_int();
  // A long double holds every 64-bit integer exactly.
  const auto exact = [](const Value& number) {
    return number.is_float() ? static_cast<long double>(number.as_float()) : static_cast<long double>(number.as_int());
  };
  return exact(a) <=> exact(b);
}

/// Python tries identity first for the items of a container, so a list that holds itself equals itself.
bool same_item(const Value& a, const Value& b) { return a.same_as(b) || equal(a, b); }

bool same_text(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) return false;
  spend_work(a.size());
  return a == b;
}

bool equal_dicts(const Dict& a, const Dict& b) {
  return a.size() == b.size() && std::all_of(a.begin(), a.end(), [&b](const Dict::Entry& entry) {
           const Value* other = b.find_key(entry.key);
           return other != nullptr && same_item(entry.value, *other);
         });
}

std::optional<int> order_objects(const Value& a, const Value& b) {
  const DataNesting nesting;
  if (const auto order = a.is_object() ? a.as_object().compare(b) : std::nullopt) return order;
  if (const auto order = b.is_object() ? b.as_object().compare(a) : std::nullopt) return -*order;
  return std::nullopt;
}

std::partial_ordering order(const Value& a, const Value& b, std::string_view symbol) {
  spend_work(kWorkPerItem);
  if (is_plain_number(a) && is_plain_number(b)) return order_numbers(a, b);
  if (a.is_string() && b.is_string()) return a.as_string() <=> b.as_string();
  if (a.is_list_or_tuple() && a.kind() == b.kind()) {
    const DataNesting nesting;
    const auto [left, right] = std::ranges::mismatch(a.as_list(), b.as_list(), same_item);
    if (left == a.as_list().end() || right == b.as_list().end()) return a.as_list().size() <=> b.as_list().size();
    return order(*left, *right, symbol);
  }
  expect_defined(a);
  expect_defined(b);
  if (const auto found = order_sets(a, b)) return *found;
  if (const auto found = order_objects(a, b)) return *found <=> 0;
  if ((is_integer(a) && b.is_float()) || (a.is_float() && is_integer(b))) return std::partial_ordering::unordered;
  throw compilation_error("'{}' not supported between instances of '{}' and '{}'", symbol, type_name(a), type_name(b));
}

std::size_t hash_float(double number) {
  const bool is_int = number >= -0x1p63 && number < 0x1p63 && number == std::trunc(number);
  return is_int ? static_cast<std::size_t>(static_cast<std::int64_t>(number)) : std::hash<double>{}(number);
}

std::size_t hash_tuple(const Values& items) {
  const DataNesting nesting;
  std::size_t mixed = items.size();
  for (const Value& item : items) mixed = (mixed ^ (mixed >> 29U)) * 0x9E3779B97F4A7C15ULL + hash(item);
  return mixed;
}

bool has_substring(std::string_view text, const Value& needle) {
  if (!needle.is_string()) {
    throw compilation_error("'in <string>' requires string as left operand, not {}", type_name(needle));
  }
  spend_work(text.size());
  // Unlike string_view::find, memmem is linear in the worst case.
  return memmem(text.data(), text.size(), needle.as_string().data(), needle.as_string().size()) != nullptr;
}

}  // namespace

bool equal(const Value& a, const Value& b) {
  spend_work(kWorkPerItem);
  if (a.is_string() && b.is_string()) return same_text(a.as_string(), b.as_string());
  if (is_plain_number(a) && is_plain_number(b)) return std::is_eq(order_numbers(a, b));
  if (a.is_object() || b.is_object()) {
    const DataNesting nesting;
    return (a.is_object() && a.as_object().equals(b)) || (b.is_object() && b.as_object().equals(a));
  }
  if (a.kind() != b.kind()) return false;
  if (!a.is_list_or_tuple() && !a.is_dict()) return true;
  const DataNesting nesting;
  return a.is_dict() ? equal_dicts(a.as_dict(), b.as_dict()) : std::ranges::equal(a.as_list(), b.as_list(), same_item);
}

bool less(const Value& a, const Value& b) { return std::is_lt(order(a, b, "<")); }

bool compare(Comparison comparison, const Value& a, const Value& b) {
  switch (comparison) {
    case Comparison::kEqual:
      return equal(a, b);
    case Comparison::kNotEqual:
      return !equal(a, b);
    case Comparison::kLess:
      return less(a, b);
    case Comparison::kLessEqual:
      return std::is_lteq(order(a, b, "<="));
    case Comparison::kGreater:
      return std::is_gt(order(a, b, ">"));
    case Comparison::kGreaterEqual:
      return std::is_gteq(order(a, b, ">="));
    case Comparison::kIn:
      return contains(b, a);
    case Comparison::kNotIn:
      break;
  }
  return !contains(b, a);
}

std::size_t hash(const Value& value) {
  switch (value.kind()) {
    case Kind::kBool:
    case Kind::kInt:
      return static_cast<std::size_t>(value.as_int());
    case Kind::kFloat:
      return hash_float(value.as_float());
    case Kind::kString:
      return hash_text(value.as_string());
    case Kind::kTuple:
      return hash_tuple(value.as_list());
    case Kind::kObject:
      return value.as_object().hash();
    case Kind::kList:
    case Kind::kDict:
      throw compilation_error("unhashable type: '{}'", type_name(value));
    default:
      return static_cast<std::size_t>(value.kind());
  }
}

bool contains(const Value& container, const Value& needle) {
  if (container.is_string()) return has_substring(container.as_string(), needle);
  if (container.is_dict()) return container.as_dict().find_key(needle) != nullptr;
  if (container.is_list_or_tuple()) {
    return std::ranges::any_of(container.as_list(), [&needle](const Value& item) { return same_item(item, needle); });
  }
  if (const auto known = container.is_object() ? container.as_object().contains(needle) : std::nullopt) return *known;
  if (!is_iterable(container)) throw compilation_error("argument of type '{}' is not iterable", type_name(container));
  Cursor cursor(container);
  for (std::size_t seen = 0;; check_item_count(++seen)) {
    const Value item = cursor.next();
    if (item.is_absent()) return false;
    if (same_item(item, needle)) return true;
  }
}

}  // namespace flowstone::jinja
