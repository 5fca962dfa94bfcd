#pragma once

#include <memory>
#include <string_view>

#include "engine/writer.h"

namespace flowstone::clickhouse {

/// Stages edits that remove no row. It builds the table's next state in a draft, which is also the preview, and
/// publishes it by one exchange. So readers see all of the edits and column changes or none, and the cost grows with
/// the table. A project's script gets a draft only if a preview is asked for.
std::unique_ptr<Staged> stage_by_copy(NodeBuild& build, Writer& writer, Edits edits);

/// Writer::work_table.
Relation make_work_table(NodeBuild& build, Work work, std::string_view query);

}  // namespace flowstone::clickhouse
