#include "project/properties.h"

#include <algorithm>

#include "context/yaml_render.h"
#include "jinja/ops.h"
#include "project/records.h"

namespace flowstone {
namespace {

/// In the order in which dbt reads them.
constexpr std::array<std::string_view, 14> kSections{
    "models",    "seeds",     "snapshots", "sources", "macros",          "data_tests", "analyses",
    "exposures", "functions", "metrics",   "groups",  "semantic_models", "unit_tests", "saved_queries"};

bool is_one_of(const Value& key, std::initializer_list<std::string_view> names) {
  return key.is_string() && std::ranges::find(names, key.as_string()) != names.end();
}

/// Descriptions and tests are rendered with more names than YAML has, hooks and queries when they run, and the
/// filters of metrics by the semantic layer.
bool is_rendered_later(std::string_view section, KeyPath path) {
  const bool is_semantic = section == "metrics" || section == "saved_queries" || is_one_of(path[0], {"metrics"});
  for (std::size_t i = 0; i < path.size(); ++i) {
    if (is_one_of(path[i], {"meta", "external", "given", "expect", "overrides", "column_types", "grants",
                            "query_settings", "settings"}))
      return false;
    if (is_semantic && is_one_of(path[i], {"filter", "where"})) return true;
    const bool in_config = i > 0 && is_one_of(path[i - 1], {"config"});
    if (in_config && is_one_of(path[i], {"pre_hook", "post_hook", "pre-hook", "post-hook"})) return true;
    if (is_one_of(path[i], {"tests", "data_tests", "description", "loaded_at_query"})) return true;
  }
  return false;
}

void warn_of_mistakes(Parser& parser, const Yaml& yaml) {
  for (const Place& place : yaml.repeated_keys()) {
    parser.warn("", "Duplicate key: this one replaces the earlier one of the same name.", place);
  }
  for (const YamlNode& entry : yaml.root().entries()) {
    if (!entry.value().is_list() || std::ranges::find(kSections, entry.key()) != kSections.end()) continue;
    const std::string near = suggest(entry.key(), {kSections.begin(), kSections.end()});
    if (!near.empty()) parser.warn("", fmt::format("The key '{}' is ignored. {}", entry.key(), near), entry.place());
  }
}

void read_entries(Worker& worker, PropertyFile& into) {
  // dbt drops the white space at the end, and with it the last line break of a description that ends the file.
  const SourcePtr whole = into.file.read();
  into.yaml = Yaml(make_source(whole->path, whole->text.substr(0, whole->text.find_last_not_of(" \t\n") + 1)));
  const YamlNode root = into.yaml.root();
  if (root.given() && !root.value().is_dict()) {
    throw root.error(fmt::format("A property file must be a mapping, but this is {}.", describe_value(root.value())))
        .hint("Start it with a key such as 'models:', or list it in .dbtignore if it is for another tool.");
  }
  warn_of_mistakes(worker.parser, into.yaml);
  jinja::Vm& vm = worker.yaml_context(*into.file.package).vm();
  for (const std::string_view section : kSections) {
    for (const YamlNode& raw : root[section].items()) {
      if (!raw.value().is_dict()) throw raw.expected("a mapping").hint("Write it as '- name: ...'.");
      const YamlNode node = render_yaml(vm, raw, [section](KeyPath path) { return is_rendered_later(section, path); });
      into.entries.push_back({&into.file, section, node.require("name").text(), raw, node});
    }
  }
}

}  // namespace

std::string Entry::patch_path() const { return file->package->name + "://" + file->original_file_path; }

std::deque<PropertyFile> read_property_files(Parser& parser, std::vector<FileFinder>& finders) {
  std::deque<PropertyFile> files;
  for (FileFinder& finder : finders) {
    for (ProjectFile& file : finder.find(finder.package().all_folders(), {".yml", ".yaml"})) {
      files.push_back({std::move(file)});
    }
  }
  parser.for_each(files.size(), [&](std::size_t index, Worker& worker) { read_entries(worker, files[index]); });
  return files;
}

Draft& declare(Drafts& drafts, ResourceType type, const Entry& entry) {
  Draft& draft = add_draft(drafts, type, *entry.file, entry.name);
  draft.node.place = entry.node.place();
  draft.own.properties = entry.node["config"];
  return draft;
}

Error described_twice(const Entry& entry, std::string_view earlier_patch_path) {
  return compilation_error("There are two schema.yml entries for the same resource named {}. The other is in {}.",
                           entry.name, earlier_patch_path.substr(earlier_patch_path.find("://") + 3))
      .at(entry.node.place())
      .hint("Merge the two entries into one.");
}

}  // namespace flowstone
