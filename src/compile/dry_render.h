#pragma once

#include <functional>
#include <string>

#include "context/context.h"
#include "context/session.h"

namespace flowstone {

/// Renders as while parsing: `execute` is false, so no statement is sent, and nothing is logged or stored.
class DryContext : public Context {
 public:
  /// `incremental` is what `is_incremental()` gives, and whether the adapter finds the model's table.
  DryContext(Runtime& runtime, const Node& node, bool incremental);
};

/// The model's query with its ephemeral parents, each rendered in a DryContext that `prepare` may add to. "" if it
/// fails to render.
std::string dry_render(Session& session, const Node& node, bool incremental,
                       const std::function<void(Context&)>& prepare = {});

}  // namespace flowstone
