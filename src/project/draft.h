#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "jinja/object.h"
#include "manifest/manifest.h"
#include "project/configs.h"
#include "project/files.h"

namespace flowstone {

struct Entry;

/// A call of `ref()`, `source()`, `metric()` or `function()`, not yet resolved.
struct Need {
  ResourceType type = ResourceType::kModel;  ///< kModel stands for all that `ref()` can name.
  RefTarget target;                          ///< For a source, `package` holds the source's name.
  Place place;                               ///< Where the call is. It is unknown if the node's own place serves.
};

/// A node that is being parsed, with what parsing needs to know until the node is linked into the manifest.
struct Draft {
  /// Sets an entry of the node's `fields`.
  void set(std::string_view key, Value value) const;
  /// Sets one config. It first copies the node's config, which other nodes may share.
  void set_config(std::string_view key, Value value);
  /// Writes `needs` to the fields `refs`, `sources`, `metrics` and `functions`.
  void record_needs() const;
  /// Gives the error this node's subject and place, unless it already has its own.
  void blame(Error& error) const;

  std::unique_ptr<Node> owned = std::make_unique<Node>();  ///< Null once the manifest owns the node.
  Node& node = *owned;
  const Settings* package = nullptr;
  OwnConfig own;
  std::vector<Need> needs;
  const Entry* entry = nullptr;  ///< What a property file says about a node that has its own file.
  YamlNode version;              ///< The node's item in the `versions` of `entry`.
};

using Drafts = std::vector<std::unique_ptr<Draft>>;

/// Appends a draft with the usual unique id, path and fqn.
Draft& add_draft(Drafts& drafts, ResourceType type, const ProjectFile& file, std::string name);

/// Reads a call of `ref`, `source`, `metric` or `function`.
Need make_need(std::string_view function, const jinja::Args& args, Place place);
/// Reads a need from text such as `ref('orders')`. Returns nothing unless the text is a call of `ref`, `source`,
/// `metric` or `function` with literal arguments.
std::optional<Need> read_need(std::string_view text, const Place& place);

}  // namespace flowstone
