#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "check/terms.h"
#include "sql/tree.h"

// Follows an increment's rows from the filter that picks them to the query's result.
namespace flowstone::check {

/// A step of the query that looks at several rows together.
struct Step {
  enum class Kind : std::uint8_t { kWindow, kGroup, kDistinct, kFirstBy, kSelfJoin, kOrder };

  Kind kind = Kind::kWindow;
  std::string name;       ///< The name of a window's function, or of the table that is joined to itself.
  std::string cte;        ///< The name of the CTE that it is in, or "".
  bool on_batch = false;  ///< Whether it sees only the rows of the increment.
  TermSet filters;        ///< The conditions that pick those rows.
  TermSet by;             ///< Rows are looked at together if they agree in these.
  bool by_all = false;    ///< Whether that is every column, also those that the query does not name.
  TermSet values;         ///< What it works out.
  /// For a group, whether all its values are the latest row's. For a ranking, whether the latest row may come first.
  /// For a self-join, whether its condition has only equalities.
  bool plain = true;

  // What comes of its result.
  bool first_kept = false;  ///< Only the first rank is kept.
  bool compared = false;    ///< Rows that the table already has are taken out.
  bool merged = false;      ///< It is put together with the table's rows.
  bool joined = false;      ///< It picks rows of an input that is read whole.
};

/// Where the rows of a query or a subquery come from.
struct Origin {
  std::set<std::string> tables;  ///< The tables that it reads, other than the model's.
  std::optional<TermId> passed;  ///< All its incremental filters as one condition.
  bool skips_newest = false;     ///< Whether it reads the model's table without the newest rows.
};

struct Trace {
  Terms terms;
  std::vector<Step> steps;                ///< The steps that feed the result.
  std::map<std::string, TermId> columns;  ///< The result's columns that the query names, in lower case.
  TermSet result;                         ///< The terms of all its columns.
  bool is_filtered = false;               ///< Whether it has a filter for the increment, or reads the model's table.
  std::set<std::string> conditions;       ///< A signature of each condition, with and without its constants.

  Origin origin;
  std::map<TermId, Origin> subqueries;
  TermSet filters;             ///< The conditions that pick the result's rows for an increment.
  TermSet standing;            ///< The conditions that a full build has too.
  bool compared = false;       ///< Whether rows that the table already has are taken out of the result.
  std::vector<TermId> probes;  ///< The value that each probe selects.
};

/// The name under which a probe reads the query's result.
inline constexpr std::string_view kResult = "_flowstone_result";

/// The queries are simplified ones. `table` is the schema and name of the model's own. A condition picks the increment
/// if it reads that table, or if the query for a full build lacks it. `full` is the trace of that query, or null. Each
/// probe selects one expression from kResult, which puts that in the terms of the query.
Trace trace(const sql::Query& query, const Strings& table, bool case_sensitive, const Trace* full,
            const std::vector<const sql::Query*>& probes = {});

}  // namespace flowstone::check
