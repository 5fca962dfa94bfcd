#pragma once

#include <string>
#include <string_view>

#include "cli/job.h"
#include "manifest/node.h"

namespace flowstone {

/// What `compile` or `show` has to say of one node.
struct Answer {
  std::string_view event;
  std::string heading;   ///< Left out under `--quiet`.
  std::string text;      ///< For `--output text`.
  std::string_view key;  ///< With `value`, for `--output json`.
  Value value;
  std::string_view data_key;  ///< Under which a JSON log has the text.
};

void print_answer(const Job& job, const Node& node, const Answer& answer);

}  // namespace flowstone
