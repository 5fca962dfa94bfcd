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
  Place place;                               ///< Unknown if it is the node's.
};

/// A node on its way into the manifest.
struct Draft {
  /// The key of `fields`.
  void set(std::string_view key, Value value) const;
  /// Copies the config, which may be shared, before it changes it.
  void set_config(std::string_view key, Value value);
  /// Writes `needs` to the fields `refs`, `sources`, `metrics` and `functions`.
  void record_needs() const;
  /// Gives an Error that has no subject or place yet those of this node.
  void blame(Error& error) const;

  std::unique_ptr<Node> owned = std::make_unique<Node>();  ///< Null once the manifest has it.
  Node& node = *owned;
  const Settings* package = nullptr;
  OwnConfig own;
  std::vector<Need> needs;
  const Entry* entry = nullptr;  ///< What a property file says about a node that has its own file.
  YamlNode version;              ///< Its item in that entry's `versions`.
};

using Drafts = std::vector<std::unique_ptr<Draft>>;

/// Appends a draft with the usual unique id, path and fqn.
Draft& add_draft(Drafts& drafts, ResourceType type, const ProjectFile& file, std::string name);

/// Reads a call of `ref`, `source`, `metric` or `function`.
Need make_need(std::string_view function, const jinja::Args& args, Place place);
/// The same from text such as `ref('orders')`; nothing if it is anything but such a call with literal arguments.
std::optional<Need> read_need(std::string_view text, const Place& place);

}  // namespace flowstone
