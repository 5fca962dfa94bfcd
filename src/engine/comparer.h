#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "engine/dialect.h"
#include "manifest/target.h"

// What `verify` needs of an engine. A *source* is SQL that can follow `from`.
namespace flowstone {

/// One table, as its engine keeps it.
class Store {
 public:
  /// Rows that win where the engine would keep any one of several.
  struct Favourites {
    std::string source;  ///< "" for none.
    Strings columns;     ///< By which a row is known.
  };

  virtual ~Store() = default;

  /// The table's rows as a source, fully merged, and without those that are about to expire.
  virtual std::string rows() const = 0;
  /// What rows() would be if the table had been given the rows of these queries, by the names of their columns. They
  /// are put in the temporary table `name`.
  virtual std::string imitate(Executor& db, std::string_view name, const Strings& queries,
                              const Favourites& favourites) const = 0;
  /// Takes out the rows whose `identity` the query `doomed` gives, and adds those of the other queries, which give
  /// `columns`. It fires no materialized view. It joins the open transaction, or else Dialect::recover() can finish it
  /// from any point. Needs the claim.
  virtual void rewrite(Executor& db, std::string_view identity, std::string_view doomed,
                       const Strings& queries) const = 0;

  std::string unmerged;   ///< A source to read in place of the table's name, beside temporary tables; or "".
  Columns columns;        ///< Those that an insert writes.
  std::string obstacle;   ///< Why its rows cannot be compared; "" if they can.
  bool imitated = false;  ///< Whether rows() can differ from what was inserted.
  bool merges = false;    ///< Whether rows with the same `key` become one.
  bool adds_up = false;   ///< Whether they do so by aggregation.
  Strings key;            ///< As SQL.
  Strings arbitrary;      ///< The columns whose values depend on when and in which order rows were merged.
  Strings rising;         ///< The columns whose merged value no insert lowers.
  Strings readers;        ///< The materialized views that an insert fires.
};

class Comparer {
 public:
  virtual ~Comparer() = default;

  /// A whole number that is never NULL or negative, and can be summed. Each value's `name` is SQL.
  virtual std::string hash(const Columns& values) const = 0;
  /// The SQL for what a column holds, as opposed to how: the result of an aggregate state, say. Nothing if that
  /// depends on the order of the rows behind it.
  virtual std::optional<std::string> content(const Column& column) const = 0;
  /// The type with single precision for each float in it.
  virtual std::string single_precision(std::string_view type) const = 0;
  /// The condition that a timestamp is the time at which its statement runs.
  virtual std::string is_now(const Column& value) const = 0;

  /// Gives the connection the settings that the model's query runs with. With `read_only`, what could not be rolled
  /// back is refused from then on.
  virtual void prepare(Executor& db, const jinja::Value& config, bool read_only) const = 0;
  /// Makes or replaces a temporary table.
  virtual void keep(Executor& db, std::string_view name, std::string_view query) const = 0;
  virtual std::unique_ptr<Store> open(Executor& db, const Relation& table) const = 0;
};

/// For a target that make_engine() has accepted.
std::unique_ptr<Comparer> make_comparer(const Target& target, const Dialect& dialect);

/// The type, with one name for another wherever that is a word of its own.
std::string with_type_word(std::string_view type, std::string_view from, std::string_view to, SqlSyntax syntax);

}  // namespace flowstone
