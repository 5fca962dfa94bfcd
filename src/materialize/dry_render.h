#pragma once

#include <string>

#include "context/session.h"

namespace flowstone {

/// The model's query with its ephemeral parents, rendered as while parsing: `execute` is false, so no statement is
/// sent, and nothing is logged or stored. `incremental` is what `is_incremental()` gives. "" if it fails to render.
std::string dry_render(Session& session, const Node& node, bool incremental);

}  // namespace flowstone
