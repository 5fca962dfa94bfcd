#pragma once

#include "verify/verified_model.h"

namespace flowstone::verify {

/// Compares the table of an incremental model with its query. Only a repair commits.
Verdict verify_table(VerifiedModel& verified);

}  // namespace flowstone::verify
