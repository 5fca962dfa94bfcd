#pragma once

#include <string>

#include "verify/subject.h"

namespace flowstone::verify {

/// Of the table that a prepared materialized view writes to.
std::string target_name(Subject& subject);
/// Compares that table with the queries of all the views that write to it.
Verdict verify_target(Subject& subject);

}  // namespace flowstone::verify
