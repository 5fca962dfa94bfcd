#pragma once

#include "context/runtime.h"

namespace flowstone {

/// The value of `adapter.config`: the root project's settings, its packages, the target and the flags.
jinja::Value project_value(const Runtime& runtime);

/// Wraps a function so that its attribute `config` is project_value(). Packages read it as `builtins.ref.config`.
jinja::Value with_project(jinja::Value function, const Runtime& runtime);

/// The value of `adapter.behavior`: the `flags:` of the root project, each false unless it is set.
jinja::Value behavior_value(const Runtime& runtime);

}  // namespace flowstone
