#pragma once

#include <vector>

#include "project/docs.h"

namespace flowstone {

/// The items of the owner's `columns`. For a version of a model, these are the model's columns that the version
/// includes, and then the version's own.
std::vector<YamlNode> columns_of(const YamlNode& owner, const YamlNode& version = {});
/// The `columns` of a node in the manifest.
Value columns_value(const std::vector<YamlNode>& columns, const Describer& describe);
/// The tags of a column or a source, wherever they are written.
Strings tags_of(const YamlNode& owner);
/// The constraints as the manifest has them, each with all its keys filled in.
Value constraints_value(const YamlNode& constraints, bool of_model);

/// Warns of each ignored key of `owner` that looks like a misspelling of one of `keys`.
void warn_of_near_keys(Parser& parser, const YamlNode& owner, std::initializer_list<std::string_view> keys);

}  // namespace flowstone
