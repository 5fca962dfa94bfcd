#pragma once

#include <string>
#include <string_view>

#include "yaml/yaml.h"

namespace flowstone {

inline constexpr std::string_view kLockFile = "package-lock.yml";
inline constexpr std::string_view kPackagesFile = "packages.yml";
inline constexpr std::string_view kDependenciesFile = "dependencies.yml";
inline constexpr std::string_view kPackagesFolder = "dbt_packages";

/// The file in which a project lists its packages, not yet rendered. It reads as empty if there is none.
struct PackageList {
  std::vector<YamlNode> entries() const { return yaml.root()["packages"].items(); }

  std::string_view file;  ///< kPackagesFile or kDependenciesFile.
  Yaml yaml;
};

/// Reads the list of packages in this folder. `prefix` goes in front of the file's name in messages.
PackageList read_package_list(const std::string& folder, std::string_view prefix);

}  // namespace flowstone
