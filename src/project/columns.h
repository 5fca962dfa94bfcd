#pragma once

#include <vector>

#include "project/docs.h"

namespace flowstone {

/// The items of `columns`; for a version of a model, those that it includes and then its own.
std::vector<YamlNode> columns_of(const YamlNode& owner, const YamlNode& version = {});
/// The `columns` of a node in the manifest.
Value columns_value(const std::vector<YamlNode>& columns, const Describer& describe);
/// The tags of a column or a source, wherever they are written.
Strings tags_of(const YamlNode& owner);
/// A list of constraints with all their keys.
Value constraints_value(const YamlNode& constraints, bool of_model);

/// Warns of a key that is ignored, if it looks like a slip for one of these.
void warn_of_near_keys(Parser& parser, const YamlNode& owner, std::initializer_list<std::string_view> keys);

}  // namespace flowstone
