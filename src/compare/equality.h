#pragma once

#include "context/session.h"
#include "engine/comparer.h"

namespace flowstone::compare {

/// How the table compares with what it would hold if it had been given the rows of these queries, but for the
/// `ignored` columns. It writes only temporary tables.
Likeness compare_rows(Session& session, const Relation& table, const Strings& queries, const Strings& ignored);

}  // namespace flowstone::compare
