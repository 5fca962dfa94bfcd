#pragma once

#include <map>
#include <optional>
#include <string>

#include "context/session.h"

// Hashes of the SQL that gives a model's rows: its own, and that of the views and ephemeral models that it reads.
namespace flowstone {

/// Hashes of the tokens of queries as rendered for a full build, at a fixed time.
struct LogicHash {
  std::string shape;  ///< Without the dates, times and ids in them.
  std::string exact;  ///< With the dates, times and ids. "" if `--vars` or the environment gave one, since it then
                      ///< belongs to one run.

  bool differs_from(const LogicHash& other) const {
    return shape != other.shape || (!exact.empty() && !other.exact.empty() && exact != other.exact);
  }
};

struct SqlHashes {
  /// Of all that the renders took in: files, macros, and the vars and environment variables that they read.
  std::string inputs;
  LogicHash own;
  /// Hashes of the variables, macros and tables that the `sql_header` in the model's file defines, if it defines any.
  std::optional<LogicHash> header;
  /// By unique id, the views and ephemeral models that it reads. Each hash takes in those above it.
  std::map<std::string, LogicHash> parents;
};

/// The text of all macros that are not built in. A run joins it once.
struct ProjectMacros {
  explicit ProjectMacros(const Manifest& manifest);
  static const ProjectMacros& of(Runtime& runtime) { return runtime.shared.get<ProjectMacros>(runtime.manifest); }

  std::string text;
  std::string hash;
};

/// It sends no statement, and renders each view once in a run.
SqlHashes hash_sql(Session& session, const Node& model);

}  // namespace flowstone
