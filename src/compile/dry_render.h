#pragma once

#include <functional>
#include <string>

#include "context/context.h"
#include "context/session.h"

namespace flowstone {

/// Renders as while parsing: `execute` is false, so no statement is sent, and nothing is logged or stored.
class DryContext : public Context {
 public:
  /// `model` is the one that the mode speaks of, if that is not the node. Without a database, no mode is as deployed.
  DryContext(Runtime& runtime, const Node& node, Mode mode, const Node* model = nullptr);
};

/// A dict of names for a context whose template is to log and print nothing.
Value quiet_names();

/// The model's query with its ephemeral parents, each rendered in a DryContext that `prepare` may add to. "" if it
/// fails to render.
std::string dry_render(Session& session, const Node& node, Mode mode,
                       const std::function<void(Context&)>& prepare = {});

}  // namespace flowstone
