#include "engine/clickhouse/journal.h"

#include <algorithm>
#include <array>

#include "engine/clickhouse/cluster.h"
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
/// Keeps each statement well below the server's limit on the size of a query.
constexpr std::size_t kPartitionsAtOnce = 200;

Relation work_table(const Relation& target, std::string_view purpose) {
  Relation table = target.sibling(fmt::format("_flowstone_{}_{}", purpose, target.identifier)).as("table");
  table.quote.identifier = true;
  return table;
}

std::int64_t count(Executor& db, std::string_view source) {
  return db.lookup(fmt::format("select count() from {}", source)).at(0).at(0).as_int();
}

/// The query's rows, from every host that the executor's DDL reaches.
std::string from_all(const Executor& db, const std::string& query) {
  const Cluster* cluster = db.reach().cluster;
  return cluster != nullptr ? cluster->everywhere(query) : "(" + query + ")";
}

/// A number that any insert raises, and a merge does not change.
std::int64_t measure(Executor& db, const Relation& target, bool merges) {
  if (!merges) return count(db, target.render());
  const std::string lasts =
      fmt::format("select max(max_block_number) as last from system.parts where {} and active group by partition_id",
                  located(holder_of(db, target), "table"));
  return db.lookup("select toInt64(sum(last + 1)) from " + from_all(db, lasts)).at(0).at(0).as_int();
}

void send_partitions(Executor& db, const Relation& target, bool move) {
  const std::string stage = stage_table(target).render();
  std::string ids = fmt::format("select distinct _partition_id from {}", stage);
  if (db.reach().cluster != nullptr) {
    // Each shard's statement is run by one of its replicas.
    HouseCluster::of(db).sync(db, stage_table(target));
    ids = "select distinct id from " + from_all(db, "select distinct _partition_id as id from " + stage);
  }
  const auto partitions = db.lookup(ids + " order by 1");
  for (std::size_t first = 0; first < partitions.size(); first += kPartitionsAtOnce) {
    Strings commands;
    for (std::size_t i = first; i < std::min(first + kPartitionsAtOnce, partitions.size()); ++i) {
      const std::string id = literal(partitions[i][0].as_string());
      commands.push_back(move ? fmt::format("move partition id {} to table {}", id, target.render())
                              : fmt::format("replace partition id {} from {}", id, stage));
    }
    db.run(fmt::format("alter table {}\n  {}", move ? stage : target.render(), join(commands, ",\n  ")));
  }
}

/// The query for the batch's rows that an insert which was cut off did not write; "" if there are none.
std::string unwritten_rows(Executor& db, const Relation& target, const Journal& journal, std::int64_t before) {
  const std::int64_t grown = measure(db, target, journal.merges) - before;
  if (grown == 0) return journal.rows;
  if (journal.merges && !journal.refused) return "";
  if (!journal.merges) {
    const std::int64_t size = count(db, batch_table(target).render());
    if (grown == size) return "";
    // Rows are told apart by their content, and equal ones by their number among their like.
    const std::string digest = fmt::format("sipHash128(toString(tuple({})))", journal.columns);
    std::string missing = fmt::format(
        "select {0} from (select *, {1} as _digest, row_number() over (partition by {1}) as _copy from ({2})) where "
        "(_digest, _copy) not in "
        "(select {1}, row_number() over (partition by {1}) from {3} where {1} in (select {1} from ({2})))",
        journal.columns, digest, journal.rows, target.render());
    const std::int64_t left = count(db, "(" + missing + ")");
    if (left == size || left == size - grown) return missing;
    if (left == 0 && grown > size) return "";
  }
  throw runtime_error(
      "An insert into {} was cut off, and it cannot be told which of its rows arrived. They are kept in {}.",
      target.display(), batch_table(target).display())
      .hint("Run with --full-refresh to rebuild the table.");
}

void insert_rows(Executor& db, const Relation& target, Journal& journal) {
  std::string rows = journal.rows;
  if (journal.before) {
    rows = unwritten_rows(db, target, journal, *journal.before);
    if (rows.empty()) return;
  }
  if (!journal.before || journal.refused) {
    if (!journal.before) journal.before = measure(db, target, journal.merges);
    journal.refused = false;
    journal.save(db, target);
  }
  try {
    db.run(fmt::format("{} into {} ({})\n{}{}", kLetFinish, target.render(), journal.columns, rows, journal.settings));
  } catch (const Error& error) {
    journal.refused = contains(error.cause, "Code: ");
    if (journal.refused && journal.merges) journal.save(db, target);
    throw;
  }
}

}  // namespace

Relation batch_table(const Relation& target) { return work_table(target, "batch"); }
Relation stage_table(const Relation& target) { return work_table(target, "stage"); }

void drop_stage(Executor& db, const Relation& target) {
  db.run(drop_statement(stage_table(target)));
  if (is_sharded(db, target)) db.run(drop_statement(stage_table(holder_of(db, target))));
}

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
                 fields["refused"].truthy(),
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
                                    {"refused", refused}});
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
