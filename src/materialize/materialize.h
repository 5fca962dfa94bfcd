#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "context/context.h"
#include "context/session.h"
#include "engine/node_build.h"

// All that a run does to one node. Each function throws Error, with the node as its subject, and leaves no
// transaction open. Different nodes may be handled at once, each with a session of its own.
namespace flowstone {

/// Opens the node's write and then renders it, since its query may read its own table. It commits what the template
/// began. A microbatch model is not rendered here, but for each of its batches.
void open_and_compile(Session& session, Node& node);

/// Makes the schemas that these nodes will write to.
void create_schemas(Session& session, std::span<const Node* const> nodes);

/// Claims the node's relation, and finishes or clears up what a killed run left. It comes before the node is rendered,
/// since the query may read that relation. It does nothing for a node that writes no relation, or the second time.
void open_write(Session& session, Node& node);

/// Looks at a relation as it would be once its write is published, and throws to keep that from happening. `preview` is
/// a work table, or the relation itself inside the node's transaction.
using Audit = std::function<void(const Relation& preview)>;

/// Builds a compiled model, or loads a seed, with its hooks. Refuses by name what is not supported. The audit is called
/// at most once, and not at all by a materialization that does not stage its write.
Response materialize(Session& session, Node& node, const Audit& audit = {});

/// Renders and runs an `on-run-start` or `on-run-end` hook. `names` is a dict of what the context gets besides:
/// `results`, `schemas` and `database_schemas`.
Response run_operation_hook(Session& session, Node& node, const Value& names);

/// The first rows of a compiled node's query, or of a seed's file, as a table of context/table.h. A negative limit
/// gives all.
Value preview(Session& session, Node& node, std::int64_t limit);

}  // namespace flowstone
