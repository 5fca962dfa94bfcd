#pragma once

#include <string>
#include <string_view>

namespace flowstone {

/// md5() and sha256() return the digest in lower-case hex.
std::string md5(std::string_view bytes);
std::string sha256(std::string_view bytes);

std::string random_uuid();

}  // namespace flowstone
