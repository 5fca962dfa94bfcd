#pragma once

#include <memory>
#include <string>

#include "base/timings.h"
#include "context/runtime.h"

namespace flowstone {

class Parser;

/// Sets the variables of the nearest `.env` file, from the working folder upwards, that are not set already. Call it
/// before other threads start, and before `DBT_*` variables or secrets are read.
void load_env_file();
/// The nearest folder, from `start` upwards, that has a dbt_project.yml; `start` if none has.
std::string find_project_dir(const std::string& start);
/// The folder whose profiles.yml applies, by dbt's search order.
std::string find_profiles_dir(const Invocation& invocation);

/// The root's dbt_project.yml, rendered without a profile: enough for `flags`, `log-path` and `clean-targets`.
Value read_project_settings(const Invocation& invocation, Events& events);
/// The target of the profile that applies. `settings` is what read_project_settings gave, or None outside a project.
Target read_target(const Invocation& invocation, const Value& settings, Events& events);

/// A project, read and parsed. Each member is declared after the members that it depends on.
struct Project {
  Timings timings;
  Target target;
  std::unique_ptr<Engine> engine;
  Manifest manifest;
  std::unique_ptr<Runtime> runtime;
  std::shared_ptr<Parser> parser;  ///< The parser is kept so that add_inline_query() can use it.
};

/// Reads the profile, the project and its packages, and parses every file. Touches no database. Cycles are left to
/// graph/.
std::unique_ptr<Project> load_project(const Invocation& invocation, Events& events);

/// Parses the query of `--inline` and adds it to the manifest, as a node of type kSqlOperation named `inline_query`.
Node& add_inline_query(Project& project, std::string sql);

}  // namespace flowstone
