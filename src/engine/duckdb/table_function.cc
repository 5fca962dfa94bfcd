#include "engine/duckdb/table_function.h"

namespace flowstone {

Response build_table_function(Build& build) {
  // The type is how `comment on` and `drop` name such a function.
  return build.run("macro table", [&] {
    // A table of that name would go on answering, with old rows, a query that leaves out the parentheses.
    build.session.drop(build.relation);
    build.session.run(build.macro_sql("_create_table_function", {relation_value(build.relation), build.query()}));
    return Response{"OK"};
  });
}

}  // namespace flowstone
