#pragma once

#include <deque>
#include <string>
#include <vector>

#include "project/parser.h"

namespace flowstone {

/// One item of a list such as `models:` or `sources:` in a property file.
struct Entry {
  /// "package://models/schema.yml".
  std::string patch_path() const;

  const ProjectFile* file = nullptr;
  std::string_view section;
  std::string name;
  YamlNode raw;
  YamlNode node;  ///< Rendered, except for descriptions, tests and the like.
  /// The node that it describes, or one for each of its versions; null where there is none.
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
/// Settles a node that has its own file, with what its entry says.
void apply_entry(Worker& worker, Draft& draft);

}  // namespace flowstone
