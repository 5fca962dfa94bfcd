#include "engine/clickhouse/publish.h"

#include <algorithm>

#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/journal.h"
#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/stored_table.h"
#include "engine/clickhouse/tables.h"
#include "jinja/json.h"
#include "jinja/ops.h"

namespace flowstone::clickhouse {
namespace {

using jinja::Value;

constexpr int kFormat = 2;
/// In format 1 the drafts have dbt's name. The journal is what shows them to be ours.
constexpr std::string_view kFirstDraftSuffix = "__dbt_tmp";

/// On hosts of which `present` have the target.
void put_in_place(Executor& db, const Relation& draft, const Relation& target, std::size_t present, std::size_t hosts) {
  if (present == 0) return db.run(fmt::format("rename table {} to {}", draft.render(), target.render()));
  if (present < hosts) {
    db.run(fmt::format("create table if not exists {} {}", target.render(),
                       draft.is_table() ? "as " + draft.render() : "(a UInt8) engine = Null"));
  }
  db.run(fmt::format("exchange tables {} and {}", draft.render(), target.render()));
}

std::size_t count_on(const Copies& copies, std::size_t host) { return std::ranges::count(copies, host, &Copy::host); }

}  // namespace

bool exchange_rest(Executor& db, const Relation& draft, const Relation& table, const std::string& uuids) {
  const HouseCluster& cluster = HouseCluster::of(db);
  const auto only_new = [&](Copies copies) {
    std::erase_if(copies, [&](const Copy& copy) { return !contains(uuids, copy.uuid); });
    return copies;
  };
  const Copies present = cluster.survey(db, table);
  const Copies waiting = only_new(cluster.survey(db, draft));
  const std::size_t done = only_new(present).size();
  if (done + waiting.size() != split(uuids, ' ').size()) return false;
  if (waiting.empty()) return true;
  if (done == 0) {
    put_in_place(db, draft, table, present.size(), waiting.size());
    return true;
  }
  // ON CLUSTER, the hosts that are done would be exchanged back.
  const Strings addresses = cluster.addresses(db);
  for (const Copy& copy : waiting) {
    const Reaching reaching(db, {.host = addresses.at(copy.host)});
    put_in_place(db, draft, table, count_on(present, copy.host), 1);
  }
  return true;
}

void await_draft(Executor& db, const Relation& draft) {
  try {
    HouseCluster::of(db).sync(db, draft);
  } catch (const Error& error) {
    if (!has_code(error, kAccessDenied)) throw;
  }
}

Relation swap_journal(const Relation& target) { return work_table(target, "swap"); }

void drop_everywhere(Executor& db, const Relation& name) {
  const Copies copies = HouseCluster::of(db).survey(db, name);
  if (!copies.empty()) db.run(drop_statement(name.as(relation_type(copies.front().engine))));
}

void publish(Executor& db, const Relation& draft, const Relation& target) {
  const HouseCluster& cluster = HouseCluster::of(db);
  const bool sharded = is_sharded(db, target) && draft.is_table();
  const Relation table = sharded ? cluster.local_of(target) : target;
  const Relation filled = sharded ? table.suffixed(kDraftSuffix) : draft;
  const Copies drafts = cluster.survey(db, filled);
  const bool replicated = std::ranges::any_of(drafts, &Copy::is_replicated);
  if (replicated) await_draft(db, filled);
  // A Replicated database has each of its replicas follow one log, so none can stay behind.
  if ((!sharded && !replicated) || cluster.replicates_ddl())
    return put_in_place(db, filled, table, cluster.survey(db, table).size(), drafts.size());
  if (contains(joint_uuid(drafts), kNoUuid)) {
    throw runtime_error("On a cluster, {} needs a database whose engine is Atomic.", table.display())
        .hint("Use another schema.");
  }
  const std::string journal = jinja::to_json(Value::dict({{"flowstone_swap", kFormat},
                                                          {"uuids", joint_uuid(drafts)},
                                                          {"key", sharded ? cluster.sharding_key(db, draft) : ""}}));
  const Shield shield(db);
  db.run(fmt::format("create table {} (a UInt8) engine = MergeTree order by a comment {}",
                     swap_journal(target).render(), literal(journal)));
  finish_publishing(db, target, journal);
}

void finish_publishing(Executor& db, const Relation& target, std::string_view comment) {
  const HouseCluster& cluster = HouseCluster::of(db);
  const Value journal = jinja::from_json(comment);
  const bool is_first_format = jinja::equal(journal["flowstone_swap"], 1);
  if (!is_first_format && !jinja::equal(journal["flowstone_swap"], kFormat)) {
    throw runtime_error("A newer release of Flowstone was cut off while it replaced {}.", target.display())
        .hint("Run that release again to finish its work.");
  }
  const std::string key = jinja::to_string(journal["key"]);
  const Relation table = key.empty() ? target : cluster.local_of(target);
  const std::string_view suffix = is_first_format ? kFirstDraftSuffix : kDraftSuffix;
  const Relation draft = table.suffixed(suffix).as("table");
  if (exchange_rest(db, draft, table, jinja::to_string(journal["uuids"])) && !key.empty())
    cluster.make_front(db, target, table, key);
  db.run(drop_statement(swap_journal(target)));
  if (!is_first_format) return;
  if (!key.empty()) drop_everywhere(db, target.suffixed(suffix));
  drop_everywhere(db, draft);
}

}  // namespace flowstone::clickhouse
