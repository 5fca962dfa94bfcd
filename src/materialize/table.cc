#include <fmt/core.h>

#include "materialize/build.h"

namespace flowstone {

Response build_table(Build& build) {
  return build.run("table", [&] {
    return build.writer().rebuild("table", [&] {
      std::int64_t rows = 0;
      build.replace("table", [&](const Relation& table) { rows = build.create_table(table, build.query()); });
      return Response{fmt::format("OK {}", rows), "", rows};
    });
  });
}

}  // namespace flowstone
