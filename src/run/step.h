#pragma once

#include <functional>
#include <string_view>

#include "context/session.h"
#include "manifest/events.h"
#include "materialize/materialize.h"
#include "run/options.h"

namespace flowstone {

/// Does to one node what the options ask. What goes wrong is in the result: it never throws.
NodeResult run_step(Session& session, Node& node, const RunOptions& options, const Audit& audit = {});

/// Times `work` as a phase of the result. If it throws, the result becomes an error and false is returned.
bool attempt(NodeResult& result, std::string_view phase, const std::function<void()>& work);

}  // namespace flowstone
