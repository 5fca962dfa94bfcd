#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/text.h"

// The shape of a query, the same for every engine: what it reads, filters, groups and ranks. Names are in lower case.
namespace flowstone::outline {

/// Of expressions and queries in one another.
inline constexpr int kMaxDepth = 400;

struct Query;

struct Expression {
  enum class Kind : std::uint8_t {
    kConstant,  ///< `name` is its text, without quotes.
    kColumn,
    kStar,
    /// A function or an operator. The rules know `and`, `or`, `not`, `in`, `exists`, `=`, `<`, `<=`, `>`, `>=`, and
    /// `cast`, whose second argument is the type's name.
    kCall,
    kWindow,
    kQuery,
  };

  Kind kind = Kind::kConstant;
  std::string name;
  std::string table;  ///< What stands before the dot of a column or a star, or "".
  std::string alias;
  std::vector<Expression> arguments;  ///< Of a star, the columns that it replaces.
  std::vector<Expression> partition;
  std::vector<Expression> order;
  bool descending = false;   ///< Of an entry in an `order`.
  bool aggregate = false;    ///< Of a call. It need only be set under `group by all`.
  std::vector<Query> query;  ///< One, for kQuery.
};

using Expressions = std::vector<Expression>;

/// An entry of `from`, or a CTE.
struct Input {
  Strings path;  ///< Of a table or a CTE; empty for a subquery, a function or a list of values.
  std::string alias;
  Strings columns;           ///< New names for its first columns.
  std::vector<Query> query;  ///< At most one.
  bool excludes = false;     ///< Whether it is the right side of an anti join.
  bool probes = false;       ///< Likewise of a semi join.
};

struct Query {
  std::vector<Input> ctes;
  Expressions scalars;  ///< Those that `with` names.

  std::vector<Query> branches;  ///< Of a union or the like, which has no more than these, its CTEs and its order.
  bool subtracts = false;       ///< Whether that is an `except`.

  Expressions columns;
  std::vector<Input> from;
  Expressions on;  ///< The conditions of the joins.
  Strings shared;  ///< The columns of their `using` lists.
  Expressions where;
  Expressions group;
  bool group_all = false;
  Expressions having;
  Expressions qualify;
  bool distinct = false;
  Expressions first_by;  ///< `distinct on`, or `limit n by`.
  Expressions order;
  bool limited = false;
};

}  // namespace flowstone::outline
