#pragma once

#include <cstdint>
#include <string>

#include "engine/dialect.h"

namespace flowstone {

enum class Action : std::uint8_t { kUnchanged, kPatch, kIncrement, kRebuild, kCreate, kStop };

/// What a build would do to one node's relation.
struct Intent {
  Action action = Action::kUnchanged;
  std::string reason;  ///< It can follow "because".
  Columns columns;     ///< Those that the relation would then have.
  Strings steps;       ///< Whole sentences, for what an engine does besides writing the rows.
  /// Whether rows that an earlier query gave stay, beside those of the new one.
  bool keeps_old_logic = false;
};

}  // namespace flowstone
