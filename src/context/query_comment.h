#pragma once

#include "context/runtime.h"
#include "engine/query_comment.h"

namespace flowstone {

/// The comment for the statements of a node, or for statements outside any node. During a run, hold
/// Runtime::template_lock if has_query_template() is true. dbt's default comment needs no template, and so no lock.
QueryComment query_comment(Runtime& runtime, const Node* node);
bool has_query_template(const Runtime& runtime);

}  // namespace flowstone
