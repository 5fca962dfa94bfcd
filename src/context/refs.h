#pragma once

#include <string>
#include <utility>

#include "jinja/object.h"
#include "manifest/manifest.h"

namespace flowstone {

/// Read the arguments of `ref()` and `source()`, refusing what dbt refuses.
RefTarget parse_ref_args(const jinja::Args& args);
std::pair<std::string, std::string> parse_source_args(const jinja::Args& args);

/// `ref()` and `source()` as they work during a run.
Value ref_function();
Value source_function();

class Session;

/// Has the engine fill the source's table, if a plugin is to.
void load_source(Session& session, const Node& source);

}  // namespace flowstone
