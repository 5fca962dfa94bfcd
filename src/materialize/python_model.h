#pragma once

#include <memory>

#include "materialize/build.h"

namespace flowstone {

bool is_python(const Node& node);

/// Throws unless the engine can run this Python model.
void check_python(const Runtime& runtime, const Node& node);

/// Runs the model's code, after its pre-hooks. Python sees what is committed, and with `has_own_edits` also what the
/// open transaction has done to the model's own table.
std::unique_ptr<PythonRows> run_python(Build& build, bool has_own_edits);

}  // namespace flowstone
