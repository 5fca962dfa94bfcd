#pragma once

#include <functional>

#include "materialize/build.h"

namespace flowstone {

/// Takes edits of the node's table through the audit, and publishes them together with the changes to its columns.
void publish_edits(Build& build, Edits edits, const Fit& fit = {});

/// The edits that `macros` make by writing to `this`. Where the engine gives them a copy to write to, the build's
/// context puts that in the table's place in each statement that a template sends.
Edits edits_by_macros(Build& build, std::function<void()> macros);

}  // namespace flowstone
