#pragma once

#include "jinja/object.h"
#include "manifest/node.h"

namespace flowstone {

/// The dict, also with `to_dict()`: for what dbt shows as one of its own objects. So is its `config`, if it has one.
/// That method gives a copy of `plain`.
jinja::Value dict_object(jinja::Value dict, jinja::Value plain);

/// A node as `result.node` and `config.model` have it.
jinja::Value node_object(const Node& node);

/// `metric()`, during a run.
jinja::Value metric_function();

}  // namespace flowstone
