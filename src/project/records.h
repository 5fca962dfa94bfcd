#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "yaml/yaml.h"

// Helpers that build the dicts of the manifest.
namespace flowstone {

using jinja::Value;
using Entries = std::initializer_list<std::pair<std::string_view, Value>>;

/// Sets an entry of the dict. The key is interned and never freed, so it must come from a small fixed set.
inline void put(const Value& dict, std::string_view key, Value value) {
  dict.as_dict().set_key(Value::interned(key), std::move(value));
}
/// A new dict, with its keys interned.
Value record(Entries entries);
/// A new dict of just these keys, each with the value that `given` has for it, or else the default.
Value shaped(const YamlNode& given, Entries defaults);
/// A new dict with the entries of `under` and `over`, where those of `over` win. An argument that is not a dict counts
/// as empty.
Value overlay(const Value& under, const Value& over);
/// Merges two dicts at every depth, where the entries of `over` win. If both have a list under one key, the result has
/// the items of `over` and then those of `under`.
Value deep_overlay(const Value& under, const Value& over);

inline Value text_or_none(std::string_view text) { return text.empty() ? Value() : Value(text); }
/// The first if it is given, else the second.
inline const YamlNode& either(const YamlNode& first, const YamlNode& second) { return first.given() ? first : second; }

/// The texts in sorted order, without duplicates.
Strings sorted_set(Strings texts);

/// Throws if the mapping has another key than these.
void allow_keys(const YamlNode& node, std::initializer_list<std::string_view> keys);

/// How Python prints a dataclass with these fields, which is what dbt's checksums are made of. The field `choice` is
/// printed as a member of the enum `choice_type`, under the name `member`.
std::string dataclass_repr(std::string_view type, const Value& fields, std::string_view choice = {},
                           std::string_view choice_type = {}, std::string_view member = {});

}  // namespace flowstone
