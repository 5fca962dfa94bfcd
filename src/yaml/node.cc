#include <algorithm>

#include "base/secrets.h"
#include "jinja/ops.h"
#include "yaml/yaml.h"

namespace flowstone {

using jinja::Value;

std::string describe_value(const Value& value) {
  constexpr std::size_t kLongestShown = 60;
  if (value.is_nothing()) return "empty";
  if (value.is_list_or_tuple()) return "a list";
  if (value.is_dict()) return "a mapping";
  if (value.is_bool()) return value.as_bool() ? "true" : "false";
  if (value.is_string()) {
    const std::string_view text = value.as_string();
    const bool hidden = contains(lower(text), "password") || without_credentials_in_line(text) != text;
    return hidden || text.size() > kLongestShown ? "text" : "the text " + jinja::repr(value);
  }
  if (value.is_object()) return fmt::format("a {}", jinja::type_name(value));
  return "the number " + jinja::repr(value);
}

std::string YamlNode::key() const { return key_.is_none() ? "" : jinja::to_string(key_); }

Place YamlNode::place() const { return layout_ == nullptr ? Place{} : layout_->place_of(*spot_); }

YamlNode YamlNode::with(Value value) const {
  YamlNode node = *this;
  node.value_ = std::move(value);
  return node;
}

YamlNode YamlNode::child(Value value, Value key, std::size_t position) const {
  YamlNode node;
  node.layout_ = layout_;
  node.spot_ =
      spot_ != nullptr && position < spot_->child_count ? &layout_->spots[spot_->first_child + position] : spot_;
  node.key_ = std::move(key);
  node.value_ = std::move(value);
  return node;
}

YamlNode YamlNode::operator[](std::string_view key) const {
  const Value& value = value_[key];
  if (value.is_absent()) return child(value, {}, std::string::npos);
  // From the end, since of two equal keys the later one counts.
  for (std::size_t i = spot_ == nullptr ? 0 : spot_->child_count; i-- > 0;) {
    const Value& candidate = layout_->spots[spot_->first_child + i].key;
    if (candidate.is_string() && candidate.as_string() == key) return child(value, candidate, i);
  }
  return child(value, key, std::string::npos);
}

std::vector<YamlNode> YamlNode::items() const {
  std::vector<YamlNode> nodes;
  if (!given()) return nodes;
  if (!value_.is_list_or_tuple()) throw expected("a list").hint("Start each item with '- '.");
  nodes.reserve(value_.as_list().size());
  for (const Value& item : value_.as_list()) nodes.push_back(child(item, key_, nodes.size()));
  return nodes;
}

std::vector<YamlNode> YamlNode::entries() const {
  const Value dict = mapping();
  jinja::Dict positions;
  for (std::size_t i = 0; spot_ != nullptr && i < spot_->child_count; ++i) {
    positions.set_key(layout_->spots[spot_->first_child + i].key, i);
  }
  std::vector<YamlNode> nodes;
  for (const auto& [key, value] : dict.as_dict()) {
    const Value* position = positions.find_key(key);
    nodes.push_back(child(value, key, position == nullptr ? std::string::npos : position->as_int()));
  }
  return nodes;
}

Value YamlNode::mapping() const {
  if (!given()) return Value::dict();
  if (!value_.is_dict()) throw expected("a mapping").hint("Write it as indented 'key: value' lines.");
  return value_;
}

std::string YamlNode::text() const {
  if (given() && !value_.is_string()) {
    const bool nested = value_.is_dict() || value_.is_list();
    throw expected("text").hint(nested ? "Give one value, and quote it if it contains ': '." : "Put it in quotes.");
  }
  return given() ? std::string(value_.as_string()) : "";
}

Strings YamlNode::texts() const {
  if (value_.is_string()) return {text()};
  Strings found;
  for (const YamlNode& item : items()) found.push_back(item.text());
  return found;
}

bool YamlNode::flag(bool fallback) const {
  if (given() && !value_.is_bool()) throw expected("true or false").hint("Write it without quotes.");
  return given() ? value_.as_bool() : fallback;
}

std::string YamlNode::one_of(std::initializer_list<std::string_view> choices) const {
  std::string choice = text();
  if (!given() || std::ranges::find(choices, choice) != choices.end()) return choice;
  const Strings names(choices.begin(), choices.end());
  throw expected("one of " + join(names, ", ")).hint(suggest(choice, names));
}

YamlNode YamlNode::require(std::string_view key) const {
  YamlNode entry = (*this)[key];
  if (entry.given()) return entry;
  for (const YamlNode& other : entries()) {
    const std::string near = suggest(other.key(), {std::string(key)});
    if (!near.empty()) throw other.error(fmt::format("'{}' is required here, and is missing.", key)).hint(near);
  }
  throw entry.error(fmt::format("'{}' is required here, and is missing.", key))
      .hint(fmt::format("Add '{}: ...'.", key));
}

Error YamlNode::error(std::string cause) const { return Error(ErrorKind::kParsing, std::move(cause)).at(place()); }

Error YamlNode::expected(std::string_view what) const {
  const bool is_item = spot_ != nullptr && spot_->key.is_none();
  const std::string subject = key_.is_none() ? "This" : fmt::format("{}'{}'", is_item ? "An item of " : "", key());
  return error(fmt::format("{} must be {}, but is {}.", subject, what, describe_value(value_)));
}

}  // namespace flowstone
