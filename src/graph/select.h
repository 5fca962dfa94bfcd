#pragma once

#include <functional>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "graph/selection.h"
#include "manifest/events.h"

namespace flowstone {

class State;

/// What a command asks for.
struct SelectionRequest {
  Strings select;
  Strings exclude;
  /// An entry of selectors.yml, which replaces the two above. If none of the three is given, its default one applies.
  std::string selector;
  Indirect indirect = Indirect::kEager;
  std::vector<ResourceType> types;
  bool keep_blank = false;  ///< Whether a file with no code in it counts.
  State* state = nullptr;   ///< What `--state` names, if it is given.
  /// Gives the nodes of a `column:` criterion, with its `+` and `@` applied. That takes the database.
  std::function<NodeSet(const Criterion&)> by_column;
};

/// The enabled nodes that the request names. Warns of each word that matches nothing.
NodeSet select_nodes(const Graph& graph, const SelectionRequest& request, Events& events);

}  // namespace flowstone
