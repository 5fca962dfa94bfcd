#pragma once

#include <string_view>

#include "manifest/node.h"

// What each config is by default, which values it takes, and how a later value combines with an earlier one.
// Errors have no place: the caller knows where the value is from.
namespace flowstone {

/// The default config of this resource type. All nodes share it, so copy it before changing it.
const Value& default_config(ResourceType type);
/// The manifest's spelling of a config's key: `pre_hook` and `post_hook` get a hyphen.
std::string_view config_name(std::string_view key);

/// The config's value once `value` overrides `earlier`. Neither argument is changed.
Value merge_config(ResourceType type, std::string_view key, const Value& earlier, const Value& value);
/// Whether the config is one that dbt knows for this type, and that may be None.
bool is_optional_config(ResourceType type, std::string_view key);
/// Checks the configs against each other, and fills in those that follow from others.
void finish_config(ResourceType type, const Value& config);

/// Adds the arguments of a `config()` call to those of the calls before it.
void merge_config_call(jinja::Dict& calls, const jinja::Dict& call);

/// A source's `freshness` with all its keys.
Value freshness_value(const Value& given);

}  // namespace flowstone
