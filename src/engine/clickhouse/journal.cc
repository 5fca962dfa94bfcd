#include "engine/clickhouse/journal.h"

#include <algorithm>
#include <array>

#include "engine/clickhouse/cluster.h"
#include "engine/clickhouse/cut_insert.h"
#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/tables.h"
#include "jinja/json.h"
#include "jinja/ops.h"

namespace flowstone::clickhouse {
namespace {

using jinja::Value;

constexpr int kFormat = 1;
/// Has `step`, and the UUIDs of all hosts' tables.
constexpr int kClusterFormat = 2;
constexpr std::string_view kOpening = R"({"flowstone_journal": )";
constexpr std::array<std::string_view, 3> kModeNames = {"move", "replace", "insert"};

void send_partitions(Executor& db, const Relation& target, bool move) {
  const Relation stage = stage_table(target);
  // Each shard's statement is run by one of its replicas.
  if (db.reach().cluster != nullptr) HouseCluster::of(db).sync(db, stage);
  const Strings ids = partitions_of(db, stage);
  if (move) return alter_partitions(db, stage, "move", ids, "to table " + target.render());
  alter_partitions(db, target, "replace", ids, "from " + stage.render());
}

void insert_rows(Executor& db, const Relation& target, Journal& journal) {
  const std::string rows = journal.before ? unwritten_rows(db, target, journal) : journal.rows;
  if (rows.empty()) return;
  if (!journal.before) {
    note_start(db, target, journal);
    journal.save(db, target);
  }
  db.run(fmt::format("{} into {} ({}) /* {} */\n{}{}", kLetFinish, target.render(), journal.columns, journal.token,
                     rows, journal.settings));
}

}  // namespace

Relation work_table(const Relation& target, std::string_view purpose) {
  Relation table = target.sibling(fmt::format("_flowstone_{}_{}", purpose, target.identifier)).as("table");
  table.quote.identifier = true;
  return table;
}

Relation batch_table(const Relation& target) { return work_table(target, "batch"); }
Relation keys_table(const Relation& target) { return work_table(target, "keys"); }
Relation stage_table(const Relation& target) { return work_table(target, "stage"); }

Relation create_stage(Executor& db, const Relation& target, bool has_parts) {
  const Relation holder = holder_of(db, target);
  Relation stage = stage_table(target);
  // A copy of a Distributed or S3 table would write to the same place.
  db.run(fmt::format("create table {} as {}{}", stage_table(holder).render(), holder.render(),
                     has_parts ? "" : " engine = MergeTree order by tuple()"));
  if (is_sharded(db, target)) {
    const HouseCluster& cluster = HouseCluster::of(db);
    cluster.make_front(db, stage, stage_table(holder), cluster.sharding_key(db, target));
  }
  return stage;
}

bool may_move_parts(Executor& db, const Relation& target) {
  return is_granted(db, "alter move partition, alter delete", stage_table(holder_of(db, target)));
}

void drop_stage(Executor& db, const Relation& target) { drop_with_front(db, target, stage_table); }

std::optional<Journal> Journal::parse(std::string_view comment, bool on_cluster) {
  if (!comment.starts_with(kOpening)) return std::nullopt;
  const Value fields = jinja::from_json(comment);
  const auto* mode = std::ranges::find(kModeNames, jinja::to_string(fields["mode"]));
  if (jinja::equal(fields["flowstone_journal"], on_cluster ? kFormat : kClusterFormat) &&
      (on_cluster || fields["step"].is_int())) {
    throw runtime_error("A run {} `cluster` was cut off while it wrote this table.", on_cluster ? "without" : "with")
        .hint("Run that way once more to finish its work.");
  }
  if (!jinja::equal(fields["flowstone_journal"], on_cluster ? kClusterFormat : kFormat) || mode == kModeNames.end()) {
    throw runtime_error("A newer release of Flowstone was cut off while it wrote this table.")
        .hint("Run that release again to finish its work.");
  }
  const auto text = [&](std::string_view name) { return jinja::to_string(fields[name]); };
  return Journal{static_cast<Mode>(mode - kModeNames.begin()),
                 text("target_uuid"),
                 text("remove"),
                 text("columns"),
                 text("rows"),
                 text("settings"),
                 fields["merges"].truthy(),
                 fields["before"].is_int() ? std::optional(fields["before"].as_int()) : std::nullopt,
                 fields["newest"].is_int() ? std::optional(fields["newest"].as_int()) : std::nullopt,
                 fields["token"].is_string() ? text("token") : "",
                 fields["step"].is_int() ? fields["step"].as_int() : 0};
}

void Journal::save(Executor& db, const Relation& target) {
  const bool on_cluster = db.reach().cluster != nullptr;
  const Value fields = Value::dict({{"flowstone_journal", on_cluster ? kClusterFormat : kFormat},
                                    {"mode", kModeNames.at(static_cast<std::size_t>(mode))},
                                    {"target_uuid", target_uuid},
                                    {"remove", remove},
                                    {"columns", columns},
                                    {"rows", rows},
                                    {"settings", settings},
                                    {"merges", merges},
                                    {"before", before ? Value(*before) : Value()},
                                    {"newest", newest ? Value(*newest) : Value()},
                                    {"token", token}});
  if (on_cluster) fields.as_dict().set("step", ++step);
  db.run(
      fmt::format("alter table {} modify comment {}", stage_table(target).render(), literal(jinja::to_json(fields))));
}

void Journal::finish(Executor& db, const Relation& target) {
  const Shield shield(db);
  if (!remove.empty()) {
    db.run(remove);
    // Done again after rows have arrived, it would delete them. An insert saves the journal itself.
    remove.clear();
    if (mode != Mode::kInsert) save(db, target);
  }
  if (mode == Mode::kInsert) {
    insert_rows(db, target, *this);
  } else {
    send_partitions(db, holder_of(db, target), mode == Mode::kMove);
  }
  if (db.reach().cluster != nullptr) HouseCluster::of(db).sync(db, holder_of(db, target));
  drop_stage(db, target);
}

}  // namespace flowstone::clickhouse
