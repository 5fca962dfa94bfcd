#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/error.h"
#include "engine/dialect.h"
#include "manifest/target.h"

// What `verify` needs of an engine. A *source* is SQL that can follow `from`.
namespace flowstone {

class NodeBuild;
class DryRun;
struct Write;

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

  std::string unmerged;  ///< A source to read in place of the table's name, beside temporary tables; or "".
  Columns columns;       ///< The columns that an insert writes.
  std::string obstacle;  ///< Why its rows cannot be compared; "" if they can.
  /// Whether all statements see the table as it was at one moment, and the clock as well. If not, other programs may
  /// write between two of them.
  bool is_isolated = false;
  bool imitated = false;  ///< Whether rows() can differ from what was inserted.
  bool merges = false;    ///< Whether rows with the same `key` become one.
  bool adds_up = false;   ///< Whether they do so by aggregation.
  Strings key;            ///< As SQL.
  Strings arbitrary;      ///< The columns whose values depend on when and in which order rows were merged.
  Strings summed;         ///< The columns whose values the engine adds up when it merges rows.
  Strings rising;         ///< The columns whose merged value no insert lowers.
  Strings readers;        ///< The materialized views that an insert fires.
};

/// How a table compares with the rows of some queries.
enum class Likeness : std::uint8_t {
  kDifferent,  ///< Or they cannot be compared.
  kAlike,      ///< Equal except in values that two evaluations need not agree on, such as those of `now()`.
  kSame,
};

/// A view, as the database has it.
struct StoredView {
  Strings path;              ///< The parts of its full name.
  bool is_nearby = false;    ///< Whether the last part alone names it.
  std::string column_names;  ///< The list in brackets that renames the query's columns, or "".
  std::string query;
};

/// A call of an aggregate function in the text of a query.
struct AggregateCall {
  std::string name;             ///< In lower case.
  std::string_view text;        ///< From the name to the last bracket.
  std::string_view inside;      ///< What the last pair of brackets holds.
  std::string_view subject;     ///< The first argument.
  bool has_parameters = false;  ///< Whether another pair of brackets comes before the arguments.
  bool has_order = false;       ///< Whether it has its own `order by`.
};

/// The two ends of what an aggregate may give where the order of its rows is open. Each is SQL to replace its call.
struct Extremes {
  std::string low;
  std::string high;
  bool gathers = false;  ///< Whether the two hold the same values, and differ only in their order.
};

class Comparer {
 public:
  /// SQL for one place in some lists, given the SQL for their elements there.
  using Term = std::function<std::string(const Strings& elements)>;

  using NamedLists = std::vector<std::pair<std::string, std::string_view>>;

  virtual ~Comparer() = default;

  /// A whole number that is never NULL or negative, and can be summed. Each value's `name` is SQL. Values that differ
  /// share it only by chance, one time in 2^63.
  virtual std::string hash(const Columns& values) const = 0;
  /// The SQL for what a column holds, as opposed to how: the result of an aggregate state, say. Nothing if that
  /// depends on the order of the rows behind it.
  virtual std::optional<std::string> content(const Column& column) const = 0;
  /// The type with single precision for each float in it.
  virtual std::string single_precision(std::string_view type) const = 0;
  /// The condition that a timestamp is the time at which its statement runs.
  virtual std::string is_now(const Column& value) const = 0;
  /// The value as a double if it is a number, or a text that spells one; else NULL.
  virtual std::string as_double(std::string_view value) const = 0;
  /// An aggregate of `term` plus a double if it adds up floats, and as it is if not. It keeps its type.
  virtual std::string plus_if_float(std::string_view value, std::string_view term, std::string_view amount) const = 0;
  /// What a column of this type holds if an insert leaves it out.
  virtual std::string blank(std::string_view type) const = 0;

  /// The type of a list of such elements.
  virtual std::string list_of(std::string_view type) const = 0;
  /// A list with the term for each place in some lists of one length.
  virtual std::string map_over(const Strings& lists, const Term& term) const = 0;
  /// The sum of a list of numbers that has no NULL.
  virtual std::string sum_of(std::string_view list) const = 0;
  /// A query with one row for each place in some lists of one length, for each row of the source. Each list is SQL,
  /// and comes with the name for its element. `kept` is a select list of other columns to give.
  virtual std::string spread(std::string_view kept, const NamedLists& lists, std::string_view source) const = 0;
  /// A list with its elements in order, or a text with the pieces between its separators in order. `separator` is
  /// SQL, and "" for a list. Nothing for a value of another type.
  virtual std::optional<Column> sorted(const Column& value, std::string_view separator) const = 0;
  /// Nothing if the order of its rows does not matter to the function, or it is no aggregate.
  virtual std::optional<Extremes> extremes(const AggregateCall& call) const = 0;
  /// For an `order by`: a value that tells apart any two rows that its query reads, if they differ.
  virtual std::string whole_row() const = 0;

  /// The views that have one of these names, in any schema.
  virtual std::vector<StoredView> views(Executor& db, const Strings& names) const = 0;
  /// The columns of all tables by their rendered names, if one statement can tell what describing each would.
  virtual std::unordered_map<std::string, Columns> table_columns(Executor& /*db*/) const { return {}; }
  /// Whether the query parses, and all its names exist. Asking ends no transaction.
  virtual bool accepts(Executor& db, std::string_view query) const = 0;

  /// Gives the connection the settings that the model's query runs with. With `read_only`, what could not be rolled
  /// back is refused from then on.
  virtual void prepare(Executor& db, const Node& model, bool read_only) = 0;
  /// If the error came from a right that the comparison needs and the user lacks, says which; else "".
  virtual std::string missing_right(const Error& /*error*/) const { return ""; }
  /// Makes or replaces a temporary table with the query's rows, and gives its name. If the user may make none, and
  /// prepare() was told that nothing is to be written, it gives the query itself as a source.
  virtual std::string hold(Executor& db, std::string_view name, std::string_view query) const = 0;
  virtual std::unique_ptr<Store> open(Executor& db, const Relation& table) const = 0;
  /// Stages a write to the store's table for a look at its outcome. `columns` are the table's, with types that hold the
  /// query's values too.
  virtual std::unique_ptr<DryRun> stage_dry_run(NodeBuild& build, const Store& store, const Write& write,
                                                const Columns& columns) const = 0;
};

/// For a target that make_engine() has accepted.
std::unique_ptr<Comparer> make_comparer(const Target& target, const Dialect& dialect);

/// A query for these columns of a source, in these types.
std::string select_cast(std::string_view source, const Columns& columns, const Dialect& dialect);
/// The type, with one name for another wherever that is a word of its own.
std::string with_type_word(std::string_view type, std::string_view from, std::string_view to, SqlSyntax syntax);

}  // namespace flowstone
