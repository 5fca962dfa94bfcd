#include "materialize/test.h"

#include <cstdint>
#include <optional>

#include "context/results.h"
#include "manifest/model_config.h"

namespace flowstone {

void save_failures(Build& build, std::string_view type, const std::string& query) {
  build.session.begin();
  build.replace(type, [&](const Relation& relation) {
    if (type == "view") return build.create_view(relation, query);
    build.create_table(relation, query);
  });
  build.session.note(build.relation, std::string(type));
  build.session.commit();
}

std::string limited_query(Build& build) {
  const std::optional<std::int64_t> limit = ModelConfig(build.node).test.limit;
  return limit ? build.macro_sql("get_limit_subquery_sql", {build.query(), *limit}) : std::string(build.query());
}

std::string prepare_builtin_test(Build& build) {
  const ModelConfig config(build.node);
  std::string sql = limited_query(build);
  if (build.context.call_macro("should_store_failures", {}).truthy()) {
    save_failures(build, *config.test.store_as, sql);
    sql = "select * from " + build.relation.render();
  } else if (!config.sql_header.empty()) {
    build.session.run(config.sql_header);
  }
  return build.macro_sql("get_test_sql", {sql, config.test.fail_calc, config.test.warn_if, config.test.error_if, {}});
}

Value run_builtin_test(Build& build) {
  return result_table(build.session.execute(prepare_builtin_test(build), Fetch::kRows), build.context.events());
}

}  // namespace flowstone
