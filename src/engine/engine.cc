#include "engine/engine.h"

#include "base/error.h"
#include "engine/clickhouse/comparer.h"
#include "engine/clickhouse/engine.h"
#include "engine/duckdb/comparer.h"
#include "engine/duckdb/engine.h"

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

}  // namespace flowstone
