#include "engine/duckdb/writer.h"

#include <mutex>
#include <optional>
#include <utility>

#include "engine/duckdb/foreign_keys.h"
#include "jinja/ops.h"
#include "manifest/invocation.h"

namespace flowstone::duckdb {
namespace {

/// A batch in a temporary table, which the strategy's SQL writes to the target.
class StagedBatch final : public Staged {
 public:
  StagedBatch(NodeBuild& build, Write write, const std::optional<Relation>& remote)
      : build_(build), write_(std::move(write)) {
    batch = remote.value_or(Relation{.identifier = "_flowstone_batch", .type = "table"});
    rows = build.create_table(batch, write_.query, !remote);
  }

  std::optional<Relation> preview(const Fit& /*fit*/) override { return std::nullopt; }

  std::int64_t publish(const Fit& fit) override {
    alter(write_.target, fit.changes);
    // A merge may delete the rows that the batch lacks, and under --empty it lacks them all.
    const std::int64_t written = rows == 0 && build_.invocation().empty ? 0 : write_rows(fit);
    discard();
    return written;
  }

  void discard() override { build_.db.run(build_.dialect.drop_sql(batch)); }

 private:
  void alter(const Relation& table, const ColumnChanges& changes) const {
    if (!changes.empty()) build_.dialect.alter_columns(build_.db, table, changes);
  }

  std::int64_t write_rows(const Fit& fit) const {
    // The batch takes the table's types, so that keys are compared in one type, and a project's own strategy casts
    // nothing.
    alter(batch, {.retype = fit.converted});
    return run_strategy(build_, write_, batch, fit.written).value_or(rows);
  }

  NodeBuild& build_;
  Write write_;
};

/// A new relation. It is made under its final name if that is free, since a table with a foreign key cannot be renamed.
class StagedWhole final : public Staged {
 public:
  StagedWhole(Database& db, const Relation& target, const Create& create)
      : db_(db), target_(target), is_first_(db.type_of(target).empty()) {
    batch = is_first_ ? target : target.suffixed(kDraftSuffix).as(target.type);
    create(batch);
  }

  std::optional<Relation> preview(const Fit& /*fit*/) override { return std::nullopt; }

  std::int64_t publish(const Fit& /*fit*/) override {
    if (is_first_) return rows;
    // Not through Database::drop, which would tell the other workers' catalog for a moment that the name is free.
    db_.run(db_.dialect().drop_sql(target_.as(db_.type_of(target_))));
    db_.rename(batch, target_);
    return rows;
  }

  void discard() override { db_.run(db_.dialect().drop_sql(batch)); }

 private:
  Database& db_;
  Relation target_;
  bool is_first_;
};

/// Edits that publishing applies in place, inside the open transaction.
class StagedEdits final : public Staged {
 public:
  StagedEdits(NodeBuild& build, Edits edits) : build_(build), edits_(std::move(edits)) {}

  std::optional<Relation> preview(const Fit& /*fit*/) override { return std::nullopt; }

  std::int64_t publish(const Fit& fit) override {
    const Relation& table = edits_.target;
    if (!fit.changes.retype.empty()) build_.dialect.alter_columns(build_.db, table, {.retype = fit.changes.retype});
    if (!fit.changes.add.empty())
      build_.call_macro("create_columns", {build_.value_of(table), build_.value_of(fit.changes.add)});
    for (const std::string& statement : edit_statements(edits_, fit.written, build_.dialect)) build_.db.run(statement);
    if (edits_.script) edits_.script(table);
    return rows;
  }

  void discard() override {}

 private:
  NodeBuild& build_;
  Edits edits_;
};

/// A patch that publishing applies in place, inside the open transaction.
class StagedPatch final : public Staged {
 public:
  StagedPatch(NodeBuild& build, std::string condition, std::string query)
      : db_(build.db), condition_(std::move(condition)), query_(std::move(query)) {
    batch = build.relation;
  }

  std::optional<Relation> preview(const Fit& /*fit*/) override { return std::nullopt; }

  std::int64_t publish(const Fit& /*fit*/) override {
    db_.run(fmt::format("delete from {} where {}", batch.render(), condition_));
    return db_.execute(fmt::format("insert into {}\n{}", batch.render(), query_), Fetch::kNothing).rows_affected;
  }

  void discard() override {}

 private:
  Database& db_;
  std::string condition_;
  std::string query_;
};

class DuckWriter final : public Writer {
 public:
  DuckWriter(NodeBuild& build, const Profile& profile) : build_(build), profile_(profile) {}

  void open() override {
    check_capabilities();
    if (build_.node.is_refable() && !foreign_keys_lock_) foreign_keys_lock_ = lock_foreign_keys(build_);
  }

  void prepare(Strategy strategy) override {
    // Each strategy is a macro that gives SQL, and a project may override one or add its own.
    if (const std::string macro = build_.config().strategy_macro(strategy); !build_.has_macro(macro)) {
      throw compilation_error(
          "The incremental strategy '{}' is not valid for this adapter: dbt could not find an incremental strategy "
          "macro with the name \"{}\".",
          build_.config().strategy_name, macro)
          .hint("Use 'delete+insert', 'append' or 'merge', or define that macro.");
    }
    find_remote_batch();
  }

  std::unique_ptr<Staged> stage(const Write& write) override {
    return std::make_unique<StagedBatch>(build_, write, remote_batch_);
  }

  std::unique_ptr<Staged> stage_whole(const Relation& target, const Create& create) override {
    release_dependents(build_);
    if (target.is_table() && has_foreign_key(build_)) build_.db.drop(target);
    return std::make_unique<StagedWhole>(build_.db, target, create);
  }

  std::unique_ptr<Staged> stage_edits(Edits edits) override {
    return std::make_unique<StagedEdits>(build_, std::move(edits));
  }

  std::unique_ptr<Staged> stage_patch(const std::string& condition, const std::string& query) override {
    return std::make_unique<StagedPatch>(build_, condition, query);
  }

  Relation work_table(Work work, std::string_view query) override {
    Relation table{.identifier = work == Work::kKeys ? "_flowstone_keys" : "_flowstone_work", .type = "table"};
    build_.db.run(fmt::format("create temporary table {} as (\n{}\n)", table.render(), query));
    return table;
  }

 private:
  void check_capabilities() const {
    const auto lacking = profile_.lacks.find(lower(build_.node.database));
    if (lacking == profile_.lacks.end() || lacking->second.empty()) return;
    throw runtime_error("Building in the database '{}' is not supported, as its `capabilities` have `{}: false`.",
                        build_.node.database, lacking->second)
        .hint("A failed run could lose rows there. Build this node in another database, or with dbt.");
  }

  /// A catalog that cannot read temporary tables gets the batch in a schema of its own, which the macro makes.
  void find_remote_batch() {
    Value batch;
    try {
      batch = build_.call_macro("_remote_batch", {});
    } catch (const Error& error) {
      // Another worker was making the schema at that moment.
      if (error.kind != ErrorKind::kDatabase) throw;
      build_.db.rollback();
      batch = build_.call_macro("_remote_batch", {});
    }
    if (const Relation* remote = build_.relation_in(batch)) remote_batch_ = *remote;
  }

  NodeBuild& build_;
  const Profile& profile_;
  std::optional<Relation> remote_batch_;
  std::unique_lock<std::mutex> foreign_keys_lock_;
};

}  // namespace

std::optional<std::int64_t> run_strategy(NodeBuild& build, const Write& write, const Relation& batch,
                                         const Columns& columns) {
  const auto copy = [&](std::string_view name) {
    const Value& value = build.node.config[name];
    return value.truthy() ? jinja::deep_copy(value) : Value();
  };
  const Value predicates = copy("predicates");
  const Value arguments = Value::dict({
      {"target_relation", build.value_of(write.target.as("table"))},
      {"temp_relation", build.value_of(batch)},
      {"unique_key", copy("unique_key")},
      {"dest_columns", build.value_of(columns)},
      {"incremental_predicates", predicates.truthy() ? predicates : copy("incremental_predicates")},
  });
  if (!write.window.empty()) arguments.as_dict().set("window", write.window);
  const std::int64_t written =
      build.db.execute(build.macro_sql(build.config().strategy_macro(write.strategy), {arguments}), Fetch::kNothing)
          .rows_affected;
  return written >= 0 ? std::optional(written) : std::nullopt;
}

std::unique_ptr<Writer> make_writer(NodeBuild& build, const Profile& profile) {
  return std::make_unique<DuckWriter>(build, profile);
}

}  // namespace flowstone::duckdb
