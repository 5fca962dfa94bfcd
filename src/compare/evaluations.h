#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compare/layout.h"
#include "compare/sums.h"
#include "compare/view_inliner.h"
#include "context/session.h"

namespace flowstone::compare {

/// A query as a run would send it that started so many seconds later, under another id. With 0 it is as it was given.
using Variant = std::function<std::string(std::int64_t seconds)>;
/// The variants of queries that cannot be rendered again.
std::vector<Variant> variants_of(const Session& session, const Strings& queries);

/// The fields whose values are not the same in some sources.
struct Unsteady {
  std::vector<std::size_t> places;
  Strings names;
  Strings uniform;  ///< The fields that have one value in each source, and so differ in every row.
};

/// Evaluates a table's queries again, in variants that are as right as the original, and finds the fields that change.
class Evaluations {
 public:
  /// The rows of all the `queries` belong in the table.
  Evaluations(Session& session, const Layout& layout, std::vector<Variant> queries);

  /// A source with the rows of all the queries, in the layout's columns, as a run would get them that started so many
  /// seconds later. The views that they read are written into it, so that a rewrite of its text reaches them too.
  std::string source(std::int64_t seconds = 0);
  /// Two sources, with the aggregates that go by the order of their rows at either end of what they may give. None if
  /// there are no such aggregates. `only_gathering` is as for with_aggregates_at().
  const Strings& extremes(bool only_gathering);
  /// Whether the engine can evaluate a source that has been rewritten.
  bool accepts(const std::string& source) const;

  /// Whether the text of a query reads the clock, random numbers or the invocation.
  bool looks_volatile() const;
  bool has_ordered_subquery();
  /// Whether some query adds up the values of this column.
  bool is_sum(std::string_view column);

  /// Nothing if the sources differ in their number of rows.
  std::optional<Unsteady> unsteady(const std::vector<Field>& fields, const Strings& sources) const;
  /// Compares whole rows, which costs far less than to compare each field.
  bool are_equal(const Strings& sources) const;

 private:
  /// The query with this index, with its views written into it if the engine takes that.
  std::string inlined(std::size_t query, std::int64_t seconds);

  Session& session_;
  const Layout& layout_;
  const Comparer& comparer_;
  const SqlSyntax syntax_;
  const std::vector<Variant> queries_;
  ViewInliner inliner_;
  std::vector<std::optional<bool>> inlines_;        ///< For each query, whether the engine takes it with its views.
  std::vector<Columns> given_;                      ///< The columns of each query, once they are needed.
  std::vector<Sums> sums_;                          ///< The sums of each query, once they are needed.
  std::array<std::optional<Strings>, 2> extremes_;  ///< What extremes() gave, by its argument.
};

}  // namespace flowstone::compare
