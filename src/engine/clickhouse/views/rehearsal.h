#pragma once

#include <optional>

#include "engine/clickhouse/views/change.h"
#include "engine/clickhouse/views/server.h"
#include "engine/intent.h"

// What `plan` finds out about materialized views. The code that deploys them runs as it does in a build, and makes the
// same decisions and refusals. Where it would write, a Server that has a `rehearsal` takes a note.
namespace flowstone::clickhouse::views {

struct Rehearsal {
  Columns given;    ///< Those of the node's query.
  Columns columns;  ///< Those of the node's relation.
  Strings steps;
  bool rebuilds = false;   ///< Whether a new table would take the target's place.
  bool requeries = false;  ///< Whether a view would get another query in place.
};

/// Stands in for apply(). `has_new_table` says that the node's query gives the table that replaces the target.
void rehearse(Server& server, const Deployment& deployment, Change change, bool has_new_table);

/// Writer::intent.
std::optional<Intent> intent_of(NodeBuild& build, const Columns& given);
/// Writer::steps_around.
Strings steps_around(NodeBuild& build, const Intent& intent);

}  // namespace flowstone::clickhouse::views
