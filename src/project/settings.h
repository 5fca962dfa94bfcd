#pragma once

#include <deque>
#include <string>
#include <string_view>

#include "manifest/events.h"
#include "manifest/invocation.h"
#include "yaml/yaml.h"

namespace flowstone {

using jinja::Value;

inline constexpr std::string_view kProjectFile = "dbt_project.yml";

/// The dbt_project.yml of the root project or of a package.
struct Settings {
  /// The folders of "model", "seed", "snapshot", "analysis", "macro", "test" or "function" files.
  Strings folders(std::string_view kind) const;
  /// The folders of every kind of file. Property files are looked for in all of them.
  Strings all_folders() const;
  /// How a file of the package is named in messages: relative to the root project.
  std::string shown(std::string_view path) const;

  std::string name;
  std::string root;    ///< The absolute path of the package's folder.
  std::string prefix;  ///< The path to `root` from the root project.
  Yaml yaml;
  YamlNode rendered;
  YamlNode vars;  ///< The vars of vars.yml, if that file has any.
  Yaml vars_yaml;
};

/// Reads the root project's dbt_project.yml. `target` is the value of `target` in its templates.
Settings read_root_settings(const Invocation& invocation, const Value& target, Events& events);
Settings read_package_settings(const std::string& prefix, const Invocation& invocation, const Value& target,
                               Events& events);
/// The root project, and then its installed and local packages by name.
std::deque<Settings> read_packages(const Invocation& invocation, const Value& target, Events& events);

/// What `var()` sees in the nodes of a package.
Value package_vars(const Settings& package, const Settings& root, const Invocation& invocation);

/// Whether a version such as "1.12.6" meets a requirement such as ">=1.3.0". Throws if that is malformed.
bool version_meets(std::string_view version, std::string_view requirement);

}  // namespace flowstone
