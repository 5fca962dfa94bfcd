#pragma once

#include <string>

#include "verify/verified_model.h"

namespace flowstone::verify {

/// Of the table that a prepared materialized view writes to.
std::string target_name(VerifiedModel& verified);
/// Compares that table with the queries of all the views that write to it.
Verdict verify_target(VerifiedModel& verified);

}  // namespace flowstone::verify
