#include "engine/duckdb/library.h"

#include "engine/shared_library.h"

namespace flowstone::duckdb {
namespace {

Api load() {
  const SharedLibrary library(library_path("FLOWSTONE_DUCKDB_LIBRARY", "libduckdb.so"), "DuckDB's library",
                              "Put the libduckdb.so of DuckDB 2.0 beside the flowstone executable, as `make` does, "
                              "or name it in FLOWSTONE_DUCKDB_LIBRARY.");
  Api loaded{};
#define FLOWSTONE_LOAD(result, name, ...) library.find(loaded.name, "duckdb_" #name);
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
