#pragma once

#include "engine/view_target.h"
#include "verify/verified_model.h"

namespace flowstone::verify {

/// Compares the table that a prepared materialized view writes to with the queries of all the views that write to it.
Verdict verify_target(VerifiedModel& verified, ViewTarget& target);

}  // namespace flowstone::verify
