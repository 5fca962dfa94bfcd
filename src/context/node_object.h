#pragma once

#include "jinja/object.h"
#include "manifest/node.h"

namespace flowstone {

/// Wraps a dict as one of dbt's own objects: it gets the method `to_dict()`, which returns a copy of `plain`. The
/// dict's `config`, if it has one, is wrapped too.
jinja::Value dict_object(jinja::Value dict, jinja::Value plain);

/// A node as `result.node` and `config.model` have it.
jinja::Value node_object(const Node& node);

/// The value of `metric` during a run.
jinja::Value metric_function();

}  // namespace flowstone
