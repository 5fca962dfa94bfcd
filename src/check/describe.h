#pragma once

#include "check/rules.h"
#include "context/session.h"

// What a model's configs say of how its batches are applied. Nothing here sends a statement.
namespace flowstone::check {

/// Without its probes, which the database has to parse.
Model describe(Session& session, const Node& node);
/// The model's pre-hooks as for an increment, and the statements that their macros send.
Strings rehearse_hooks(Session& session, const Node& node);

}  // namespace flowstone::check
