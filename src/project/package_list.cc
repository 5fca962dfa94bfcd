#include "project/package_list.h"

#include "base/files.h"
#include "project/files.h"

namespace flowstone {

PackageList read_package_list(const std::string& folder, std::string_view prefix) {
  const auto read = [&](std::string_view file) {
    return PackageList{file, read_yaml(join_path(folder, file), join_path(prefix, file))};
  };
  PackageList packages = read(kPackagesFile);
  PackageList dependencies = read(kDependenciesFile);
  packages.yaml.root().mapping();
  if (const YamlNode projects = packages.yaml.root()["projects"]; projects.given()) {
    throw projects.error("The 'projects' key cannot be specified in packages.yml.")
        .hint("Move it to dependencies.yml.");
  }
  const YamlNode listed = dependencies.yaml.root()["packages"];
  if (!listed.given()) return packages;
  if (!packages.yaml.root()["packages"].given()) return dependencies;
  throw listed.error("The 'packages' key cannot be specified in both packages.yml and dependencies.yml.")
      .hint("List them all in one of the two.");
}

}  // namespace flowstone
