#pragma once

#include <string_view>

#include "engine/clickhouse/cluster.h"

// Replacing a table on a cluster. Hosts exchange their tables one by one, and one may fail. Where they share out the
// rows, a journal therefore says which tables are the new ones, and any run can bring the rest in line.
namespace flowstone::clickhouse {

/// The table whose comment is that journal.
Relation swap_journal(const Relation& target);

/// By its engine on each host, since a draft and what it replaced may have changed places.
void drop_everywhere(Executor& db, const Relation& name);

/// Exchanges the two, and leaves the old table to be dropped. The target may be missing on any host. If it is sharded,
/// so is the draft, and both keep their rows in the local table and its draft.
void publish(Executor& db, const Relation& draft, const Relation& target);
/// Waits until each replica has the draft's rows, so that no reader sees a part of them. For a user who may not ask for
/// that, the replicas fetch them after the exchange.
void await_draft(Executor& db, const Relation& draft);

/// Puts the draft in the table's place on each host where that is still to do. `uuids` are the draft's on all hosts.
/// False if some host has neither its new table nor its draft, as when dbt has rebuilt the model since.
bool exchange_rest(Executor& db, const Relation& draft, const Relation& table, const std::string& uuids);

/// Does what is left of a publish() whose journal has this comment.
void finish_publishing(Executor& db, const Relation& target, std::string_view comment);

}  // namespace flowstone::clickhouse
