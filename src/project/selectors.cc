#include "base/files.h"
#include "context/yaml_render.h"
#include "project/declarations.h"
#include "project/records.h"

namespace flowstone {
namespace {

constexpr std::string_view kDigits = "0123456789";

/// The long form of text such as `2+tag:nightly+`.
Value criterion(std::string_view text) {
  Value made = Value::dict();
  const auto add_operator = [&made](std::string_view key, std::string_view depth) {
    put(made, key, true);
    if (!depth.empty()) put(made, fmt::format("{}_depth", key), depth);
  };
  if (text.starts_with('@')) {
    add_operator("childrens_parents", "");
    text.remove_prefix(1);
  }
  if (const std::size_t plus = text.find_first_not_of(kDigits); plus != std::string_view::npos && text[plus] == '+') {
    add_operator("parents", text.substr(0, plus));
    text.remove_prefix(plus + 1);
  }
  if (const std::size_t plus = text.find_last_not_of(kDigits); plus != std::string_view::npos && text[plus] == '+') {
    add_operator("children", text.substr(plus + 1));
    text = text.substr(0, plus);
  }
  const std::size_t colon = text.find(':');
  const bool is_file_name = text.ends_with(".sql") || text.ends_with(".py") || text.ends_with(".csv");
  const std::string_view implied = contains(text, "/") ? "path" : is_file_name ? "file" : "fqn";
  put(made, "method", colon == std::string_view::npos ? implied : text.substr(0, colon));
  put(made, "value", text.substr(colon + 1));
  return made;
}

Value definition_value(const YamlNode& definition) {
  if (definition.value().is_string()) return criterion(definition.value().as_string());
  if (!definition.value().is_dict() || !definition.value().truthy()) {
    throw definition.expected("a selection, or a mapping").hint("For example: definition: tag:nightly");
  }
  Value made = Value::dict();
  const std::vector<YamlNode> entries = definition.entries();
  for (const YamlNode& entry : entries) {
    const std::string key = entry.key();
    if (key == "union" || key == "intersection" || key == "exclude") {
      put(made, key, Value::list());
      for (const YamlNode& part : entry.items()) made[key].as_list().push_back(definition_value(part));
    } else if (entries.size() == 1) {
      return record({{"method", key}, {"value", entry.value()}});
    } else {
      made.as_dict().set(key, entry.value());
    }
  }
  return made;
}

}  // namespace

void read_selectors(Worker& worker) {
  const Settings& root = worker.parser.packages.front();
  const Yaml yaml = read_yaml(join_path(root.root, "selectors.yml"), "selectors.yml");
  yaml.root().mapping();
  jinja::Dict& selectors = worker.parser.runtime.manifest.selectors.as_dict();
  bool has_default = false;
  for (const YamlNode& selector : render_yaml(worker.yaml_context(root).vm(), yaml.root())["selectors"].items()) {
    allow_keys(selector, {"name", "description", "default", "definition"});
    if (selector["default"].flag(false) && std::exchange(has_default, true)) {
      throw selector["default"].error("Found multiple selectors with `default: true`.").hint("Keep it on one of them.");
    }
    const Value definition = definition_value(selector.require("definition"));
    selectors.set(selector.require("name").text(), overlay(selector.value(), record({{"definition", definition}})));
  }
}

}  // namespace flowstone
