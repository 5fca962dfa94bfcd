#pragma once

#include <map>
#include <string>
#include <vector>

#include "maintain/survey.h"
#include "sql/binder.h"

namespace flowstone::maintain {

/// What is known of one column of a table or a query.
struct Lineage {
  /// Equal values of two columns with the same domain are the same value. "" if it is not known, or holds no key.
  std::string domain;
  std::map<std::size_t, SliceKey> keys;  ///< For each input of which the column is a key.
};

inline constexpr std::string_view kIntegers = "integers";

/// Its values are indexes in a list of Lineage, whose first entry knows nothing.
struct Rows : sql::Result {
  InputSet reads;
};

/// Rows of which not even the columns' names are known.
inline Rows unknown_rows(InputSet reads) { return {{.rest = {0}}, std::move(reads)}; }

/// The rows of one select, given those of its sides. It adds its columns to `lineages`.
Rows select_rows(const sql::Query& query, const std::vector<Rows>& sides, const Survey& survey, const Dialect& dialect,
                 std::vector<Lineage>& lineages);

}  // namespace flowstone::maintain
