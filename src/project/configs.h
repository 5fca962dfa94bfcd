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
    std::string key;  ///< The config's key, without its `+`.
    YamlNode rendered;
    Value raw;
  };

  /// The deepest level that exists along the path `fqn`.
  const ConfigLevel& find(const Strings& fqn) const;

  const ConfigLevel* parent = nullptr;
  YamlNode node;
  std::vector<Setting> settings;
  std::map<std::string, std::unique_ptr<ConfigLevel>, std::less<>> children;
};

/// The config sections of every dbt_project.yml. It never changes, so all threads share it.
class ConfigTrees {
 public:
  /// The first of `packages` is the root project. With `own_analyses`, analyses read `analyses:` and not `models:`.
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
  YamlNode properties;  ///< The node's `config` in a property file.
  Value raw_properties;
  Value calls;  ///< The arguments of the node's `config()` calls, or None.
  Value raw_calls;
  Place call_place;
};

struct ResolvedConfig {
  /// The value to pass to `generate_<key>_name`. It is None if the key was last set to None.
  Value custom_name(std::string_view key) const;

  Value config;
  Value unrendered;
  Strings cleared;  ///< The keys last set to None. As in dbt, `config` keeps an earlier value for them.
};

/// Works out configs on one thread. Nodes that inherit the same config, and call `config()` with the same text or not
/// at all, share one dict.
class ConfigResolver {
 public:
  explicit ConfigResolver(const ConfigTrees& trees) : trees_(trees) {}

  /// The config that the node gets from the dbt_project.yml of its own package.
  const ResolvedConfig& inherited(const Settings& package, const Node& node);
  /// The node's whole config: what it inherits, then its own config, and then, for a package's node, what the root
  /// project sets.
  ResolvedConfig resolve(const Settings& package, const Node& node, const OwnConfig& own);

 private:
  /// Finished configs, keyed by the inherited config, the root project's overrides, and the text of the arguments of
  /// `config()`.
  using Finished = std::map<std::tuple<const ResolvedConfig*, const ConfigLevel*, std::string>, ResolvedConfig>;

  const ResolvedConfig& at_level(const ConfigLevel& level, ResourceType type);

  const ConfigTrees& trees_;
  std::map<std::pair<const ConfigLevel*, ResourceType>, ResolvedConfig> levels_;
  Finished finished_;
};

}  // namespace flowstone
