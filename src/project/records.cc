#include "project/records.h"

#include <algorithm>

#include "jinja/ops.h"

namespace flowstone {

Value record(Entries entries) {
  Value dict = Value::dict();
  dict.as_dict().reserve(entries.size());
  for (const auto& [key, value] : entries) put(dict, key, value);
  return dict;
}

Value shaped(const YamlNode& given, Entries defaults) {
  const Value values = given.mapping();
  Value dict = Value::dict();
  for (const auto& [key, fallback] : defaults) put(dict, key, values[key].is_nothing() ? fallback : values[key]);
  return dict;
}

Value overlay(const Value& under, const Value& over) {
  Value dict = Value::dict();
  if (under.is_dict()) dict.as_dict().update(under.as_dict());
  if (over.is_dict()) dict.as_dict().update(over.as_dict());
  return dict;
}

Value deep_overlay(const Value& under, const Value& over) {
  Value dict = overlay(under, over);
  if (!under.is_dict() || !over.is_dict()) return dict;
  for (const auto& [key, upper] : over.as_dict()) {
    const Value* lower = under.as_dict().find_key(key);
    if (lower == nullptr || lower->kind() != upper.kind()) continue;
    if (upper.is_dict()) dict.as_dict().set_key(key, deep_overlay(*lower, upper));
    if (upper.is_list()) dict.as_dict().set_key(key, jinja::binary(jinja::BinaryOp::kAdd, upper, *lower));
  }
  return dict;
}

Strings sorted_set(Strings texts) {
  std::ranges::sort(texts);
  texts.erase(std::unique(texts.begin(), texts.end()), texts.end());
  return texts;
}

void allow_keys(const YamlNode& node, std::initializer_list<std::string_view> keys) {
  for (const YamlNode& entry : node.entries()) {
    if (std::ranges::find(keys, entry.key()) != keys.end()) continue;
    const Strings names(keys.begin(), keys.end());
    const std::string near = suggest(entry.key(), names);
    throw entry.error(fmt::format("The key '{}' is not allowed here.", entry.key()))
        .hint(near.empty() ? fmt::format("Check its indentation. The keys here are: {}.", join(names, ", ")) : near);
  }
}

std::string dataclass_repr(std::string_view type, const Value& fields, std::string_view choice,
                           std::string_view choice_type, std::string_view member) {
  if (!fields.is_dict()) return "None";
  Strings parts;
  for (const auto& [key, value] : fields.as_dict()) {
    const std::string text = jinja::repr(value);
    parts.push_back(key.as_string() == choice ? fmt::format("{}=<{}.{}: {}>", choice, choice_type, member, text)
                                              : fmt::format("{}={}", key.as_string(), text));
  }
  return fmt::format("{}({})", type, join(parts, ", "));
}

}  // namespace flowstone
