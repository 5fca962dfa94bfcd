#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "yaml/yaml.h"

// Building the dicts of the manifest.
namespace flowstone {

using jinja::Value;
using Entries = std::initializer_list<std::pair<std::string_view, Value>>;

/// Sets an entry. The key is interned, so it must be one of a fixed few.
inline void put(const Value& dict, std::string_view key, Value value) {
  dict.as_dict().set_key(Value::interned(key), std::move(value));
}
/// A new dict, with its keys interned.
Value record(Entries entries);
/// A new dict of just these keys, each with the value that `given` has for it, or else the default.
Value shaped(const YamlNode& given, Entries defaults);
/// A new dict with the entries of both; those of `over` win. Either may be something else, and then counts as empty.
Value overlay(const Value& under, const Value& over);
/// As overlay, at every depth, and where both have a list the result has the items of `over` and then of `under`.
Value deep_overlay(const Value& under, const Value& over);

inline Value text_or_none(std::string_view text) { return text.empty() ? Value() : Value(text); }
/// The first if it is given, else the second.
inline const YamlNode& either(const YamlNode& first, const YamlNode& second) { return first.given() ? first : second; }

/// Sorted, and each once.
Strings sorted_set(Strings texts);

/// Throws if the mapping has another key than these.
void allow_keys(const YamlNode& node, std::initializer_list<std::string_view> keys);

/// How Python prints a dataclass with these fields, which is what dbt's checksums are made of. The field `choice` is
/// printed as a member of the enum `choice_type`, under the name `member`.
std::string dataclass_repr(std::string_view type, const Value& fields, std::string_view choice = {},
                           std::string_view choice_type = {}, std::string_view member = {});

}  // namespace flowstone
