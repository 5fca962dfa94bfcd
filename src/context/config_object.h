#pragma once

#include "manifest/node.h"

namespace flowstone {

/// The value of `config` during a run: it reads the node's finished config, and calling it does nothing.
jinja::Value config_value(const Node* node);

}  // namespace flowstone
