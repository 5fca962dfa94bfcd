#pragma once

#include <string>

#include "manifest/invocation.h"
#include "manifest/manifest.h"
#include "manifest/relation.h"

namespace flowstone {

/// Writes manifest.json, in dbt's schema v12.
void write_manifest(const std::string& path, const Manifest& manifest, const Invocation& invocation,
                    std::string_view engine_type, PartPolicy quoting);

}  // namespace flowstone
