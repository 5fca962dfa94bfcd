#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/lines.h"
#include "base/source.h"
#include "base/text.h"
#include "jinja/value.h"

namespace flowstone {

inline constexpr int kDeepestYaml = 200;
/// How much aliases may add to a document. A value counts 1, and 1 more for each 32 bytes of its text.
inline constexpr std::size_t kMostYamlRepeats = 2'000'000;

/// The position of each value of a document in its source. An alias shares the children of its anchor.
struct YamlLayout {
  struct Spot {
    /// The value's key if it is in a mapping, and otherwise None. With a key, the position is the key's.
    jinja::Value key;
    std::uint32_t line = 0;  ///< The line and the column count from 0. The column counts characters.
    std::uint32_t column = 0;
    std::uint32_t first_child = 0;
    std::uint32_t child_count = 0;
  };

  Place place_of(const Spot& spot) const;

  SourcePtr source;
  Lines lines{source};
  std::vector<Spot> spots;  ///< The last spot is the document's root.
};

/// A YAML value and its position, valid while a copy of its Yaml lives. A missing value has its parent's position.
class YamlNode {
 public:
  /// Makes a node with an absent value and no position.
  YamlNode() = default;

  const jinja::Value& value() const { return value_; }
  /// Whether the value is neither missing nor null.
  bool given() const { return !value_.is_nothing(); }
  /// The key that the value is under. For an item of a list, it is the list's key.
  std::string key() const;
  Place place() const;
  /// Another value at this position, such as what rendering made of this one.
  YamlNode with(jinja::Value value) const;
  YamlNode operator[](std::string_view key) const;

  // Each of these accessors checks the value's type, and throws an Error with its place if that is wrong. A value that
  // is not given counts as empty.
  std::vector<YamlNode> items() const;
  std::vector<YamlNode> entries() const;
  jinja::Value mapping() const;
  std::string text() const;
  /// Accepts a list of strings, or one string.
  Strings texts() const;
  bool flag(bool fallback) const;
  std::string one_of(std::initializer_list<std::string_view> choices) const;
  /// The entry under this key. Throws if it is not given.
  YamlNode require(std::string_view key) const;

  /// A parsing error at this position.
  Error error(std::string cause) const;
  /// A parsing error that says "'key' must be <what>, but is ...".
  Error expected(std::string_view what) const;

 private:
  friend class Yaml;
  YamlNode child(jinja::Value value, jinja::Value key, std::size_t position) const;

  const YamlLayout* layout_ = nullptr;
  const YamlLayout::Spot* spot_ = nullptr;
  jinja::Value key_;
  jinja::Value value_ = jinja::Value::absent();
};

/// A parsed YAML document that knows where its parts stand in the source. Copies share it.
class Yaml {
 public:
  Yaml() = default;
  /// Parses as PyYAML's safe loader does, with YAML 1.1 scalars, anchors and merge keys. Throws an Error with its
  /// place.
  explicit Yaml(SourcePtr source);

  const jinja::Value& value() const { return value_; }
  YamlNode root() const;
  /// The places where a mapping has a key for the second time. The document keeps the later value.
  const std::vector<Place>& repeated_keys() const { return repeated_keys_; }

 private:
  std::shared_ptr<const YamlLayout> layout_;
  jinja::Value value_;
  std::vector<Place> repeated_keys_;
};

/// A value for a message: "a list", "the text 'x'", "the number 3".
std::string describe_value(const jinja::Value& value);

/// Writes the value as PyYAML's `safe_dump` does.
std::string to_yaml(const jinja::Value& value, bool sort_keys);

}  // namespace flowstone
