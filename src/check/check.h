#pragma once

#include <string>
#include <vector>

#include "check/rules.h"
#include "context/session.h"

namespace flowstone::check {

struct Report {
  std::vector<Finding> findings;  ///< Without those that the model silences.
  std::string obstacle;           ///< Why the query could not be analysed, or "".
};

/// Whether the node is a model that is ever built by increments.
bool applies_to(const Node& node);
/// Renders the model as for an increment, whether or not its table exists, and judges that query. It writes nothing to
/// the database. Throws for a mistake in the model's configs.
Report check_model(Session& session, Node& node);
/// Prints the findings for a model that is being built. It sends no statement for a query whose tokens show that it is
/// sound, and says nothing of one that cannot be analysed. `is_increment` says whether the node was rendered for an
/// increment.
void warn_of_drift(Session& session, const Node& node, bool is_increment);
/// Prints one finding.
void report(Events& events, const Node& node, const Finding& finding);

}  // namespace flowstone::check
