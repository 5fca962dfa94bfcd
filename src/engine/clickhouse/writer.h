#pragma once

#include <memory>

#include "engine/writer.h"

namespace flowstone::clickhouse {

/// ClickHouse rolls nothing back. So rows are staged in ordinary tables that the claim guards, and are published by one
/// exchange of names, or through a journal that the next run can finish.
std::unique_ptr<Writer> make_writer(NodeBuild& build);

}  // namespace flowstone::clickhouse
