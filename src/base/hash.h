#pragma once

#include <string>
#include <string_view>

namespace flowstone {

/// In lower-case hex.
std::string md5(std::string_view bytes);
std::string sha256(std::string_view bytes);

std::string random_uuid();

}  // namespace flowstone
