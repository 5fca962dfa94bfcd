#include "graph/methods.h"

#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <span>
#include <unordered_set>

#include "base/error.h"
#include "graph/graph.h"
#include "graph/state.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

using jinja::to_string;

bool has_wildcard(std::string_view pattern) { return pattern.find_first_of("*?[") != std::string_view::npos; }

bool string_matches(const Value& value, const std::string& pattern) {
  return value.is_string() && matches_pattern(std::string(value.as_string()), pattern);
}

bool is_versioned(const Node& node) {
  return node.type == ResourceType::kModel && !node.fields["version"].is_nothing();
}

/// A node's name, or the start of its dotted path, with or without the package in front.
class FqnFilter {
 public:
  explicit FqnFilter(std::string pattern)
      : pattern_(std::move(pattern)), dots_(std::ranges::count(pattern_, '.')), wild_(has_wildcard(pattern_)) {
    const Strings parts = split(pattern_, '.');
    name_and_version_ = dots_ == 0 ? pattern_ : parts[dots_ - 1] + "_" + parts[dots_];
  }

  bool operator()(const Node& node) {
    const std::span<const std::string> fqn = node.fqn;
    if (node.type == ResourceType::kSource || fqn.size() < 2) return false;
    return matches_name(fqn, is_versioned(node)) || matches_path(fqn) || matches_path(fqn.subspan(1));
  }

 private:
  bool matches_name(std::span<const std::string> fqn, bool versioned) const {
    const std::string& name = fqn[fqn.size() - (versioned ? 2 : 1)];
    if (name == pattern_ || (versioned && name + "_" + fqn.back() == name_and_version_)) return true;
    return wild_ && dots_ == 0 && matches_pattern(name, pattern_);
  }

  bool matches_path(std::span<const std::string> fqn) {
    if (!wild_ && !pattern_.starts_with(fqn.front()) && !fqn.front().starts_with(pattern_)) return false;
    path_.clear();
    for (const std::string& part : fqn) path_.append(part).push_back('.');
    if (!wild_) return path_.size() > pattern_.size() && path_.starts_with(pattern_) && path_[pattern_.size()] == '.';
    path_.pop_back();
    return std::ranges::count(path_, '.') >= dots_ && matches_pattern(path_, pattern_);
  }

  std::string pattern_;
  std::ptrdiff_t dots_;
  bool wild_;
  std::string name_and_version_;  ///< `orders.v2` may be written `orders_v2`.
  std::string path_;
};

NodeFilter by_fqn(const Query& query) { return FqnFilter(query.text); }

NodeFilter by_tag(const Query& query) {
  return [pattern = query.text](const Node& node) {
    const Value& configured = node.config["tags"];
    return std::ranges::any_of(node.tags, [&](const std::string& tag) { return matches_pattern(tag, pattern); }) ||
           (configured.is_list() &&
            std::ranges::any_of(configured.as_list(), [&](const Value& tag) { return string_matches(tag, pattern); }));
  };
}

Strings segments(std::string_view path) {
  Strings parts = split(path, '/');
  std::erase_if(parts, [](const std::string& part) { return part.empty() || part == "."; });
  return parts;
}

std::string_view without_dot(std::string_view path) {
  while (path.starts_with("./")) path.remove_prefix(2);
  return path;
}

std::string_view property_file(const Node& node) {
  const Value& patch = node.fields["patch_path"];
  if (!patch.is_string() || !contains(patch.as_string(), "://")) return "";
  return without_dot(patch.as_string().substr(patch.as_string().find("://") + 3));
}

/// Adds the file, and each folder above it, if the glob matches that. `**` stands for any number of folders.
void add_glob_matches(const Strings& glob, std::string_view file, std::unordered_set<std::string_view>& found) {
  std::vector<bool> reached(glob.size() + 1);  // How much of the glob the path so far can account for.
  reached[0] = true;
  for (std::size_t begin = 0, end = 0; end < file.size(); begin = end + 1) {
    end = std::min(file.find('/', begin), file.size());
    const std::string name(file.substr(begin, end - begin));
    std::vector<bool> next(reached.size());
    for (std::size_t i = 0; i < glob.size(); ++i) {
      if (glob[i] == "**") {
        if (reached[i]) reached[i + 1] = next[i] = true;
        if (next[i]) next[i + 1] = true;
      } else if (reached[i] && matches_pattern(name, glob[i])) {
        next[i + 1] = true;
      }
    }
    reached = std::move(next);
    if (reached.back()) found.insert(file.substr(0, end));
  }
}

/// The glob names files and folders of the root project. As in dbt, it then takes a package's nodes too, if they have
/// such a path within their package.
NodeFilter by_path(const Query& query) {
  const Package& root = query.manifest.root();
  const bool absolute = query.text.starts_with(root.root + "/");
  Strings glob = segments(absolute ? query.text.substr(root.root.size()) : query.text);
  if (glob.empty()) glob = {"**"};
  std::unordered_set<std::string_view> found;
  for (const Node& node : query.manifest.nodes) {
    if (node.package_name != root.name) continue;
    add_glob_matches(glob, without_dot(node.original_file_path), found);
    add_glob_matches(glob, property_file(node), found);
  }
  return [found = std::move(found)](const Node& node) {
    const std::string_view file = without_dot(node.original_file_path);
    for (std::size_t slash = file.find('/'); slash < file.size(); slash = file.find('/', slash + 1)) {
      if (found.contains(file.substr(0, slash))) return true;
    }
    return found.contains(file) || found.contains(property_file(node));
  };
}

NodeFilter by_file(const Query& query) {
  return [pattern = query.text](const Node& node) {
    const std::string name = node.original_file_path.substr(node.original_file_path.rfind('/') + 1);
    return matches_pattern(name, pattern) || matches_pattern(name.substr(0, name.rfind('.')), pattern);
  };
}

NodeFilter by_package(const Query& query) {
  return [pattern = query.text == "this" ? query.manifest.root().name : query.text](const Node& node) {
    return matches_pattern(node.package_name, pattern);
  };
}

NodeFilter by_source(const Query& query) {
  Strings parts = split(query.text, '.');
  if (parts.size() > 3) refuse_value(query, "`source`, `source.table` or `package.source.table`");
  if (parts.size() == 1) parts.emplace_back("*");
  if (parts.size() == 2) parts.insert(parts.begin(), "*");
  return [parts](const Node& node) {
    return node.type == ResourceType::kSource && matches_pattern(node.package_name, parts[0]) &&
           string_matches(node.fields["source_name"], parts[1]) && matches_pattern(node.name, parts[2]);
  };
}

/// For the methods that are called after a resource type.
NodeFilter by_name(const Query& query) {
  Strings parts = split(query.text, '.');
  if (parts.size() > 2) refuse_value(query, "`name` or `package.name`");
  if (parts.size() == 1) parts.insert(parts.begin(), "*");
  return [parts, type = query.criterion.method](const Node& node) {
    return resource_type_name(node.type) == type && matches_pattern(node.package_name, parts[0]) &&
           matches_pattern(node.name, parts[1]);
  };
}

NodeFilter by_config(const Query& query) {
  const bool any_case = query.criterion.arguments == Strings{"severity"};
  const auto is_wanted = [any_case, wanted = query.criterion.value, text = query.text](const Value& value) {
    if (value.is_bool() || (any_case && value.is_string())) return equal_ignoring_case(to_string(value), text);
    return !value.is_absent() && jinja::equal(value, wanted);
  };
  return [is_wanted, keys = query.criterion.arguments](const Node& node) {
    if (!is_executable(node) && node.type != ResourceType::kSource) return false;
    const Value* value = &node.config;
    for (const std::string& key : keys) value = &(*value)[key];
    return value->is_list() ? std::ranges::any_of(value->as_list(), is_wanted) : is_wanted(*value);
  };
}

NodeFilter by_resource_type(const Query& query) {
  Strings names;
  for (std::size_t i = 0; i < kResourceTypeCount; ++i) {
    names.emplace_back(resource_type_name(static_cast<ResourceType>(i)));
  }
  if (std::ranges::find(names, query.text) == names.end()) refuse_value(query, "one of " + join(names, ", "));
  return [name = query.text](const Node& node) { return resource_type_name(node.type) == name; };
}

NodeFilter by_test_type(const Query& query) {
  if (query.text == "unit") return [](const Node& node) { return node.type == ResourceType::kUnitTest; };
  const bool generic = query.text == "data" || query.text == "generic" || query.text == "schema";
  const bool singular = query.text == "data" || query.text == "singular";
  if (!generic && !singular) refuse_value(query, "generic, singular, unit or data");
  return [generic, singular](const Node& node) {
    return node.type == ResourceType::kTest && (node.is_generic_test() ? generic : singular);
  };
}

NodeFilter by_test_name(const Query& query) {
  return [pattern = query.text](const Node& node) {
    if (node.type == ResourceType::kUnitTest) return matches_pattern(node.name, pattern);
    return string_matches(node.fields["test_metadata"]["name"], pattern);
  };
}

NodeFilter by_group(const Query& query) {
  return [pattern = query.text](const Node& node) {
    return (is_executable(node) || node.type == ResourceType::kMetric) && string_matches(node.config["group"], pattern);
  };
}

NodeFilter by_access(const Query& query) {
  return [wanted = query.text](const Node& node) {
    const Value& declared = node.fields["access"];
    return node.type == ResourceType::kModel &&
           to_string(declared.is_string() ? declared : node.config["access"]) == wanted;
  };
}

bool read_number(const std::string& text, double& number) {
  const char* end = text.data() + text.size();
  return !text.empty() && std::from_chars(text.data(), end, number).ptr == end;
}

/// Versions compare as numbers if both are numbers, and else as text.
std::string_view version_age(const Node& node) {
  if (!is_versioned(node)) return "none";
  const std::string version = to_string(node.fields["version"]);
  const std::string latest = to_string(node.fields["latest_version"]);
  if (version == latest) return "latest";
  double a = 0;
  double b = 0;
  return (read_number(version, a) && read_number(latest, b) ? a < b : version < latest) ? "old" : "prerelease";
}

NodeFilter by_version(const Query& query) {
  const std::string& age = query.text;
  if (age != "latest" && age != "prerelease" && age != "old" && age != "none") {
    refuse_value(query, "latest, prerelease, old or none");
  }
  return [age](const Node& node) { return node.type == ResourceType::kModel && version_age(node) == age; };
}

struct SelectorMethod {
  std::string_view name;
  NodeFilter (*make)(const Query&);
};

constexpr std::array<SelectorMethod, 21> kMethods = {{
    {"fqn", by_fqn},
    {"tag", by_tag},
    {"path", by_path},
    {"file", by_file},
    {"package", by_package},
    {"source", by_source},
    {"exposure", by_name},
    {"metric", by_name},
    {"semantic_model", by_name},
    {"saved_query", by_name},
    {"unit_test", by_name},
    {"config", by_config},
    {"resource_type", by_resource_type},
    {"test_type", by_test_type},
    {"test_name", by_test_name},
    {"group", by_group},
    {"access", by_access},
    {"version", by_version},
    {"state", state_filter},
    {"result", result_filter},
    {"source_status", source_status_filter},
}};

}  // namespace

void refuse_value(const Query& query, std::string_view expected) {
  throw runtime_error("Invalid {} selector value '{}'.", query.criterion.method, query.text)
      .hint(fmt::format("Expected {}.", expected));
}

NodeFilter method_filter(const Query& query) {
  const Criterion& criterion = query.criterion;
  Strings names = {"selector", "column"};
  for (const SelectorMethod& method : kMethods) {
    if (method.name == criterion.method) return method.make(query);
    names.emplace_back(method.name);
  }
  throw runtime_error("'{}' is not a valid method name for a selector.", criterion.method)
      .hint(suggest(criterion.method, names));
}

bool matches_pattern(const std::string& text, const std::string& pattern) {
  return has_wildcard(pattern) ? fnmatch(pattern.c_str(), text.c_str(), FNM_NOESCAPE) == 0 : text == pattern;
}

}  // namespace flowstone
