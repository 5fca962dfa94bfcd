#include "engine/clickhouse/views/equality.h"

#include "engine/column_changes.h"

namespace flowstone::clickhouse::views {

Likeness compare_rows(Server& server, const TableName& table, const Strings& queries) {
  // A default may read the clock, so a column that some query leaves to its default is not compared.
  const Columns defaults = server.columns(table, "default_kind = 'DEFAULT'");
  Strings ignored;
  for (const std::string& query : defaults.empty() ? Strings{} : queries)
    add_missing(ignored, column_names(missing_from(defaults, server.describe(query), server.dialect)));
  return server.build.compare_rows(server.relation(table), queries, ignored);
}

Strings deployed_queries(const Deployment& deployment, const TableName& target) {
  Strings queries;
  for (const Table* view : deployment.writers(target))
    queries.push_back(with_table(view->query, target, no_rows_of(target), view->name.database));
  return queries;
}

}  // namespace flowstone::clickhouse::views
