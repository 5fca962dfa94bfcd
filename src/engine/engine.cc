#include "engine/engine.h"

#include "base/error.h"
#include "engine/clickhouse/comparer.h"
#include "engine/clickhouse/embedded.h"
#include "engine/clickhouse/engine.h"
#include "engine/duckdb/comparer.h"
#include "engine/duckdb/engine.h"
#include "engine/duckdb/library.h"
#include "engine/versions.h"

namespace flowstone {

std::unique_ptr<Engine> make_engine(const Target& target, Events& events) {
  if (target.type == "duckdb") return duckdb::make_engine(target, events);
  if (target.type == "clickhouse") return clickhouse::make_engine(target, events);
  throw runtime_error("Target '{}' of profile '{}' has the type '{}', which is not supported.", target.name,
                      target.profile_name, target.type)
      .at(target.place)
      .hint("Use a target with `type: duckdb` or `type: clickhouse`.");
}

std::unique_ptr<Comparer> make_comparer(const Target& target, const Dialect& dialect) {
  return target.type == "duckdb" ? duckdb::make_comparer(dialect) : clickhouse::make_comparer(dialect);
}

Strings engine_versions() {
  const auto version = [](std::string (*ask)()) {
    try {
      return ask();
    } catch (const Error& error) {
      return contains(error.cause, "No such file") ? "not installed" : error.cause;
    }
  };
  return {"DuckDB: " + version([] { return std::string(duckdb::api().library_version()); }),
          "ClickHouse, embedded (chDB): " + version(clickhouse::embedded_version),
          "ClickHouse, over HTTP: that of the server"};
}

}  // namespace flowstone
