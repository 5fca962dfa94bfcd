#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "manifest/target.h"

namespace flowstone::duckdb {

/// A statement that a profile asks for. It may hold secrets, so messages give only its `origin`.
struct SetupStep {
  std::string origin;
  std::string sql;
  std::string unless;            ///< A query; if it gives a row, the step is not needed.
  bool may_be_withheld = false;  ///< Whether it is left out if it would write to a database that is only read.
};

/// A local file of the profile.
struct LocalFile {
  std::string name;
  std::string path;
  Strings options;         ///< Those with which it is attached for writing.
  bool is_new = false;     ///< Whether it did not exist when the profile was read.
  bool is_shared = false;  ///< Whether it is opened for reading only until a statement writes.

  std::string attach_sql(const Strings& more = {}) const;
};

enum class Access : std::uint8_t {
  kWrite,
  kReadFirst,
  kReadOnly,  ///< An empty database in memory stands for a file that is missing.
};

/// A target of type `duckdb`, checked.
struct Profile {
  std::string path;
  std::string database;
  std::string schema;
  std::vector<std::pair<std::string, std::string>> options;
  std::vector<std::pair<std::string, std::string>> defaults;  ///< Flowstone's own options, which `options` override.
  std::vector<SetupStep> database_setup;  ///< The statements that load extensions, create secrets and attach databases.
  std::vector<SetupStep> connection_setup;  ///< The statements that apply `settings` to each connection.
  /// For each database, by lower-case name: a capability that building needs and that the profile denies, or "".
  std::map<std::string, std::string> lacks;
  std::vector<LocalFile> files;
  std::string storage_version;  ///< That of `config_options`, or "".
  double lock_timeout = 60;     ///< Seconds to wait for a file that another process holds.
};

Profile read_profile(const Target& target, Access access = Access::kWrite);

/// The keys that dbt-duckdb shows in `target`, with credentials masked.
jinja::Value public_settings(const Target& target, const Profile& profile);

}  // namespace flowstone::duckdb
