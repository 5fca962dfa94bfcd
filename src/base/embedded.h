#pragma once

#include <span>
#include <string_view>

namespace flowstone {

/// A file compiled into the executable by cmake/embed.cmake.
struct EmbeddedFile {
  std::string_view path;
  std::string_view text;
};

}  // namespace flowstone
