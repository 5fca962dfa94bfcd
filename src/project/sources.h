#pragma once

#include <vector>

#include "project/properties.h"

namespace flowstone {

/// The `sources:` entries that have `overrides`, which change a source of a package.
class SourceOverrides {
 public:
  /// Collects the overrides, and warns of each that matches no source.
  SourceOverrides(Parser& parser, const std::vector<const Entry*>& entries);
  /// The entry that overrides this source; null if there is none.
  const Entry* find(const Entry& source) const;

 private:
  std::vector<const Entry*> overrides_;
};

/// Appends the tables of a `sources:` entry, and their tests.
void add_sources(Worker& worker, const Entry& entry, const SourceOverrides& overrides, Drafts& drafts);

}  // namespace flowstone
