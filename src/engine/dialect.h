#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/connection.h"
#include "sql/tokens.h"

namespace flowstone {

class Inspector;
class LedgerStore;
struct ModelConfig;
struct Node;
enum class Strategy : std::uint8_t;

struct Column {
  std::string name;
  std::string type;  ///< As the database spells it.
};

using Columns = std::vector<Column>;

Strings column_names(const Columns& columns);

struct ColumnChanges {
  Columns add;
  Columns retype;  ///< With the new types.
  Columns drop;

  bool empty() const { return add.empty() && retype.empty() && drop.empty(); }
};

/// What the text of a seed's column was found to hold. An engine may have one type for several of these.
enum class SeedType : std::uint8_t {
  kInteger,
  kBigInteger,
  kHugeInteger,
  kShortFloat,  ///< Of 32 bits.
  kFloat,
  kBoolean,
  kShortDate,  ///< A count of days since 1970 in 16 bits.
  kDate,
  kShortTimestamp,  ///< A count of seconds since 1970 in 32 bits.
  kTimestamp,       ///< To the microsecond.
  kFineTimestamp,
  kText,
};

enum class TypeFamily : std::uint8_t { kNull, kInteger, kFloat, kDecimal, kDate, kTimestamp, kText, kOther };

/// Of a table that a foreign key refers to. A row that is referred to cannot be deleted, and these of its columns
/// cannot be assigned, not even the values that they have.
struct PinnedColumns {
  Strings referenced;
  Strings others;
};

/// One batch of an incremental model, staged and ready to apply.
struct Increment {
  std::string target;  ///< `target` and `batch` are SQL.
  std::string batch;
  jinja::Value unique_key;  ///< As configured.
  Columns columns;          ///< The columns to write.
  Strings predicates;
  jinja::Value config;
  PinnedColumns pinned;
};

/// The facts that shared code may ask about an engine.
struct Traits {
  char quote_character = '"';
  SqlSyntax syntax = SqlSyntax::kStandard;
  PartPolicy quoting;
  bool databases = true;        ///< Whether there is a level above schemas.
  bool case_sensitive = false;  ///< Of names.
  /// Whether DDL and writes can be rolled back together. Without that, work tables are ordinary tables, a relation is
  /// replaced by one atomic swap, and the Writer keeps a journal.
  bool transactions = false;
  /// Whether types are as in standard SQL, where text has a size and every type holds NULL.
  bool standard_types = true;
  /// Whether a name that is both an alias of the select and a column of its inputs means the alias.
  bool aliases_hide_columns = false;
};

/// The SQL of one engine. It holds no connection, so parsing can use it, and all threads share it.
class Dialect {
 public:
  virtual ~Dialect() = default;

  virtual const Traits& traits() const = 0;
  virtual const Inspector& inspector() const = 0;
  std::string quote(std::string_view name) const { return quote_name(name, traits().quote_character); }
  /// The query without a final semicolon or comment.
  std::string_view trim_query(std::string_view sql) const { return without_terminator(sql, traits().syntax); }
  bool same_name(std::string_view a, std::string_view b) const {
    return traits().case_sensitive ? a == b : equal_ignoring_case(a, b);
  }
  bool same_relation(const Relation& a, const Relation& b) const;
  /// Null if there is none.
  const Column* find_column(const Columns& columns, std::string_view name) const;
  /// A string literal that holds exactly this text.
  virtual std::string literal(std::string_view text) const = 0;
  /// The value of this type that a cell of a seed spells, to be inserted. The SQL fails for one that the type would
  /// refuse or wrap.
  virtual std::string parse_cell(std::string_view cell, std::string_view type) const = 0;
  /// The value as text, and NULL for NULL.
  virtual std::string to_text(std::string_view expression) const = 0;
  /// The type that also holds NULL, if there is one.
  virtual std::string nullable(std::string_view type) const { return std::string(type); }
  /// The type without what says whether it holds NULL and how it is stored.
  virtual std::string_view bare_type(std::string_view type) const { return type; }
  /// The engine's name for a type that dbt has a label for, such as `string`; any other as it is.
  virtual std::string_view translate_type(std::string_view label) const = 0;
  virtual TypeFamily family(std::string_view type) const = 0;
  virtual std::string_view type_name(SeedType type) const = 0;

  /// The SQL that reads a source which lives outside the database, or "" for an ordinary table.
  virtual std::string external_source(const Node& source) const = 0;

  /// Makes a work table with text columns of these plain names, for Connection::append. It is one that is cleared up
  /// with `owner`'s other work tables, or a temporary one, as it always is if there is no owner.
  virtual Relation text_table(Executor& db, const Relation* owner, const Strings& names) const = 0;
  /// A query on one line that has these columns and no row.
  virtual std::string no_rows(const Columns& columns) const = 0;
  /// What follows `from` for rows of text with these plain names. Each row is a list of literals in brackets.
  virtual std::string text_rows(const Strings& names, std::string_view rows) const = 0;

  /// Each relation has its type.
  virtual std::string drop_sql(const Relation& relation) const = 0;
  virtual std::string rename_sql(const Relation& from, const Relation& to) const = 0;
  virtual void alter_columns(Executor& db, const Relation& table, const ColumnChanges& changes) const = 0;

  /// The incremental strategy that the engine runs for these configs. Throws for configs that do not go together.
  virtual Strategy strategy(const ModelConfig& config) const = 0;
  /// The columns and expressions by which the strategy matches rows, if it matches any.
  virtual Strings key(Strategy strategy, const ModelConfig& config) const = 0;
  /// With transactions: the statements of a built-in strategy, the one that writes rows last. NULL matches NULL in a
  /// key.
  virtual std::string strategy_sql(std::string_view strategy, const Increment& increment) const;

  /// The condition that a date or a timestamp is at least `start` and before `end`, both in microseconds since 1970. It
  /// holds whatever the session's time zone: a date, or a timestamp with no zone, counts as UTC.
  virtual std::string within(std::string_view time, std::int64_t start, std::int64_t end) const = 0;
  virtual const LedgerStore& ledger_store() const = 0;
};

}  // namespace flowstone
