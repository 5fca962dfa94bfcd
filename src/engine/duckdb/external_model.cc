#include "engine/duckdb/external_model.h"

#include <cstdint>
#include <optional>
#include <string>

#include "base/error.h"
#include "engine/duckdb/engine.h"
#include "engine/duckdb/external_files.h"
#include "engine/duckdb/python/plugins.h"
#include "engine/inspector.h"
#include "engine/watcher.h"
#include "engine/writer.h"
#include "jinja/ops.h"
#include "manifest/model_config.h"

namespace flowstone::duckdb {
namespace {

/// The files of an external model and the view that reads them. Its preview is a table with the query's rows.
class External final : public Staged {
 public:
  explicit External(NodeBuild& build)
      : build_(build),
        db_(build.db),
        config_(build.call_macro("_model_config", {})),
        files_(build.call_macro("_external_files", {build.value_of(build.relation), config_})),
        location_(jinja::to_string(files_["location"])) {}

  Response run() {
    try {
      return build_.run("view", [&] {
        build_.run_audit(*this, {});
        publish({});
        return Response{fmt::format("OK {}", rows), "", rows};
      });
    } catch (const Error&) {
      // After the commit, the view is the new one, and so the files must be.
      if (staged_files_ && db_.in_transaction()) staged_files_->restore();
      throw;
    }
  }

  /// Nothing if old files stay in the folder, since only the view can tell which rows there will then be.
  std::optional<Relation> preview(const Fit& /*fit*/) override {
    if (old_files() != OldFiles::kKeep || jinja::equal(files_["pattern"], files_["location"])) {
      fill_table();
      return table_;
    }
    if (!StagedFiles::is_possible(location_)) {
      build_.inform(fmt::format("The {} adds files to a remote folder, where they stay even if a test fails.",
                                build_.node.describe()));
    }
    return std::nullopt;
  }

  std::int64_t publish(const Fit& /*fit*/) override {
    if (StagedFiles::is_possible(location_)) staged_files_.emplace(location_);
    // A table enforces the contract. And files that are written in place must not see a query that fails halfway.
    if (!staged_files_ || build_.config().enforces_contract) fill_table();
    const std::string query = table_ ? "select * from " + table_->render() : std::string(build_.query());
    if (const std::string header = table_ ? "" : build_.macro_sql("_preamble", {query}); !header.empty())
      db_.run(header);

    const std::string path = staged_files_ ? staged_files_->fresh_path() : location_;
    rows = db_.execute(build_.macro_sql("_external_copy_sql", {files_, query, path}), Fetch::kNothing).rows_affected;
    const Value columns = Value::dict();
    for (const Column& column : db_.describe(in_brackets(query))) columns.as_dict().set(column.name, column.type);
    if (table_) db_.run(build_.dialect.drop_sql(*table_));

    if (staged_files_) staged_files_->publish(old_files());
    const std::string reader = build_.macro_sql("_external_view_query", {files_, config_, columns, rows});
    build_.replace("view",
                   [&](const Relation& view) { db_.run(fmt::format("create view {} as {}", view.render(), reader)); });
    build_.call_macro("_keep_external_columns", {files_, columns, rows});
    return rows;
  }

  /// For a plugin.
  Value description() const {
    const Value columns = Value::list();
    for (const Column& column : db_.describe(build_.relation))
      columns.as_list().push_back(Value::dict({{"column", column.name}, {"dtype", column.type}}));
    const Relation& view = build_.relation;
    return Value::dict({{"relation", Value::dict({{"database", view.database},
                                                  {"schema", view.schema},
                                                  {"identifier", view.identifier},
                                                  {"text", view.render()}})},
                        {"columns", columns},
                        {"config", build_.node.config},
                        {"path", location_},
                        {"format", files_["format"].is_string() ? files_["format"] : Value()}});
  }

  /// The rollback drops the table.
  void discard() override {}

 private:
  void fill_table() {
    if (table_) return;
    const Relation table = build_.relation.suffixed(kScratchSuffix).as("table");
    db_.drop(table);
    build_.create_table(table, build_.query());
    table_ = table;
  }

  OldFiles old_files() const {
    if (files_["clears"].truthy()) return OldFiles::kRemove;
    return files_["adds"].truthy() ? OldFiles::kKeep : OldFiles::kRefuse;
  }

  NodeBuild& build_;
  Database& db_;
  Value config_;
  Value files_;
  std::string location_;
  std::optional<Relation> table_;  ///< Has the query's rows, where they do not go straight to the files.
  std::optional<StagedFiles> staged_files_;
};

}  // namespace

std::string external_settings(NodeBuild& build) {
  const Value files =
      build.call_macro("_external_files", {build.value_of(build.relation), build.call_macro("_model_config", {})});
  if (build.node.config["plugin"].truthy()) throw Doubt("a plugin is told of each run");
  if (files["adds"].truthy()) throw Doubt("each run adds files to those that are there");
  return jinja::repr(files);
}

Response build_external(NodeBuild& build) {
  if (build.node.config["glue_register"].truthy())
    throw runtime_error("The config `glue_register` needs the dbt-duckdb plugin 'glue', which is not supported.");
  const Value& plugin = build.node.config["plugin"];
  if (plugin.truthy()) plugins_of(build.engine()).check_store(jinja::to_string(plugin));
  External external(build);
  Response response = external.run();
  if (plugin.truthy()) plugins_of(build.engine()).store(jinja::to_string(plugin), external.description());
  return response;
}

}  // namespace flowstone::duckdb
