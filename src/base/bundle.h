#pragma once

#include <string>
#include <string_view>

namespace flowstone {

/// Where the wheel keeps this file or folder, for machines that lack it. In any other build nothing is there.
std::string bundled_path(std::string_view name);

}  // namespace flowstone
