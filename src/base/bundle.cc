#include "base/bundle.h"

#include <filesystem>

namespace flowstone {

std::string bundled_path(std::string_view name) {
  std::error_code ignored;
  const std::filesystem::path executable = std::filesystem::read_symlink("/proc/self/exe", ignored);
  return executable.parent_path().parent_path() / "lib/flowstone" / name;
}

}  // namespace flowstone
