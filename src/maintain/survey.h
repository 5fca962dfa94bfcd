#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/watcher.h"
#include "sql/tree.h"

namespace flowstone::maintain {

/// Indexes in Survey::inputs.
using InputSet = std::set<std::size_t>;

/// All that decides a query's rows.
struct Survey {
  /// What a name or a function in `from` means, unless it is a CTE or reads nothing.
  struct Meaning {
    std::size_t input = 0;
    const sql::Query* view = nullptr;  ///< If set, it is a view with this query, and `input` means nothing.
    bool is_opaque = false;
  };
  struct Reads {
    InputSet all;
    InputSet in_expressions;  ///< Those that a subquery reads outside of `from`.
  };

  const sql::Query& query() const { return trees.front().query; }

  std::string text;             ///< The query, and those of the views below it.
  std::vector<Watched> inputs;  ///< Tables and files.
  std::vector<Watched> views;

  // The rest is for find_keys().
  std::string unpatchable;  ///< Why no input has a key, or "".
  std::deque<sql::Tree> trees;
  std::map<const sql::Input*, Meaning> meanings;
  std::map<const sql::Query*, Reads> reads;
  std::set<std::string> aliases;  ///< The names given outside of a select list, in lower case.
};

/// Throws a Doubt if the same inputs may not give the same rows, or if an input is of a kind that cannot be watched.
Survey survey(Database& db, Watcher& watcher, std::string_view query);
/// The same for reading all of a relation.
Survey survey(Database& db, Watcher& watcher, const Relation& relation);

}  // namespace flowstone::maintain
