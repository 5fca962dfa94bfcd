#pragma once

#include <string>

#include "context/session.h"

// The hashes that the first release wrote to the ledger. They must come out as they did then, to tell whether the SQL
// of a table that it built has changed.
namespace flowstone {

/// A hash of the files that feed the model.
std::string first_files_hash(Session& session, const Node& model);
/// A hash of the model's query as rendered for a full build; "" if it fails to render.
std::string first_logic_hash(Session& session, const Node& model);

}  // namespace flowstone
