#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"

// A query as its engine parsed it. The nodes are the same for every engine, and keep the letter case of all names. Each
// node also has its place in the engine's own serialized tree, from which the query is printed (sql/printer.h), so
// printing keeps even what no node models.
namespace flowstone::sql {

/// The limit on expressions, joins and queries within one another.
inline constexpr int kMaxDepth = 500;

/// Counts one level of nesting while it lives, and throws beyond kMaxDepth.
class Nesting {
 public:
  explicit Nesting(int& depth) : depth_(depth) { check(++depth_); }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting() { --depth_; }

  static void check(std::size_t depth);

 private:
  int& depth_;
};

/// Where a node came from.
struct Source {
  std::size_t offset = 0;  ///< In Tree::serialized.
  std::size_t size = 0;    ///< 0 for a node that the serialized tree does not have.
  /// The engine's names for the parts of the node that the tree does not model, such as `sample` or `final`. An
  /// analysis that must be exact has to refuse those that it does not know.
  Strings extras;
};

struct Query;
struct Sort;
struct Window;

struct Expression {
  enum class Kind : std::uint8_t {
    kLiteral,  ///< `name` is its text, without quotes.
    kColumn,   ///< If `literal` is kInteger, it names a column of the inputs by its place, and `name` is `#1` or so.
    kStar,     ///< Its arguments replace the columns that their aliases name.
    /// A function or an operator. Every engine's operators have these names: `and`, `or`, `not`, `=`, `!=`, `<`, `<=`,
    /// `>`, `>=`, `+`, `-`, `*`, `/`, `in`, `not in`, `exists`, `between`, `is null`, `is not null`, `is distinct
    /// from`, `is not distinct from`, `< any` and its like, `cast` (a value and a type), and `case` (conditions and
    /// values in turn, then the default).
    kCall,
    kLambda,  ///< Its arguments are its parameters, then its body.
    kQuery,
    kUnknown,  ///< `name` is the engine's name for the node.
  };
  enum class Literal : std::uint8_t { kNull, kBoolean, kInteger, kFraction, kString, kType, kOther };

  Kind kind = Kind::kLiteral;
  std::string name;
  Strings path;  ///< The names before the last dot of a column, a star or a function.
  std::string alias;
  std::vector<Expression> arguments;
  Literal literal = Literal::kNull;
  bool aggregate = false;           ///< Whether it calls an aggregate. Only under `group by all` is it always set.
  std::vector<Expression> filter;   ///< An aggregate's `filter (where ...)`.
  std::vector<Sort> order;          ///< The `order by` within a call's brackets.
  std::vector<Window> over;         ///< One, for a window function.
  std::vector<Query> query;         ///< One, for kQuery.
  std::vector<Expression> dropped;  ///< The columns that a star excludes or, if they have an alias, renames.
  /// For a star that gives only some columns: strings that are regular expressions, and columns. Anything else here
  /// picks them in a way that the tree does not model.
  std::vector<Expression> picks;
  Source source;
};

using Expressions = std::vector<Expression>;

/// An entry of `order by`.
struct Sort {
  enum class Nulls : std::uint8_t { kDefault, kFirst, kLast };

  Expression value;
  bool descending = false;
  Nulls nulls = Nulls::kDefault;
  bool fills = false;  ///< Whether it adds rows for the gaps between values.
};

struct Frame {
  enum class Unit : std::uint8_t { kRange, kRows, kGroups };
  struct Edge {
    enum class Side : std::uint8_t { kPreceding, kCurrent, kFollowing };

    Side side = Side::kCurrent;
    Expressions offset;  ///< One, unless the edge is unbounded or the current row.
  };

  Unit unit = Unit::kRange;
  Edge start;
  Edge end;
};

struct Window {
  std::string name;  ///< The name that a `window` clause gives it.
  std::string base;  ///< The named window that it uses or extends.
  Expressions partition;
  std::vector<Sort> order;
  std::vector<Frame> frame;  ///< At most one.
};

struct Join {
  enum class Kind : std::uint8_t { kInner, kLeft, kRight, kFull, kCross, kSemi, kAnti, kRightSemi, kRightAnti };
  /// Which of the rows that meet the condition are paired.
  enum class Match : std::uint8_t { kAll, kAny, kAsOf, kByPosition };

  Kind kind = Kind::kInner;
  Match match = Match::kAll;
  bool natural = false;
  bool hides_right = false;  ///< Whether a star leaves out the columns of the right side.
  Expressions on;            ///< At most one.
  Strings shared;            ///< The columns of `using`.
};

/// What a query reads.
struct Input {
  enum class Kind : std::uint8_t {
    kTable,  ///< A table, a view or a CTE.
    kQuery,
    kFunction,   ///< `values` has the call.
    kValues,     ///< `values` has the cells, row after row.
    kJoin,       ///< A join of its two inputs.
    kPivot,      ///< A pivot of its one input. `values` has the aggregates.
    kUnpivot,    ///< An unpivot of its one input.
    kArrayJoin,  ///< Repeats each row of its one input for the elements of the arrays in `values`.
    kUnknown,    ///< `path` has the engine's name for the node.
  };

  Kind kind = Kind::kTable;
  Strings path;
  std::string alias;
  Strings columns;           ///< New names for its first columns.
  std::vector<Query> query;  ///< One, for kQuery.
  std::vector<Input> inputs;
  Expressions values;
  Strings groups;      ///< The columns by which a pivot groups.
  Expressions spread;  ///< What a pivot makes columns of, or an unpivot rows.
  Strings made;        ///< The columns that an unpivot makes: that of the names, and then those of the values.
  Join join;
  Source source;
};

/// An entry of `with`: a CTE, or a name for one value.
struct Definition {
  std::string name;
  Strings columns;           ///< New names for a CTE's first columns.
  std::vector<Query> query;  ///< One, for a CTE.
  Expressions value;         ///< One, for a value.
  bool recursive = false;    ///< Whether the CTE may read itself.
};

struct Query {
  enum class Kind : std::uint8_t { kSelect, kUnion, kIntersect, kExcept, kUnknown };

  Kind kind = Kind::kSelect;
  std::string unknown;  ///< The engine's name for a node of kind kUnknown.
  std::vector<Definition> with;
  /// Whether a select is `distinct`, or a set operation says so or defaults to it in the grammar.
  bool distinct = false;

  std::vector<Query> branches;  ///< The branches of a set operation.
  bool by_name = false;         ///< Whether the branches' columns are matched by name.

  Expressions columns;
  std::vector<Input> from;  ///< At most one.
  Expressions where;
  Expressions group;  ///< The keys of all grouping sets.
  bool group_all = false;
  Expressions having;
  std::vector<Window> windows;
  Expressions qualify;
  Expressions first_by;  ///< `distinct on`, or `limit n by`.

  std::vector<Sort> order;
  Expressions limit;
  Expressions offset;
  Source source;

  bool is_limited() const { return !limit.empty() || !offset.empty(); }
};

struct Tree {
  Query query;
  std::string serialized;  ///< The engine's own tree.
  std::string loss;        ///< Why the query cannot be printed from that, or "".
};

Expression call(std::string name, Expressions arguments);
/// `parts` are the names between the dots.
Expression column(Strings parts);

/// A list of these nodes, which a list in braces would copy with all that they hold.
template <typename Node, typename... More>
std::vector<Node> list_of(Node first, More... more) {
  std::vector<Node> list;
  list.push_back(std::move(first));
  (list.push_back(std::move(more)), ...);
  return list;
}

}  // namespace flowstone::sql
