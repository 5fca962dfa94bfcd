#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "jinja/vm.h"
#include "yaml/yaml.h"

namespace flowstone {

/// The path from the root of a value to one of its parts. It has keys, and integers for positions in lists.
using KeyPath = std::span<const jinja::Value>;
/// Gives the replacement of a value that is no list or dict, or absent to keep it.
using LeafMapper = std::function<jinja::Value(const jinja::Value& leaf, KeyPath path)>;

/// A copy of the node with its leaves replaced, which shares the lists and dicts in which nothing changed. An Error
/// that `mapper` throws gets the position of the leaf, if the node has one.
YamlNode map_leaves(const YamlNode& node, const LeafMapper& mapper);

/// Renders a string as dbt renders those of YAML files: if its whole output is one expression, the result is that
/// expression's value and not its text. Absent if rendering would change nothing.
jinja::Value render_setting(jinja::Vm& vm, std::string_view text);

/// Renders each string, and makes dates text, except where `keep_raw` says so.
YamlNode render_yaml(jinja::Vm& vm, const YamlNode& node, const std::function<bool(KeyPath)>& keep_raw = {});

}  // namespace flowstone
