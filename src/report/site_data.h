#pragma once

#include <string>

#include "manifest/column_lineage.h"
#include "manifest/manifest.h"

namespace flowstone {

/// What the docs site shows beyond the manifest.
struct SiteFacts {
  std::string engine;
  std::string target;
  Value catalog = Value::dict();  ///< The nodes and sources of catalog.json, by unique id.
  Value outcomes;                 ///< As LastRuns::read() gives them.
  ColumnLineage lineage;
  Strings assets;  ///< The files under `asset-paths`, relative to the project.
};

/// The JSON that site/project.js describes, with no secret in it.
std::string site_data(const Manifest& manifest, const SiteFacts& facts);

}  // namespace flowstone
