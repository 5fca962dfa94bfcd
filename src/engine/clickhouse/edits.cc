#include "engine/clickhouse/edits.h"

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "engine/clickhouse/copy.h"
#include "engine/clickhouse/journal.h"
#include "engine/clickhouse/store.h"
#include "engine/clickhouse/tables.h"
#include "engine/inspector.h"

namespace flowstone::clickhouse {
namespace {

class StagedRowEdits final : public Staged {
 public:
  StagedRowEdits(NodeBuild& build, Edits edits)
      : db_(build.db), dialect_(build.dialect), edits_(std::move(edits)), table_(edits_.target) {}

  std::optional<Relation> preview(const Fit& /*fit*/) override {
    throw internal_error("Only a repair removes single rows, and it has no audit.");
  }

  std::int64_t publish(const Fit& fit) override {
    if (!fit.changes.empty()) change_columns(db_, table_, fit.changes);
    const std::unique_ptr<TableStore> store = open_store(db_, dialect_, table_);
    store->allows_delete ? by_journal(*store) : by_copy(*store);
    return rows;
  }

  void discard() override {}

 private:
  void by_journal(const TableStore& store) const {
    // The journal outlives this connection, and so must all that it reads.
    const Relation ids = batch_table(table_);
    db_.run(fmt::format("create table {} engine = MergeTree order by tuple() as {}", ids.render(), edits_.removed));
    const std::string stage = stage_table(table_).render();
    db_.run(fmt::format("create table {} as {}", stage, table_.render()));
    for (const std::string& query : edits_.added) store.insert(db_, stage, query, "1");
    Journal journal{.target_uuid = store.uuid};
    const std::string removed =
        fmt::format("{} where {} in (select * from {})", table_.render(), edits_.identity, ids.render());
    if (has_rows(db_, removed)) journal.remove = "delete from " + removed;
    journal.save(db_, table_);
    journal.finish(db_, table_);
    db_.run(drop_statement(ids));
  }

  void by_copy(const TableStore& store) const {
    copy_and_swap(db_, table_, [&](const Relation& draft, const Relation& source) {
      store.insert(db_, draft.render(), store.select_stored(source),
                   fmt::format("not ({} in ({}))", edits_.identity, edits_.removed));
      for (const std::string& query : edits_.added) store.insert(db_, draft.render(), query, "1");
    });
  }

  Database& db_;
  const Dialect& dialect_;
  const Edits edits_;
  const Relation& table_;
};

}  // namespace

std::unique_ptr<Staged> stage_row_edits(NodeBuild& build, Edits edits) {
  return std::make_unique<StagedRowEdits>(build, std::move(edits));
}

}  // namespace flowstone::clickhouse
