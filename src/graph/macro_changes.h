#pragma once

#include <string>
#include <unordered_set>

#include "manifest/manifest.h"

namespace flowstone {

/// Which macros of the project and its packages differ from those of an earlier manifest.json. Built-in macros never
/// do, since each program and version has its own, but a change is seen through them.
class MacroChanges {
 public:
  MacroChanges(const Manifest& manifest, const Value& earlier);

  /// Whether the node calls, at any depth, a macro that is new or changed, or used to call one that is gone.
  bool reach(const Node& node, const Value& earlier_node) const;

 private:
  // Each of these sets includes the callers of its macros, at any depth.
  std::unordered_set<std::string> changed_;
  std::unordered_set<std::string> removed_;
};

}  // namespace flowstone
