#include "engine/duckdb/library.h"

#include "base/error.h"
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

void register_function(Handle database, Handle function) {
  Handle handle = nullptr;
  const State connected = api().connect(database, &handle);
  const Owned<&Api::disconnect> connection(handle);
  if (connected != 0 || api().register_scalar_function(handle, function) != 0)
    throw Error(ErrorKind::kDatabase, "DuckDB refused a function that Flowstone adds to it.");
}

std::string take_text(char* text) {
  std::string copy = text != nullptr ? text : "";
  api().free(text);
  return copy;
}

}  // namespace flowstone::duckdb
