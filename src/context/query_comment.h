#pragma once

#include "context/runtime.h"
#include "engine/query_comment.h"

namespace flowstone {

/// The comment for the statements of a node, or of none. During a run, hold Runtime::template_lock if
/// has_query_template() says so: dbt's default comment needs no template.
QueryComment query_comment(Runtime& runtime, const Node* node);
bool has_query_template(const Runtime& runtime);

}  // namespace flowstone
