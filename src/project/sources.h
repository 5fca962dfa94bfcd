#pragma once

#include <vector>

#include "project/properties.h"

namespace flowstone {

/// The `sources:` entries that have `overrides`, which change a source of a package.
class SourceOverrides {
 public:
  /// Warns of those that match nothing.
  SourceOverrides(Parser& parser, const std::vector<const Entry*>& entries);
  /// Null if there is none.
  const Entry* find(const Entry& source) const;

 private:
  std::vector<const Entry*> overrides_;
};

/// Appends the tables of a `sources:` entry, and their tests.
void add_sources(Worker& worker, const Entry& entry, const SourceOverrides& overrides, Drafts& drafts);

}  // namespace flowstone
