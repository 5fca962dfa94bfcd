#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sql/tokens.h"
#include "sql/tree.h"

namespace flowstone::sql {

/// A value in an engine's serialized tree. Unlike a template's JSON, it knows its place in the text, and a number keeps
/// all its digits. The text must outlive it.
struct Json {
  /// Throws for a text that is not JSON, or is nested too deep for a tree.
  static Json read(std::string_view text);

  std::string_view key;  ///< Its name in the object around it.
  std::string_view raw;  ///< Its text. Empty for a member that is missing.
  std::size_t offset = 0;
  std::vector<Json> items;  ///< An array's elements, or an object's members.

  /// A member that is missing has no text and no items.
  const Json& operator[](std::string_view name) const;
  /// A string without its quotes and escapes; any other value as it is written.
  std::string text() const;
  Strings texts() const;
  /// False for `false`, `null`, an empty array or object, and a missing member.
  bool is_set() const;
  /// The place of this object, and its members that are set but are in none of the lists. A list has words with spaces
  /// between: `name` for a member that the tree models, or `name=value` for a value that adds nothing.
  Source source(std::initializer_list<std::string_view> known) const;

  /// What a table gives for this value's text, or else the fallback.
  template <typename Result>
  Result choose(std::initializer_list<std::pair<std::string_view, Result>> table, Result fallback) const {
    const std::string own = text();
    for (const auto& [name, result] : table) {
      if (name == own) return result;
    }
    return fallback;
  }
};

}  // namespace flowstone::sql
