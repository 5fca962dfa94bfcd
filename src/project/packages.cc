#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "base/secrets.h"
#include "context/base_context.h"
#include "context/yaml_render.h"
#include "jinja/ops.h"
#include "project/files.h"
#include "project/package_list.h"
#include "project/records.h"
#include "project/settings.h"

namespace flowstone {
namespace {

namespace fs = std::filesystem;

class PackageFinder {
 public:
  PackageFinder(const Invocation& invocation, const Value& target, Events& events)
      : invocation_(invocation), target_(target), events_(events) {}

  std::deque<Settings> find() {
    packages_.push_back(read_root_settings(invocation_, target_, events_));
    // Local packages join the list as it is read.
    for (std::size_t i = 0; i < packages_.size(); ++i) read_declarations(packages_[i]);  // NOLINT(*-loop-convert)
    const YamlNode given = packages_.front().rendered["packages-install-path"];
    const std::string home = given.given() ? given.text() : std::string(kPackagesFolder);
    check_installed(add_installed(home), home);
    std::ranges::sort(packages_.begin() + 1, packages_.end(), {}, &Settings::name);
    return std::move(packages_);
  }

 private:
  const Settings* named(std::string_view name) const {
    const auto found = std::ranges::find(packages_, name, &Settings::name);
    return found == packages_.end() ? nullptr : &*found;
  }

  static Error duplicate(const Settings& first, const Settings& second) {
    return runtime_error("There is more than one package with the name \"{}\": {} and {}.", first.name,
                         first.shown(kProjectFile), second.shown(kProjectFile))
        .hint("Rename or remove one of them.");
  }

  void read_declarations(const Settings& owner) {
    const PackageList list = read_package_list(owner.root, owner.prefix);
    if (&owner == &packages_.front()) list_file_ = list.file;
    // Only paths are rendered: a token in a git URL need not be set once the package is installed.
    BaseContext context(invocation_, events_, {.vars = invocation_.vars, .secrets = true});
    for (const YamlNode& entry : list.entries()) {
      if (entry["local"].given()) {
        add_local(owner, render_yaml(context.vm(), entry["local"]));
      } else {
        want(entry);
      }
    }
  }

  void want(const YamlNode& entry) {
    for (const std::string_view key : {"package", "git", "tarball", "private"}) {
      if (!entry[key].given()) continue;
      const std::string source = entry[key].text();
      // One package has had several owners on the hub.
      const std::string name = key == "package" ? source.substr(source.find('/') + 1) : source;
      if (named(name) != nullptr) return;
      if (wanted_.empty()) first_wanted_ = entry.place();
      return add_missing(wanted_, {name + entry["subdirectory"].text()});
    }
    throw entry.error("A package needs one of the keys 'package', 'git', 'tarball' or 'local'.")
        .hint("For example: - package: dbt-labs/dbt_utils");
  }

  void add_local(const Settings& owner, const YamlNode& path) {
    const std::string prefix = fs::path(owner.shown(path.text())).lexically_normal();
    const std::string folder = join_path(invocation_.project_dir, prefix);
    if (!is_file(join_path(folder, kProjectFile))) {
      missing_local_.push_back(path.error(fmt::format("The local package at '{}' has no dbt_project.yml.", path.text()))
                                   .hint("Give the package's folder, relative to the project that lists it."));
      return;
    }
    Settings package = read_package_settings(prefix, invocation_, target_, events_);
    const Settings* same = named(package.name);
    if (same == nullptr) {
      packages_.push_back(std::move(package));
    } else if (std::error_code ignored; !fs::equivalent(same->root, folder, ignored)) {
      throw duplicate(*same, package);
    }
  }

  /// Adds the installed packages, and returns how many there are. The installed copy of a local package is skipped,
  /// since it may be stale.
  std::size_t add_installed(const std::string& home) {
    const std::size_t local_end = packages_.size();
    Strings folders;
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator(join_path(invocation_.project_dir, home), ignored)) {
      const std::string name = entry.path().filename();
      if (entry.is_directory(ignored) && !name.starts_with("__") && !name.starts_with('.')) folders.push_back(name);
    }
    for (const std::string& folder : sorted_set(folders)) {
      Settings package = read_package_settings(join_path(home, folder), invocation_, target_, events_);
      const auto same = std::ranges::find(packages_, package.name, &Settings::name);
      if (same == packages_.end()) {
        packages_.push_back(std::move(package));
      } else if (same == packages_.begin() || same >= packages_.begin() + local_end) {
        throw duplicate(*same, package);
      }
    }
    return packages_.size() - local_end;
  }

  /// Throws if too few packages are installed. As in dbt, only the counts are compared, since a package list does not
  /// give the names of the packages' projects.
  void check_installed(std::size_t installed, const std::string& home) const {
    if (wanted_.empty() && missing_local_.empty()) return;
    if (installed >= wanted_.size() && installed < wanted_.size() + missing_local_.size()) {
      throw Error(missing_local_.front());
    }
    const Yaml lock = read_yaml(join_path(invocation_.project_dir, kLockFile), std::string(kLockFile));
    const std::vector<YamlNode> locked = lock.root()["packages"].items();
    const std::size_t found = packages_.size() - 1;
    const std::size_t expected = std::max(found - installed + wanted_.size(), locked.size());
    if (found >= expected) return;
    Strings absent;
    for (const YamlNode& entry : locked) {
      if (entry["name"].given()) absent.push_back(entry["name"].text());
    }
    if (absent.size() < wanted_.size()) absent = wanted_;
    std::ranges::transform(absent, absent.begin(), without_credentials);
    std::erase_if(absent, [&](const std::string& name) { return named(name) != nullptr; });
    throw compilation_error(
        "dbt expects {} package(s) based on packages specified in {}, but found only {} package(s) installed in {}.{}",
        expected, list_file_, found, home,
        absent.empty() ? "" : fmt::format(" Following packages were not found: {}.", join(absent, ", ")))
        .at(first_wanted_)
        .hint("Run \"flowstone deps\" to install package dependencies.");
  }

  const Invocation& invocation_;
  const Value& target_;
  Events& events_;
  std::deque<Settings> packages_;
  std::string_view list_file_;
  Strings wanted_;  ///< The packages that have to be installed.
  Place first_wanted_;
  /// The errors for local packages that do not exist. None is thrown if an installed copy can be used instead.
  std::vector<Error> missing_local_;
};

}  // namespace

std::deque<Settings> read_packages(const Invocation& invocation, const Value& target, Events& events) {
  return PackageFinder(invocation, target, events).find();
}

}  // namespace flowstone
