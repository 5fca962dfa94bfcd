#include "engine/duckdb/table_function.h"

namespace flowstone::duckdb {

Response build_table_function(NodeBuild& build) {
  // The type is how `comment on` and `drop` name such a function.
  return build.run("macro table", [&] {
    // A table of that name would go on answering, with old rows, a query that leaves out the parentheses.
    build.db.drop(build.relation);
    build.db.run(build.macro_sql("_create_table_function", {build.value_of(build.relation), build.query()}));
    return Response{"OK"};
  });
}

}  // namespace flowstone::duckdb
