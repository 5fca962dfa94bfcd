#include "engine/clickhouse/edits_by_copy.h"
#include "engine/clickhouse/journal.h"

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "engine/clickhouse/copy.h"
#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/tables.h"
#include "engine/cluster.h"
#include "manifest/model_config.h"

namespace flowstone::clickhouse {
namespace {

class StagedCopy final : public Staged {
 public:
  StagedCopy(NodeBuild& build, Writer& writer, Edits edits)
      : build_(build), db_(build.db), writer_(writer), edits_(std::move(edits)), table_(edits_.target.as("table")) {}

  std::optional<Relation> preview(const Fit& fit) override {
    // The audit runs post-hooks on the preview, and they may change its rows.
    if (!edits_rows() && !edits_.script && fit.changes.empty() && build_.config().post_hooks.empty()) return table_;
    // A script speaks of the table while it writes to the draft, and so tells the catalog of the wrong one.
    const std::string type = db_.type_of(table_);
    if (type.empty()) {
      first_ = writer_.stage_whole(table_, edits_.script);
    } else {
      swap_in_ = begin_copy(db_, table_, filler(fit), definition(fit));
    }
    db_.note(table_, type);
    batch = draft_of(table_);
    return batch;
  }

  std::int64_t publish(const Fit& fit) override {
    if (first_) return first_->publish({});
    if (swap_in_) {
      // Another copy would not be the one that was audited.
      if (!swap_in_()) throw kept_busy(table_);
      return rows;
    }
    if (edits_rows()) {
      copy_and_swap(db_, table_, filler(fit), definition(fit));
      return rows;
    }
    change_columns(db_, table_, {.retype = fit.changes.retype});
    add_columns(table_, fit.changes.add);
    if (edits_.script) edits_.script(table_);
    return rows;
  }

  void discard() override {
    if (first_) first_->discard();
    if (swap_in_) discard_copy(db_, table_);
  }

 private:
  bool edits_rows() const { return !edits_.added.empty() || edits_.amended; }

  /// `ALTER` changes the type of no column of a key or an index, so a MergeTree's draft is made with the new types.
  DraftDefinition definition(const Fit& fit) const {
    if (fit.changes.retype.empty()) return {};
    return [this, retyped = fit.changes.retype](const Relation& draft) {
      const Relation holder = holder_of(db_, table_);
      if (!db_.lookup("select 1 from system.tables where endsWith(engine, 'MergeTree') and " + located(holder)).empty())
        return edited_definition(db_, holder, draft, retyped);
      std::string sql = fmt::format("create table {} as {}", draft.render(), holder.render());
      for (const Column& column : retyped)
        sql += fmt::format(";\nalter table {} modify column {} {}", draft.render(), quote(column.name), column.type);
      return sql;
    };
  }

  /// New columns arrive with the rows. Under a snapshot's check strategy, their absence is what marks rows as changed.
  FillDraft filler(const Fit& fit) const {
    return [this, fit](const Relation& draft, const Relation& source) {
      const Columns columns = describe_source(db_, draft.render());
      add_columns(draft, fit.changes.add);
      insert(draft, columns, kept_rows(with_types(source.render(), fit.changes.retype, build_.dialect), columns));
      for (const std::string& query : edits_.added) insert(draft, fit.written, query);
      if (edits_.script) edits_.script(draft);
    };
  }

  void add_columns(const Relation& table, const Columns& added) const {
    if (added.empty()) return;
    build_.call_macro("create_columns", {build_.value_of(table), build_.value_of(added)});
    build_.call_macro("_set_codecs", {build_.value_of(table), Value::list_of(column_names(added))});
  }

  /// A table's history may span more partitions than one insert is allowed.
  void insert(const Relation& draft, const Columns& columns, std::string_view query) const {
    db_.run(fmt::format("insert into {} ({})\nsettings max_partitions_per_insert_block = 0\n{}", draft.render(),
                        column_list(columns), query));
  }

  /// A query for the rows of `source`, as they are once they are amended.
  std::string kept_rows(std::string_view source, const Columns& columns) const {
    const std::optional<Amendment>& amended = edits_.amended;
    if (!amended) return fmt::format("select {} from {}", column_list(columns), source);
    Strings cells;
    for (const Column& column : columns) {
      const std::string own = "kept." + quote(column.name);
      cells.push_back(column.name != amended->column
                          ? own
                          : fmt::format("case when _flowstone_open and coalesce(_flowstone_found, 0) = 1 then "
                                        "coalesce(cast(_flowstone_value as {0}), {1}) else {1} end",
                                        build_.dialect.nullable(build_.dialect.bare_type(column.type)), own));
    }
    Strings parts;
    Strings matches;
    for (const std::string& part : amended->key) {
      parts.push_back(fmt::format("{} as _flowstone_own_{}", part, parts.size() + 1));
      matches.push_back(fmt::format("_flowstone_own_{0} is not distinct from _flowstone_key_{0}", parts.size()));
    }
    return fmt::format(
        "select {}\nfrom (select *, {}, {} as _flowstone_open from {}) as kept\n"
        "left join (select *, 1 as _flowstone_found from (\n{}\n)) as amended on {}",
        join(cells, ", "), join(parts, ", "), amended->condition, source, amended->values, join(matches, " and "));
  }

  NodeBuild& build_;
  Database& db_;
  Writer& writer_;
  Edits edits_;
  Relation table_;
  Swap swap_in_;                   ///< Set once the preview has filled a copy of the table.
  std::unique_ptr<Staged> first_;  ///< Set once the preview has had the script make a table that did not exist.
};

}  // namespace

std::unique_ptr<Staged> stage_by_copy(NodeBuild& build, Writer& writer, Edits edits) {
  return std::make_unique<StagedCopy>(build, writer, std::move(edits));
}

Relation make_work_table(NodeBuild& build, Work work, std::string_view query) {
  Relation table =
      work == Work::kKeys ? keys_table(build.relation) : build.relation.suffixed(kScratchSuffix).as("table");
  build.db.run(build.macro_sql("_create_work_table", {build.value_of(table), query}));
  return table;
}

}  // namespace flowstone::clickhouse
