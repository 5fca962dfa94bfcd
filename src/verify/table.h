#pragma once

#include "verify/subject.h"

namespace flowstone::verify {

/// Compares the table of an incremental model with its query. Only a repair commits.
Verdict verify_table(Subject& subject);

}  // namespace flowstone::verify
