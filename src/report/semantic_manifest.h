#pragma once

#include <string>

#include "manifest/manifest.h"

namespace flowstone {

/// Writes semantic_manifest.json, which MetricFlow reads in place of the manifest.
void write_semantic_manifest(const std::string& path, const Manifest& manifest);

}  // namespace flowstone
