#include "engine/clickhouse/views/consumers.h"

#include "engine/clickhouse/cluster.h"
#include "engine/clickhouse/features.h"
#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/table_engine.h"
#include "engine/clickhouse/tables.h"
#include "engine/clickhouse/views/hosts.h"
#include "jinja/json.h"
#include "jinja/ops.h"

namespace flowstone::clickhouse::views {
namespace {

/// A table in the journal's list. `hosts` is None where one statement reaches all its copies.
Value describe_consumer(Server& server, const TableName& name) {
  Value entry = Value::dict({{"database", name.database}, {"table", name.table}});
  if (!is_on_cluster(server) || server.replicates(name.database)) return entry;
  const HouseCluster& cluster = HouseCluster::of(server.db);
  jinja::Values hosts;
  for (const Copy& copy : cluster.survey(server.db, server.relation(name)))
    hosts.emplace_back(static_cast<std::int64_t>(copy.host));
  // Somebody may have detached it on the others on purpose.
  if (hosts.size() < cluster.hosts(server.db).size()) entry.as_dict().set("hosts", Value::list(std::move(hosts)));
  return entry;
}

TableName name_in(const Value& entry) {
  return {jinja::to_string(entry["database"]), jinja::to_string(entry["table"])};
}

void run_on_copies(Server& server, const Value& entry, std::string_view verb, std::string_view ending) {
  const TableName name = name_in(entry);
  const bool by_host = entry["hosts"].is_list();
  const std::string clause = by_host || server.replicates(name.database) ? "" : server.cluster_clause();
  const std::string statement = fmt::format("{} {}{}{}", verb, name.sql(), clause, ending);
  if (!by_host) return server.db.run(statement);
  const Strings addresses = HouseCluster::of(server.db).addresses(server.db);
  for (const Value& host : entry["hosts"].as_list()) {
    const Reaching reaching(server.db, {.host = addresses.at(host.as_int())});
    server.db.run(statement);
  }
}

Value listed(const Journal& journal) {
  return has_stopped_consumers(journal) ? jinja::from_json(journal.facts().find(kStoppedFact)->second)
                                        : Value::list({});
}

}  // namespace

std::string missing_grants(Server& server, const Table& consumer) {
  std::string all = fmt::format("DROP TABLE and CREATE TABLE on {}, and KAFKA on *.*", consumer.name.display());
  if (!is_granted(server.db, "drop table", server.relation(consumer.name))) return all;
  try {
    // It is checked for the grants that ATTACH needs, on any release, and then fails, as it lacks the engine's
    // arguments.
    run_here(server, fmt::format("create table {} (a UInt8) engine = Kafka", consumer.name.sql()));
  } catch (const Error& error) {
    if (!is_refusal(error)) throw;
    if (has_code(error, kAccessDenied)) return all;
  }
  const Strings arguments = TableEngine::of_definition(consumer.definition).arguments;
  if (arguments.empty() || arguments[0].starts_with('\'') || !server.db.has(feature::kCheckGrant)) return "";
  const std::string collection = "NAMED COLLECTION ON " + arguments[0];
  return server.number("check grant " + collection) != 0 ? "" : collection;
}

void stop_consumers(Server& server, Journal& journal, const Change& change) {
  if (change.consumers.empty()) return;
  const bool is_new = !has_stopped_consumers(journal);
  if (is_new) {
    jinja::Values entries;
    // One that is missing has been dropped or detached by somebody else, and is not for us to start.
    for (const TableName& name : change.consumers) {
      if (server.table(name)) entries.push_back(describe_consumer(server, name));
    }
    journal.note(std::string(kStoppedFact), jinja::to_json(Value::list(std::move(entries))));
  }
  const Value entries = listed(journal);
  for (const Value& entry : entries.as_list()) {
    if (is_new) server.build.inform(fmt::format("Pausing the Kafka table {}.", name_in(entry).display()));
    // A restart of the server undoes a plain DETACH, which is the safer one. A Replicated database has only the other.
    const bool lasts = server.replicates(name_in(entry).database);
    run_on_copies(server, entry, "detach table if exists", lasts ? " permanently sync" : " sync");
  }
  server.drain(change.watched);
}

bool has_stopped_consumers(const Journal& journal) {
  const auto found = journal.facts().find(kStoppedFact);
  return found != journal.facts().end() && !found->second.empty();
}

void restart_consumers(Server& server, Journal& journal) {
  if (!has_stopped_consumers(journal)) return;
  const Shield shield(server.db);
  const Value entries = listed(journal);
  for (const Value& entry : entries.as_list()) {
    try {
      run_on_copies(server, entry, "attach table if not exists", "");
      server.build.inform(fmt::format("Resumed the Kafka table {}.", name_in(entry).display()));
    } catch (Error& error) {
      error.cause = fmt::format("The Kafka table {} was paused, and could not be started again: {}",
                                name_in(entry).display(), error.cause);
      error.next_step = fmt::format("Run again, or send: attach table {}", name_in(entry).sql());
      throw;
    }
  }
  journal.note(std::string(kStoppedFact), "");
  server.forget();
}

}  // namespace flowstone::clickhouse::views
