#pragma once

#include "materialize/verify/subject.h"

namespace flowstone::verify {

/// Compares the table of an incremental model with its query. Only a repair commits. `whole` is as for Subject.
Verdict verify_table(Session& session, const Node& model, Node& whole, Repair repair);

}  // namespace flowstone::verify
