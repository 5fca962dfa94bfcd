#pragma once

#include <string>
#include <vector>

#include "project/parser.h"

// The nodes that have code of their own. Each is rendered once here, to learn its refs and its config.
namespace flowstone {

/// Reads the models, snapshots, analyses, singular tests, seeds, functions and `on-run-*` hooks. The drafts still need
/// settle().
Drafts read_code_files(Parser& parser, std::vector<FileFinder>& finders);
/// Sets this Jinja as the draft's code, and renders it to find its refs and its config.
void parse_sql(Worker& worker, Draft& draft, SourcePtr source);
/// Sets this Python as the draft's code, and reads its calls of `dbt.ref`, `dbt.source` and `dbt.config`.
void parse_python(Worker& worker, Draft& draft, SourcePtr source);

}  // namespace flowstone
