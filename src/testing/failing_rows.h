#pragma once

#include <string>

#include "context/session.h"

namespace flowstone {

/// A few of the rows that fail a test which has run, as a table for the terminal, with secrets scrubbed. It is "" if
/// there are none or the database refuses, which inside a transaction may end that. `stored` says whether the test's
/// own relation has the rows.
std::string failing_rows(Session& session, Node& test, bool stored);

}  // namespace flowstone
