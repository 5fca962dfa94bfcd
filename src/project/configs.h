#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "manifest/node_list.h"
#include "project/settings.h"

namespace flowstone {

/// One level of a section such as `models:` in dbt_project.yml: the whole section, a package, a folder or a node.
struct ConfigLevel {
  struct Setting {
    std::string key;  ///< Without its `+`.
    YamlNode rendered;
    Value raw;
  };

  /// The deepest level on the way that `fqn` describes.
  const ConfigLevel& find(const Strings& fqn) const;

  const ConfigLevel* parent = nullptr;
  YamlNode node;
  std::vector<Setting> settings;
  std::map<std::string, std::unique_ptr<ConfigLevel>, std::less<>> children;
};

/// The config sections of every dbt_project.yml. It never changes, so all threads share it.
class ConfigTrees {
 public:
  /// The root project is the first. With `own_analyses`, analyses read `analyses:` and not `models:`.
  ConfigTrees(const std::deque<Settings>& packages, bool own_analyses);

  const ConfigLevel& tree(const Settings& package, ResourceType type) const;
  const Settings& root() const { return root_; }
  /// The levels of the root project that set something but apply to none of the nodes, each with its dotted path.
  std::vector<std::pair<std::string, Place>> unused(const NodeList& nodes, const NodeList& disabled) const;

 private:
  std::string_view section_of(ResourceType type) const;

  const Settings& root_;
  bool own_analyses_;
  std::map<std::pair<const Settings*, std::string_view>, ConfigLevel> trees_;
};

/// What a node says of its own config, in rising order of precedence.
struct OwnConfig {
  YamlNode properties;  ///< From a property file.
  Value raw_properties;
  Value calls;  ///< The arguments of its `config()` calls, or None.
  Value raw_calls;
  Place call_place;
};

struct ResolvedConfig {
  /// What is passed to `generate_<key>_name`: None if that is the last value that was set.
  Value custom_name(std::string_view key) const;

  Value config;
  Value unrendered;
  Strings cleared;  ///< The keys last set to None. As in dbt, `config` keeps an earlier value for them.
};

/// Works out configs on one thread. Neighbours that call `config()` alike, or not at all, share one dict.
class ConfigResolver {
 public:
  explicit ConfigResolver(const ConfigTrees& trees) : trees_(trees) {}

  /// What the node's own dbt_project.yml gives it.
  const ResolvedConfig& inherited(const Settings& package, const Node& node);
  /// That, then its own config, and then what the root project says about a package's nodes.
  ResolvedConfig resolve(const Settings& package, const Node& node, const OwnConfig& own);

 private:
  /// By what is inherited, what the root project overrides, and the text of the arguments of `config()`.
  using Finished = std::map<std::tuple<const ResolvedConfig*, const ConfigLevel*, std::string>, ResolvedConfig>;

  const ResolvedConfig& at_level(const ConfigLevel& level, ResourceType type);

  const ConfigTrees& trees_;
  std::map<std::pair<const ConfigLevel*, ResourceType>, ResolvedConfig> levels_;
  Finished finished_;
};

}  // namespace flowstone
