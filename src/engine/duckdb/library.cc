#include "engine/duckdb/library.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/files.h"

namespace flowstone::duckdb {
namespace {

std::string library_path() {
  const char* chosen = std::getenv("FLOWSTONE_DUCKDB_LIBRARY");
  if (chosen != nullptr && *chosen != '\0') return chosen;
  std::error_code ignored;
  const std::string beside = std::filesystem::read_symlink("/proc/self/exe", ignored).replace_filename("libduckdb.so");
  return is_file(beside) ? beside : "libduckdb.so";
}

void* checked(void* pointer) {
  if (pointer != nullptr) return pointer;
  throw runtime_error("Cannot load DuckDB's library: {}.", dlerror())
      .hint(
          "Put the libduckdb.so of DuckDB 2.0 beside the flowstone executable, as `make` does, "
          "or name it in FLOWSTONE_DUCKDB_LIBRARY.");
}

Api load() {
  void* library = checked(dlopen(library_path().c_str(), RTLD_LAZY | RTLD_LOCAL));
  Api loaded{};
#define FLOWSTONE_LOAD(result, name, ...) \
  loaded.name = reinterpret_cast<decltype(loaded.name)>(checked(dlsym(library, "duckdb_" #name)));
  FLOWSTONE_DUCKDB_API(FLOWSTONE_LOAD)
#undef FLOWSTONE_LOAD
  return loaded;
}

}  // namespace

const Api& api() {
  static const Api loaded = load();
  return loaded;
}

std::string take_text(char* text) {
  std::string copy = text != nullptr ? text : "";
  api().free(text);
  return copy;
}

}  // namespace flowstone::duckdb
