#pragma once

#include <string>

#include "materialize/materialize.h"

// A model's query, run on made-up rows. docs/unit-tests.md has the rules.
namespace flowstone {

struct UnitOutcome {
  Response response;
  std::string difference;  ///< "" if the model gave the expected rows.
};

/// Compiles and runs the test. It writes nothing to the database.
UnitOutcome run_unit_test(Session& session, Node& test);

}  // namespace flowstone
