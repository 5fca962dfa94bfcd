#pragma once

#include <deque>
#include <string>
#include <vector>

#include "project/parser.h"

namespace flowstone {

/// One item of a list such as `models:` or `sources:` in a property file.
struct Entry {
  /// The entry's file as the manifest names it: "package://models/schema.yml".
  std::string patch_path() const;

  const ProjectFile* file = nullptr;
  std::string_view section;
  std::string name;
  YamlNode raw;
  YamlNode node;  ///< The entry's YAML. It is rendered, except for parts such as descriptions and tests.
  /// The node that the entry describes, or one node for each of its versions. A node that does not exist is null.
  std::vector<Draft*> subjects;
};

struct PropertyFile {
  ProjectFile file;
  Yaml yaml;
  std::vector<Entry> entries;
};

/// Reads the .yml files of every package. Those that are meant for other tools have no entries.
std::deque<PropertyFile> read_property_files(Parser& parser, std::vector<FileFinder>& finders);

/// Appends a draft for what an entry declares, with the entry's `config`.
Draft& declare(Drafts& drafts, ResourceType type, const Entry& entry);
Error described_twice(const Entry& entry, std::string_view earlier_patch_path);

/// Gives each draft the entry that describes it, and adds the snapshots that only YAML declares.
void match_entries(Parser& parser, std::deque<PropertyFile>& files, Drafts& drafts);
/// Applies a node's property entry to it, and then calls settle(). It is for nodes that have their own file.
void apply_entry(Worker& worker, Draft& draft);

}  // namespace flowstone
