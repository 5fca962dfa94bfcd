#pragma once

#include <cstdint>

#include "context/context.h"
#include "context/session.h"

namespace flowstone {

/// The first rows of a seed's file as a table, typed as they would be loaded. A negative limit gives all.
Value seed_table(Session& session, const Node& node, std::int64_t limit);

/// Gives a seed's context the function `load_agate_table`.
void offer_seed_table(Context& context);

/// A seed's file as it would be loaded, found with no write.
struct SeedOutlook {
  Columns columns;
  std::string query;  ///< For its rows. "" if it has none, or too many for one statement.
  std::int64_t rows = 0;
};
SeedOutlook foresee_seed(Session& session, const Node& node);
/// Throws if a view has the seed's name.
void check_seed_relation(Session& session, const Relation& relation);

}  // namespace flowstone
