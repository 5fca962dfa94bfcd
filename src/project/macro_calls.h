#pragma once

#include "context/macros.h"

namespace flowstone {

/// The unique ids of the macros that this one calls, by name or through `adapter.dispatch`, in order of first use.
/// Read from its text, so that the macros of packages need not be compiled unless they are used.
Strings macros_called(const MacroIndex& index, const Macro& macro);

}  // namespace flowstone
