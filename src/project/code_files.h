#pragma once

#include <string>
#include <vector>

#include "project/parser.h"

// The nodes that have code of their own. Each is rendered once here, to learn its refs and its config.
namespace flowstone {

/// Models, snapshots, analyses, singular tests, seeds, functions and `on-run-*` hooks, not yet settled.
Drafts read_code_files(Parser& parser, std::vector<FileFinder>& finders);
/// Gives the draft this Jinja as its code, and renders it.
void parse_sql(Worker& worker, Draft& draft, SourcePtr source);
/// Gives the draft this Python as its code, and reads its calls of `dbt.ref`, `dbt.source` and `dbt.config`.
void parse_python(Worker& worker, Draft& draft, SourcePtr source);

}  // namespace flowstone
