#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace flowstone {

/// The suffixes of a relation that is being built, of the relation that it replaced, and of a table of rows that are
/// about to be written. Only Flowstone uses these suffixes, so it may drop any relation that has one. They end as dbt's
/// do, for tools that skip dbt's work tables.
inline constexpr std::string_view kDraftSuffix = "__flowstone__dbt_tmp";
inline constexpr std::string_view kBackupSuffix = "__flowstone__dbt_backup";
inline constexpr std::string_view kScratchSuffix = "__flowstone__dbt_new_data";

/// A flag for each part of a relation's name.
struct PartPolicy {
  bool database = true;
  bool schema = true;
  bool identifier = true;
};

/// The name of a table or view. A part that is "" is left out.
struct Relation {
  std::string database;
  std::string schema;
  std::string identifier;
  std::string type;  ///< "table", "view", "cte" or "" if unknown.
  PartPolicy quote;
  PartPolicy include;
  char quote_character = '"';
  std::string external;               ///< SQL that stands in for the name, such as a file's path in quotes.
  std::optional<std::int64_t> limit;  ///< A limit on the rows that a template reads. `--empty` sets it.
  std::string filter;                 ///< A condition on event time, set for a batch and by `--sample`.

  bool is_table() const { return type == "table"; }
  bool is_view() const { return type == "view"; }
  /// The name as it is written in a statement.
  std::string render() const;
  /// What a template prints: the name, or a subquery if there is a limit or a filter.
  std::string str() const;
  /// "schema.identifier", unquoted, for messages.
  std::string display() const;
  /// A copy of this relation with another type.
  Relation as(std::string_view new_type) const;
  /// Another relation in the same schema.
  Relation sibling(std::string name) const;
  Relation suffixed(std::string_view suffix) const { return sibling(identifier + std::string(suffix)); }
};

/// Whether the name is ASCII letters, digits and underscores, and starts with no digit.
bool is_plain_name(std::string_view name);

/// Puts the name between quote characters, and doubles any quote character inside it. Between backticks, a backslash is
/// doubled too.
std::string quote_name(std::string_view name, char quote_character);

}  // namespace flowstone
