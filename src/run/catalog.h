#pragma once

#include <span>

#include "context/runtime.h"

namespace flowstone {

/// What the database says of the project's relations, as catalog.json has it.
struct CatalogReport {
  Value nodes = Value::dict();    ///< The entries of models, seeds and snapshots, by unique id.
  Value sources = Value::dict();  ///< The entries of sources, by unique id.
  Strings errors;                 ///< One for each database that could not be asked.
};

/// Calls `get_catalog` or `get_catalog_relations` once for each database. Nodes that have no relation are left out.
CatalogReport read_catalog(Runtime& runtime, std::span<const Node* const> nodes);

}  // namespace flowstone
