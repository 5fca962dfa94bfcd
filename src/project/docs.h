#pragma once

#include <vector>

#include "project/parser.h"

namespace flowstone {

/// Adds the `docs` blocks of every package to the manifest.
void read_docs(Parser& parser, std::vector<FileFinder>& finders);

/// Renders the descriptions of one node, in which `doc()` can be called.
struct Describer {
  /// The rendered description; "" if there is none.
  Value operator()(const YamlNode& description) const;
  /// Sets `description` and `doc_blocks` in the dict.
  void into(const Value& fields, const YamlNode& description) const;

  Worker& worker;
  const Settings& package;
  bool enabled = true;  ///< The descriptions of a disabled node are left as they are written.
};

}  // namespace flowstone
