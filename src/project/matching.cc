#include <algorithm>
#include <unordered_map>

#include "jinja/ops.h"
#include "project/code_files.h"
#include "project/properties.h"
#include "project/records.h"

namespace flowstone {
namespace {

struct Section {
  std::string_view key;
  ResourceType type;
};

constexpr std::array<Section, 6> kDescribed{{{"models", ResourceType::kModel},
                                             {"seeds", ResourceType::kSeed},
                                             {"snapshots", ResourceType::kSnapshot},
                                             {"analyses", ResourceType::kAnalysis},
                                             {"data_tests", ResourceType::kTest},
                                             {"functions", ResourceType::kFunction}}};

void add_yaml_snapshot(Worker& worker, const Entry& entry, const Value& checksum, Drafts& drafts) {
  const YamlNode relation = entry.node["relation"];
  if (!read_need(relation.text(), relation.place())) {
    throw relation.expected("a call of ref() or source()").hint("For example: relation: source('shop', 'orders')");
  }
  Draft& draft = add_draft(drafts, ResourceType::kSnapshot, *entry.file, entry.name);
  draft.node.path = entry.name + ".sql";
  const Place& place = draft.node.place = relation.place();
  draft.set("checksum", checksum);
  parse_sql(worker, draft, make_source(place.path, "select * from {{ " + relation.text() + " }}", place.line));
}

/// Compares two versions as numbers if both are numbers, and otherwise as text.
bool is_earlier_version(const Value& a, const Value& b) {
  const std::string left = jinja::to_string(a);
  const std::string right = jinja::to_string(b);
  char* left_end = nullptr;
  char* right_end = nullptr;
  const bool smaller = std::strtod(left.c_str(), &left_end) < std::strtod(right.c_str(), &right_end);
  return *left_end == '\0' && *right_end == '\0' ? smaller : left < right;
}

Value latest_version(const YamlNode& model) {
  jinja::Values versions;
  for (const YamlNode& version : model["versions"].items()) {
    const YamlNode v = version.require("v");
    if (v.value().is_list() || v.value().is_dict()) throw v.expected("a number or text").hint("For example: v: 2");
    versions.push_back(v.value());
  }
  const YamlNode latest = model["latest_version"];
  if (!latest.given()) return *std::ranges::max_element(versions, is_earlier_version);
  if (jinja::contains(Value::list(versions), latest.value())) return latest.value();
  throw latest.expected("one of the model's versions")
      .hint("Add that version to 'versions', or name one that is there.");
}

class Matcher {
 public:
  Matcher(Parser& parser, const Drafts& drafts) : parser_(parser) {
    for (const auto& draft : drafts) by_name_[draft->node.name].push_back(draft.get());
  }

  void match(Entry& entry, ResourceType type) {
    if (type == ResourceType::kModel && entry.node["versions"].value().truthy()) return match_versions(entry);
    const std::vector<Draft*> found = find(entry, entry.name, type);
    if (found.empty()) warn_of_no_node(entry, entry.name, type);
    for (Draft* draft : found) attach(*draft, entry);
    entry.subjects.push_back(found.empty() ? nullptr : found.front());
  }

 private:
  bool is_enabled(const Draft& draft) {
    return parser_.worker().configs.resolve(*draft.package, draft.node, draft.own).config["enabled"].truthy();
  }

  /// The enabled node of the entry's package, else that of another package, else the disabled ones of its own.
  std::vector<Draft*> find(const Entry& entry, const std::string& name, ResourceType type) {
    const auto named = by_name_.find(name);
    if (named == by_name_.end()) return {};
    std::vector<Draft*> found = named->second;
    std::erase_if(found, [type](const Draft* draft) { return draft->node.type != type; });
    const auto is_foreign = [&](const Draft* draft) { return draft->package != entry.file->package; };
    if (found.size() == 1 && !is_foreign(found.front())) return found;
    std::ranges::stable_sort(found, {}, is_foreign);
    const auto enabled = std::ranges::find_if(found, [this](const Draft* draft) { return is_enabled(*draft); });
    if (enabled != found.end()) return {*enabled};
    std::erase_if(found, is_foreign);
    if (found.size() > 1 && entry.node["config"]["enabled"].value().truthy()) {
      throw entry.node.error(fmt::format("Found {} matching disabled nodes for '{}'.", found.size(), name))
          .hint("Enable the one that is meant in its own file, or in dbt_project.yml.");
    }
    return found;
  }

  static void attach(Draft& draft, const Entry& entry) {
    if (draft.entry != nullptr) throw described_twice(entry, draft.entry->patch_path());
    draft.entry = &entry;
  }

  void match_versions(Entry& entry) {
    const Value latest = latest_version(entry.node);
    for (const YamlNode& version : entry.node["versions"].items()) {
      const Value v = version["v"].value();
      const std::string suffix = "v" + jinja::to_string(v);
      const std::string name = version["defined_in"].given() ? version["defined_in"].text() : entry.name + "_" + suffix;
      std::vector<Draft*> found = find(entry, name, ResourceType::kModel);
      if (found.empty() && jinja::equal(v, latest)) found = find(entry, entry.name, ResourceType::kModel);
      entry.subjects.push_back(found.empty() ? nullptr : found.front());
      if (found.empty()) {
        warn_of_no_node(entry, name, ResourceType::kModel);
        continue;
      }
      Draft& draft = *found.front();
      attach(draft, entry);
      draft.version = version;
      draft.set("version", v);
      draft.set("latest_version", latest);
      Node& node = draft.node;
      node.name = node.fqn.back() = entry.name;
      node.fqn.push_back(suffix);
      node.unique_id = fmt::format("model.{}.{}.{}", node.package_name, entry.name, suffix);
    }
  }

  void warn_of_no_node(const Entry& entry, const std::string& name, ResourceType type) {
    if (const auto named = by_name_.find(name); named != by_name_.end()) {
      const Node& other = named->second.front()->node;
      if (other.type != type && other.is_refable()) {
        const std::string_view section = std::ranges::find(kDescribed, other.type, &Section::type)->key;
        return parser_.warn(
            "WrongResourceSchemaFile",
            fmt::format("'{}' is a {} node, but it is specified in the {} section. Move it under '{}:'.", name,
                        resource_type_name(other.type), entry.section, section),
            entry.node.place());
      }
    }
    const auto names = [&] {
      Strings all;
      for (const auto& [candidate, drafts] : by_name_) {
        if (drafts.front()->node.type == type) all.push_back(candidate);
      }
      return sorted_set(all);
    };
    parser_.warn(
        "NoNodeForYamlKey",
        fmt::format("Did not find matching node for patch with name '{}' in the '{}' section of file '{}'.{}", name,
                    entry.section, entry.file->original_file_path, parser_.suggest_in_warning(name, names)),
        entry.node.place());
  }

  Parser& parser_;
  /// The drafts, by the names of their files or blocks.
  std::unordered_map<std::string, std::vector<Draft*>> by_name_;
};

}  // namespace

void match_entries(Parser& parser, std::deque<PropertyFile>& files, Drafts& drafts) {
  for (const PropertyFile& file : files) {
    Value checksum;
    for (const Entry& entry : file.entries) {
      if (entry.section != "snapshots" || !entry.node["relation"].given()) continue;
      if (checksum.is_none()) checksum = checksum_value(file.file.read()->text);
      add_yaml_snapshot(parser.worker(), entry, checksum, drafts);
    }
  }
  Matcher matcher(parser, drafts);
  for (PropertyFile& file : files) {
    for (Entry& entry : file.entries) {
      const auto* section = std::ranges::find(kDescribed, entry.section, &Section::key);
      if (section != kDescribed.end()) matcher.match(entry, section->type);
    }
  }
  parser.flush_warnings();
}

}  // namespace flowstone
