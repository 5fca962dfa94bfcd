#pragma once

#include <string_view>

namespace flowstone {

std::string_view flowstone_version();

/// The dbt Core release whose behaviour is followed: what `dbt_version` and `require-dbt-version` see.
inline constexpr std::string_view kDbtVersion = "1.12.6";

}  // namespace flowstone
