#include "engine/shared_library.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/files.h"

namespace flowstone {

SharedLibrary::SharedLibrary(const std::string& path, std::string_view title, std::string_view remedy)
    : title_(title), remedy_(remedy), handle_(checked(dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL))) {}

void* SharedLibrary::symbol(const char* name) const { return checked(dlsym(handle_, name)); }

void* SharedLibrary::checked(void* pointer) const {
  if (pointer != nullptr) return pointer;
  throw runtime_error("Cannot load {}: {}.", title_, dlerror()).hint(remedy_);
}

std::string library_path(const char* variable, const std::string& file) {
  const char* chosen = std::getenv(variable);
  if (chosen != nullptr && *chosen != '\0') return chosen;
  std::error_code ignored;
  const std::string beside = std::filesystem::read_symlink("/proc/self/exe", ignored).replace_filename(file);
  return is_file(beside) ? beside : file;
}

}  // namespace flowstone
