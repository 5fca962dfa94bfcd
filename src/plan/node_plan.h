#pragma once

#include <cstddef>
#include <string>

#include "context/session.h"
#include "engine/comparer.h"
#include "plan/forecast.h"

namespace flowstone::plan {

/// What a build would do to a node, or to any of a node's inputs, as far as the nodes below must know.
struct Effect {
  // Each is null, or the nearest node of which it holds.
  const Node* changed = nullptr;      ///< Its rows may change.
  const Node* redefined = nullptr;    ///< Its logic has changed.
  const Node* unbound = nullptr;      ///< Its next columns are not known.
  const Node* unevaluated = nullptr;  ///< Under `--diff`: its next rows are not known.

  void add(const Effect& other);
};

/// What a node's plan needs besides the node.
struct Setting {
  Effect inputs;
  const StoredView* view = nullptr;  ///< The view that the database has under the node's name, or null.
  const Columns* table = nullptr;    ///< The columns of the table that has the node's name, if they are known.
  const Strings& hook_names;         ///< What the project's start hooks would have made, in lower case.
  Comparer* comparer = nullptr;      ///< Set under `--diff`.
  std::size_t serial = 0;            ///< The node's position in the manifest.
};

/// Fills in the forecast of a model, a seed, a snapshot or a data test, and tells the runtime's Outlook what would
/// become of its relation. It throws what would stop the build.
Effect plan_node(Session& session, Node& node, const Setting& setting, Forecast& forecast);

/// The names that these statements would create or attach, in lower case.
Strings names_made_by(const Strings& statements, SqlSyntax syntax);

}  // namespace flowstone::plan
