#pragma once

#include "manifest/events.h"
#include "manifest/manifest.h"

// Contracts against those of an earlier manifest.json. A change that would break a model's readers is an error if the
// model has versions, and else a warning.
namespace flowstone {

/// `enforced` is the types of constraint that the engine enforces: only losing one of those breaks anything.
bool contract_changed(const Node& node, const Value& earlier_node, const Strings& enforced, Events& events);

/// For the models with a contract that are now deleted, renamed or disabled.
void check_removed_contracts(const Manifest& manifest, const Value& earlier, Events& events);

}  // namespace flowstone
