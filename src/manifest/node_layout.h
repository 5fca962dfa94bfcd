#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "manifest/node.h"

namespace flowstone {

/// The keys that manifest schema v12 has for one kind of node, in order.
struct NodeLayout {
  /// The member of Node that gives a key its value, unless Node::fields has the key.
  enum class Member : std::uint8_t {
    kNone,
    kDatabase,
    kSchema,
    kName,
    kPackageName,
    kPath,
    kOriginalFilePath,
    kUniqueId,
    kFqn,
    kConfig,
    kAlias,
    kTags,
    kRawCode,
    kBuildPath,
    kCompiledPath,
    kDependsOn,
  };

  struct Key {
    Value name;
    Member member = Member::kNone;
    Value fallback;
    std::string json;            ///< The key and its fallback as JSON: `,"name":fallback`.
    std::size_t label_size = 0;  ///< The size of `json` up to the colon.
    bool is_shared = false;      ///< Whether many nodes tend to have the very same value.
  };

  static constexpr std::size_t kMostKeys = 48;
  /// The layout for this node's kind. Each thread has its own layouts, so that threads do not contend for the reference
  /// counts of the fallbacks.
  static const NodeLayout& of(const Node& node);

  std::vector<Key> keys;
  jinja::Dict positions;  ///< The position of each key in `keys`, by name.
};

}  // namespace flowstone
