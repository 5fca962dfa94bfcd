#pragma once

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "project/settings.h"

namespace flowstone {

/// The nearest folder, from `start` upwards, that has a file of this name; "" if none has.
std::string find_upwards(const std::string& start, std::string_view name);
/// Reads a text file, which must be UTF-8. `shown` is its name in messages.
SourcePtr read_source(const std::string& path, std::string shown);
/// Reads a YAML file. A missing file reads as an empty one.
Yaml read_yaml(const std::string& path, std::string shown);
/// The `checksum` of a node whose file has this text. Changes of white space do not count.
Value checksum_value(std::string_view text);

/// A file of the project or of a package.
struct ProjectFile {
  std::string absolute() const;
  SourcePtr read() const;
  /// The file's name without its folders and its extension.
  std::string stem() const;
  /// The package's name, the folders of `path`, and then `names`.
  Strings fqn(std::initializer_list<std::string_view> names) const;
  /// The fqn of a test: the package's name, the folders of `original_file_path` except the first, and then `names`.
  Strings test_fqn(std::initializer_list<std::string_view> names) const;

  const Settings* package = nullptr;
  std::string path;                ///< Relative to the folder that was searched.
  std::string original_file_path;  ///< Relative to the package.
};

/// The patterns of a .dbtignore, which are those of .gitignore.
class IgnoreRules {
 public:
  explicit IgnoreRules(std::string_view text);
  bool ignores(std::string_view path) const;

 private:
  struct Rule {
    Strings parts;
    bool keeps = false;
  };
  std::vector<Rule> rules_;
};

/// Searches the folders of one package, reading each folder once.
class FileFinder {
 public:
  /// With `jinja_extensions`, `.j2`, `.jinja` and `.jinja2` may follow `.sql` and `.md`.
  FileFinder(const Settings& package, bool jinja_extensions);
  const Settings& package() const { return package_; }
  /// The files with these extensions, in the order of `folders` and then of their paths.
  std::vector<ProjectFile> find(const Strings& folders, std::initializer_list<std::string_view> extensions);

 private:
  const Settings& package_;
  bool jinja_extensions_;
  IgnoreRules ignore_;
  std::map<std::string, Strings> listings_;
};

}  // namespace flowstone
