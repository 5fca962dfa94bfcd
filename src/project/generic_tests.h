#pragma once

#include <string>
#include <vector>

#include "project/properties.h"

namespace flowstone {

/// What generic tests are declared on: a model or one version of it, a seed, a snapshot or a source's table.
struct TestSubject {
  const Entry& entry;
  Need need;
  std::string name;  ///< The subject's name as it appears in the names of its tests.
  const Node* attached = nullptr;
  Strings tags;
  bool quote_columns = false;
};

/// Appends the tests of the columns, and then those that `owner` has itself.
void add_tests(Worker& worker, const TestSubject& subject, const YamlNode& owner, const std::vector<YamlNode>& columns,
               Drafts& drafts);
/// Appends the generic tests of an entry under `models:`, `seeds:` or `snapshots:`.
void add_entry_tests(Worker& worker, const Entry& entry, Drafts& drafts);

}  // namespace flowstone
