#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/connection.h"

namespace flowstone {

struct Node;

struct Column {
  std::string name;
  std::string type;  ///< As the database spells it.
};

using Columns = std::vector<Column>;

/// Null if there is none. Names match whatever their letter case.
const Column* find_column(const Columns& columns, std::string_view name);
Strings column_names(const Columns& columns);

struct ColumnChanges {
  Columns add;
  Columns retype;  ///< With the new types.
  Columns drop;

  bool empty() const { return add.empty() && retype.empty() && drop.empty(); }
};

/// What the text of a seed's column was found to hold.
enum class SeedType : std::uint8_t { kInteger, kBigInteger, kHugeInteger, kFloat, kBoolean, kDate, kTimestamp, kText };

enum class TypeFamily : std::uint8_t { kNull, kInteger, kFloat, kDecimal, kDate, kTimestamp, kText, kOther };

/// One batch of an incremental model, staged and ready to apply.
struct Increment {
  std::string target;  ///< Both as SQL.
  std::string batch;
  jinja::Value unique_key;  ///< As configured.
  Columns columns;          ///< Those to write.
  Strings predicates;
  jinja::Value config;
};

/// The facts that shared code may ask about an engine.
struct Traits {
  char quote_character = '"';
  PartPolicy quoting;
  bool transactions = false;
};

/// The SQL of one engine. It holds no connection, so parsing can use it, and all threads share it.
class Dialect {
 public:
  virtual ~Dialect() = default;

  virtual const Traits& traits() const = 0;
  std::string quote(std::string_view name) const { return quote_name(name, traits().quote_character); }
  /// A string literal that holds exactly this text.
  virtual std::string literal(std::string_view text) const = 0;
  /// A cast that gives NULL where it cannot be made.
  virtual std::string try_cast(std::string_view expression, std::string_view type) const = 0;
  virtual TypeFamily family(std::string_view type) const = 0;
  virtual std::string_view type_name(SeedType type) const = 0;

  /// The SQL that reads a source which lives outside the database, or "" for an ordinary table.
  virtual std::string external_source(const Node& source) const = 0;

  virtual Strings list_schemas(Executor& db, std::string_view database) const = 0;
  /// Each with its identifier and type.
  virtual std::vector<Relation> list_relations(Executor& db, std::string_view database,
                                               std::string_view schema) const = 0;
  /// Asks without failing, since a failed statement can end a transaction.
  virtual bool exists(Executor& db, const Relation& relation) const = 0;
  /// The columns of a relation's name, or of a query in parentheses.
  virtual Columns describe(Executor& db, std::string_view source) const = 0;
  virtual void alter_columns(Executor& db, const Relation& table, const ColumnChanges& changes) const = 0;

  /// One value of the column that would not be the same in the other type, as text; nothing if all would be.
  virtual std::optional<std::string> changed_value(Executor& db, const Relation& table, const Column& column,
                                                   std::string_view type) const = 0;
  /// The types to try, narrowest first, for a column that must hold values of both types.
  virtual Strings wider_types(Executor& db, std::string_view a, std::string_view b) const = 0;

  /// The key by which a `merge` matches rows: `unique_key`, unless a config of the engine's names another.
  virtual jinja::Value merge_key(const jinja::Value& config) const = 0;
  /// The statements of a built-in strategy, the one that writes rows last. In a key, NULL matches NULL.
  virtual std::string strategy_sql(std::string_view strategy, const Increment& increment) const = 0;
};

}  // namespace flowstone
