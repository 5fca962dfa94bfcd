#include "engine/clickhouse/cluster_recovery.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "engine/clickhouse/cluster.h"
#include "engine/clickhouse/copy.h"
#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/journal.h"
#include "engine/clickhouse/publish.h"
#include "engine/clickhouse/recovery.h"
#include "engine/clickhouse/tables.h"

namespace flowstone::clickhouse {
namespace {

/// What a failed run left of one relation on any host.
class Recovery {
 public:
  Recovery(Executor& db, const Relation& relation)
      : db_(db), cluster_(HouseCluster::of(db)), relation_(relation), holder_(holder_of(db, relation)) {
    owners_.push_back(relation_);
    if (holder_.display() != relation_.display()) owners_.push_back(holder_);
    look();
  }

  std::string run(Unfinished unfinished) {
    if (has_work()) {
      // A host that was down may still have statements of that run before it.
      db_.run(cluster_.barrier());
      look();
      if (const Copies journals = of(swap_journal(relation_)); !journals.empty()) {
        finish_publishing(db_, relation_, journals.front().comment);
        look();
      }
      if (const Copies copies = of(copy_journal(holder_)); !copies.empty() && unfinished != Unfinished::kDrop) {
        finish_copy(db_, relation_, copies.front().comment);
        look();
      }
      const std::optional<Journal> journal = unfinished == Unfinished::kDrop ? std::nullopt : find_journal();
      if (journal && unfinished == Unfinished::kFinish) finish(*journal);
      drop_work(journal && unfinished == Unfinished::kKeep);
    }
    return type(unfinished);
  }

 private:
  Copies of(const Relation& table) const { return copies_of(found_, table); }
  bool is_owner(const Copy& copy) const {
    return std::ranges::any_of(owners_, [&](const Relation& owner) { return !copies_of({copy}, owner).empty(); });
  }
  bool has_work() const {
    return !std::ranges::all_of(found_, [&](const Copy& copy) { return is_owner(copy); });
  }

  void look() {
    Strings conditions;
    for (const Relation& owner : owners_) conditions.push_back("(" + with_work_tables(owner) + ")");
    Strings schemas;
    for (const Relation& owner : owners_) schemas.push_back(literal(owner.schema));
    found_ =
        cluster_.survey(db_, fmt::format("database in ({}) and ({})", join(schemas, ", "), join(conditions, " or ")));
  }

  /// The latest that any host has. A stage that some host lacks was being dropped, or was never filled.
  std::optional<Journal> find_journal() const {
    const Copies stages = of(stage_table(relation_));
    std::optional<Journal> latest;
    for (const Copy& stage : stages) {
      const std::optional<Journal> journal = Journal::parse(stage.comment, true);
      if (journal && (!latest || journal->step > latest->step)) latest = journal;
    }
    const Copies tables = of(holder_);
    return latest && stages.size() == tables.size() && latest->target_uuid == joint_uuid(tables) ? latest
                                                                                                 : std::nullopt;
  }

  void finish(Journal journal) {
    // Unless the table is sharded, an insert stays on the host that gets it.
    if (journal.mode == Journal::Mode::kInsert && owners_.size() == 1)
      cluster_.check_rows_are_here(db_, of(stage_table(relation_)));
    cluster_.sync(db_, holder_);
    journal.finish(db_, relation_);
    look();
  }

  /// The relation's own stage goes first, since its journal needs the others.
  void drop_work(bool keeps_batch) {
    std::vector<Relation> work = {stage_table(relation_)};
    for (const Copy& copy : found_) {
      Relation table = stage_table(relation_).sibling(copy.name).as(relation_type(copy.engine));
      table.schema = copy.schema;
      const auto is_same = [&](const Relation& other) { return other.display() == table.display(); };
      if (!is_owner(copy) && std::ranges::none_of(work, is_same)) work.push_back(table);
    }
    for (const Relation& table : work) {
      const bool is_batch = table.identifier.starts_with("_flowstone_") && !table.identifier.ends_with(kDraftSuffix);
      if (!of(table).empty() && !(keeps_batch && is_batch)) db_.run(drop_statement(table));
    }
  }

  std::string type(Unfinished unfinished) const {
    const Copies fronts = of(relation_);
    const bool has_rows = !of(holder_).empty();
    if (owners_.size() > 1 && has_rows && unfinished == Unfinished::kFinish && fronts.size() < of(holder_).size() &&
        std::ranges::all_of(fronts, [](const Copy& front) { return front.engine == "Distributed"; })) {
      cluster_.make_front(db_, relation_, holder_, db_.reach().sharding_key);
      return "table";
    }
    if (fronts.empty() || (!has_rows && fronts.front().engine == "Distributed")) return "";
    return relation_type(fronts.front().engine);
  }

  Executor& db_;
  const HouseCluster& cluster_;
  const Relation& relation_;
  const Relation holder_;
  std::vector<Relation> owners_;  ///< The relation, and its local table if it is sharded.
  Copies found_;
};

}  // namespace

std::string recover_on_cluster(Executor& db, const Relation& relation, Unfinished unfinished) {
  return Recovery(db, relation).run(unfinished);
}

}  // namespace flowstone::clickhouse
