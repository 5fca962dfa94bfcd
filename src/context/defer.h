#pragma once

#include <optional>
#include <string_view>

#include "context/session.h"

// Finds the relations of another environment, for `--defer` and `clone`.
namespace flowstone {

/// The entry of Node::fields that says where an earlier manifest had the node.
inline constexpr std::string_view kDeferRelation = "defer_relation";

/// Sets the field kDeferRelation on each model, seed and snapshot that has a relation in `earlier`, a manifest.json.
void add_defer_relations(Manifest& manifest, const Value& earlier);

std::optional<Relation> defer_relation(const Runtime& runtime, const Node& node);

/// What `ref()` gives for a node that is not ephemeral: under `--defer`, the other environment's relation if ours does
/// not exist, or with `--favor-state` if the node is not selected.
Relation relation_to_read(Session& session, const Node& node);

}  // namespace flowstone
