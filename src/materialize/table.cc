#include <fmt/core.h>

#include "engine/clickhouse/views/materialized_view.h"
#include "materialize/build.h"

namespace flowstone {

Response build_table(Build& build) {
  return build.run("table", [&] {
    if (std::optional<Response> response = build_view_target(build)) return *response;
    std::int64_t rows = 0;
    build.replace("table", [&](const Relation& table) { rows = build.create_table(table, build.query()); });
    note_replaced(build);
    return Response{fmt::format("OK {}", rows), "", rows};
  });
}

}  // namespace flowstone
