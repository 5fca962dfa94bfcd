#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Messages carry their colours, and a log that shows none takes them out.
namespace flowstone {

enum class Colour : std::uint8_t { kBold = 1, kDim = 2, kRed = 31, kGreen = 32, kYellow = 33, kCyan = 36 };

std::string paint(std::string_view text, Colour colour);
/// Undoes paint().
std::string without_colours(std::string text);
/// "[ERROR]: text" and "[WARNING]: text".
std::string tag_error(std::string_view text);
std::string tag_warning(std::string_view text);

}  // namespace flowstone
