#pragma once

#include "jinja/value.h"

namespace flowstone {

/// The value of `config` during a run: it reads the node's finished config, and calling it does nothing.
jinja::Value config_value();

}  // namespace flowstone
