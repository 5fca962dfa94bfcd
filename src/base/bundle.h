#pragma once

#include <string>
#include <string_view>

namespace flowstone {

/// The path at which the wheel keeps this file or folder, for machines that lack it. In a build that is not from the
/// wheel, nothing exists at that path.
std::string bundled_path(std::string_view name);

}  // namespace flowstone
