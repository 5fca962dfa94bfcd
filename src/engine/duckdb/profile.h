#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "manifest/target.h"

namespace flowstone::duckdb {

/// A statement that a profile asks for. It may hold secrets, so messages give only its `origin`.
struct SetupStep {
  std::string origin;
  std::string sql;
  std::string unless;  ///< A query; if it gives a row, the step is not needed.
};

/// A target of type `duckdb`, checked.
struct Profile {
  std::string path;
  std::string database;
  std::string schema;
  std::vector<std::pair<std::string, std::string>> options;
  std::vector<SetupStep> database_setup;  ///< The statements that load extensions, create secrets and attach databases.
  std::vector<SetupStep> connection_setup;  ///< The statements that apply `settings` to each connection.
  /// For each database, by lower-case name: a capability that building needs and that the profile denies, or "".
  std::map<std::string, std::string> lacks;
  double lock_timeout = 60;  ///< Seconds to wait for a file that another process holds.
};

/// With `only_reads`, local files are opened for reading, and an empty database in memory stands for one that is
/// missing.
Profile read_profile(const Target& target, bool only_reads = false);

/// The keys that dbt-duckdb shows in `target`, with credentials masked.
jinja::Value public_settings(const Target& target, const Profile& profile);

}  // namespace flowstone::duckdb
