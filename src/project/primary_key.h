#pragma once

#include <span>

#include "project/draft.h"

namespace flowstone {

/// Gives a model whose constraints name no primary key the one that its tests imply.
void infer_primary_key(const Node& model, std::span<const std::unique_ptr<Draft>> tests);

}  // namespace flowstone
