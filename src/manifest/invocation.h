#pragma once

#include <string>

#include "base/clock.h"
#include "base/text.h"
#include "jinja/value.h"

namespace flowstone {

/// What the command line and the `DBT_*` variables asked for, as far as the layers below cli/ need it.
struct Invocation {
  std::string id;
  Instant started_at = 0;
  std::string command;  ///< dbt's name for the command: "run", "list" and so on.
  /// A dict of every flag under its lower-case name, as `invocation_args_dict` and run_results.json have them.
  /// `flags` shows the same in upper case.
  jinja::Value args = jinja::Value::dict();

  std::string project_dir;   ///< An absolute path.
  std::string profiles_dir;  ///< If "", profiles.yml is searched for in dbt's order.
  std::string profile;       ///< If "", the project's `profile` applies.
  std::string target;        ///< If "", the profile's `target` applies.
  std::string target_path;   ///< Relative to the project, or absolute. If "", the project's setting applies.
  jinja::Value vars = jinja::Value::dict();
  int threads = 0;  ///< If 0, the profile's `threads` applies.

  bool full_refresh = false;
  bool empty = false;
  bool store_failures = false;
  bool version_check = true;

  /// Whether the command may write. The others render hooks and models only to read their SQL.
  bool builds() const {
    return command == "run" || command == "build" || command == "seed" || command == "snapshot" || command == "clone" ||
           command == "run-operation";
  }
  /// Whether it writes nothing, whatever the templates ask for.
  bool only_reads() const { return command == "plan" || command == "lineage"; }
  bool renders_queries() const { return command != "parse" && command != "list"; }
};

}  // namespace flowstone
