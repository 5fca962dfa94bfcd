#include "engine/clickhouse/views/materialized_view.h"
#include "materialize/build.h"

namespace flowstone {

Response build_view(Build& build) {
  return build.run("view", [&] {
    drop_feeding_views(build);
    build.replace("view", [&](const Relation& view) { build.create_view(view, build.query()); });
    note_replaced(build);
    return Response{"OK"};
  });
}

}  // namespace flowstone
