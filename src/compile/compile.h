#pragma once

#include "context/context.h"
#include "context/event_time.h"
#include "context/session.h"

// From a node and a mode to SQL. Nothing here claims, recovers or writes a table. A template's own `run_query` may
// write, as in dbt, and the caller commits or rolls back what that began.
namespace flowstone {

/// The node's query with its ephemeral parents, which see the same mode. It leaves the node as it is.
/// `names` is None, or a dict of what the node's context gets besides.
Compiled render(Session& session, const Node& node, Mode mode, const Value& names = {});

/// Keeps what render() gives in Node::compiled, and writes it under target/compiled.
void render_node(Session& session, Node& node, Mode mode = Mode::kAsDeployed, const Value& names = {});

/// For the commands that only look at a node: renders it unless that is done, and rolls back what its template began.
/// An error has the node as its subject.
void compile_node(Session& session, Node& node);

/// Whether the node has a template that this run has not rendered yet.
bool awaits_render(Session& session, const Node& node);

/// A copy of a microbatch model that has this window as `model.batch`, and so has its refs filtered.
Node with_batch(Session& session, const Node& model, Window window);

}  // namespace flowstone
