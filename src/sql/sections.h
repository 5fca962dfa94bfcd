#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The comments by which a `materialized_view` model names its target, or divides its query into several views.
namespace flowstone {

/// What follows `-- materialization_target_table:`; nothing if no comment has that.
std::optional<std::string> target_comment(std::string_view sql);

struct Section {
  std::string name;
  std::string sql;
};

/// What stands between each `--name:begin` and its `--name:end`. Without markers, the whole query under the name "mv".
std::vector<Section> split_sections(std::string_view sql);

}  // namespace flowstone
