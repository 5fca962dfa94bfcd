#include "engine/duckdb/external_model.h"

#include <cstdint>
#include <optional>

#include "base/error.h"
#include "engine/inspector.h"
#include "jinja/ops.h"
#include "engine/duckdb/external_files.h"

namespace flowstone {
namespace {

class External {
 public:
  explicit External(Build& build)
      : build_(build),
        config_(build.context.lookup(Value::interned("config"))),
        files_(build.context.call_macro("_external_files", {relation_value(build.relation), config_})),
        location_(jinja::to_string(files_["location"])) {}

  Response run() {
    try {
      return build_.run("view", [&] { return write_and_read(); });
    } catch (const Error&) {
      // After the commit, the view is the new one, and so the files must be.
      if (staging_ && build_.session.in_transaction()) staging_->restore();
      throw;
    }
  }

 private:
  Response write_and_read() {
    if (Staging::is_possible(location_)) staging_.emplace(location_);
    // A table enforces the contract. And files that are written in place must not see a query that fails halfway.
    const bool through_table = !staging_ || build_.node.config["contract"]["enforced"].truthy();
    const Relation table = build_.relation.suffixed(kScratchSuffix).as("table");
    std::string query(build_.query());
    if (through_table) {
      build_.session.drop(table);
      build_.create_table(table, query);
      query = "select * from " + table.render();
    } else if (const std::string header = build_.macro_sql("_preamble", {query}); !header.empty()) {
      build_.session.run(header);
    }

    const std::int64_t rows = copy(query);
    const Value columns = Value::dict();
    for (const Column& column : build_.dialect.inspector().describe(build_.session, fmt::format("(\n{}\n)", query)))
      columns.as_dict().set(column.name, column.type);
    if (through_table) build_.session.run(build_.dialect.drop_sql(table));

    if (staging_) staging_->publish(old_files());
    const std::string reader = build_.macro_sql("_external_view_query", {files_, config_, columns, rows});
    build_.replace("view", [&](const Relation& view) {
      build_.session.run(fmt::format("create view {} as {}", view.render(), reader));
    });
    build_.context.call_macro("_keep_external_columns", {files_, columns, rows});
    return {fmt::format("OK {}", rows), "", rows};
  }

  std::int64_t copy(const std::string& query) {
    const std::string path = staging_ ? staging_->fresh_path() : location_;
    return build_.session.execute(build_.macro_sql("_external_copy_sql", {files_, query, path}), Fetch::kNothing)
        .rows_affected;
  }

  OldFiles old_files() const {
    if (files_["clears"].truthy()) return OldFiles::kRemove;
    return files_["adds"].truthy() ? OldFiles::kKeep : OldFiles::kRefuse;
  }

  Build& build_;
  Value config_;
  Value files_;
  std::string location_;
  std::optional<Staging> staging_;
};

}  // namespace

Response build_external(Build& build) {
  for (const std::string_view name : {"plugin", "glue_register"}) {
    if (build.node.config[name].truthy())
      throw runtime_error("The config `{}` needs a dbt-duckdb plugin, and plugins are not supported.", name);
  }
  return External(build).run();
}

}  // namespace flowstone
