#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "materialize/materialize.h"

namespace flowstone {

struct TestOutcome {
  Response response;
  std::int64_t failures = 0;
  bool should_warn = false;   ///< `warn_if` holds.
  bool should_error = false;  ///< `error_if` holds. Severity is the caller's to apply.
};

/// Runs a compiled data test.
TestOutcome run_data_test(Session& session, Node& node);

/// The query for the rows that fail a compiled test, under its `limit`.
std::string failures_query(Session& session, Node& node);

/// Replaces the test's stored failures with a table or a view of this query.
void store_failures(Session& session, Node& node, std::string_view type, const std::string& query);

/// Failing rows that are kept in memory, as text, while the transaction that found them is rolled back.
class CarriedFailures {
 public:
  /// Reads a relation's name, or a query in parentheses.
  CarriedFailures(Session& session, const std::string& source);

  /// Replaces the test's stored failures with a table of these rows, with the types that they had.
  void store(Session& session, Node& node) const;

 private:
  Columns columns_;
  std::vector<jinja::Values> rows_;
};

}  // namespace flowstone
