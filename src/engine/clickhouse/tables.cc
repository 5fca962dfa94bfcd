#include "engine/clickhouse/tables.h"

#include <algorithm>

#include "engine/clickhouse/copy.h"
#include "engine/clickhouse/dialect.h"
#include "engine/clickhouse/features.h"
#include "engine/clickhouse/publish.h"
#include "engine/clickhouse/server_codes.h"
#include "engine/clickhouse/types.h"

namespace flowstone::clickhouse {
namespace {

/// `ALTER` changes the type of no column of a key, an index or a projection, and takes no Nullable away, so the table
/// is copied and swapped.
void retype_by_copy(Executor& db, const Relation& table, const Columns& retyped) {
  const auto fill = [&](const Relation& draft, const Relation& source) { copy_rows(db, source, draft); };
  copy_and_swap(db, table, fill,
                [&](const Relation& name) { return edited_definition(db, holder_of(db, table), name, retyped); });
}

void alter(Executor& db, const Relation& table, const Columns& columns, std::string_view action, bool typed) {
  Strings commands;
  for (const Column& column : columns)
    commands.push_back(fmt::format("{} {}{}", action, quote(column.name), typed ? " " + column.type : ""));
  if (commands.empty()) return;
  // A sharded table shows a column only while every shard has it.
  std::vector<Relation> tables = {table};
  if (is_sharded(db, table)) tables.insert(typed ? tables.begin() : tables.end(), holder_of(db, table));
  for (const Relation& each : tables)
    db.run(fmt::format("alter table {}\n  {}", each.render(), join(commands, ",\n  ")));
}

}  // namespace

std::string relation_type(std::string_view engine) {
  if (engine == "View") return "view";
  if (engine == "MaterializedView") return "materialized_view";
  return engine == "Dictionary" ? "dictionary" : "table";
}

std::optional<jinja::Values> row_if_granted(Executor& db, std::string_view query) {
  try {
    return db.lookup(query).at(0);
  } catch (const Error& error) {
    if (!has_code(error, kAccessDenied)) throw;
    return std::nullopt;
  }
}

std::string uuid_of(Executor& db, const Relation& table) {
  if (db.reach().cluster != nullptr) return joint_uuid(HouseCluster::of(db).survey(db, table));
  return std::string(
      db.lookup("select toString(uuid) from system.tables where " + located(table)).at(0).at(0).as_string());
}

bool is_granted(Executor& db, std::string_view privileges, const Relation& table) {
  return !db.has(feature::kCheckGrant) ||
         db.lookup(fmt::format("check grant {} on {}", privileges, table.render())).at(0).at(0).truthy();
}

bool is_granted_everywhere(Executor& db, std::string_view privileges) {
  Relation all{.schema = "*", .identifier = "*"};
  all.quote = {false, false, false};
  all.include = {false, true, true};
  return is_granted(db, privileges, all);
}

std::string from_all_hosts(const Executor& db, const std::string& query) {
  const Cluster* cluster = db.reach().cluster;
  return cluster != nullptr ? cluster->everywhere(query) : "(" + query + ")";
}

std::string rows_not_in(std::string_view columns, std::string_view identity, std::string_view source,
                        std::string_view other, std::string_view among) {
  const std::string digest = fmt::format("sipHash128(toString(tuple({})))", identity);
  const auto numbered = [&](std::string_view table) {
    return fmt::format(
        "select {0}, {1} as _flowstone_digest, row_number() over (partition by {1}) as _flowstone_copy from {2} where "
        "{1} global in (select {1} from ({3}))",
        columns, digest, table, among);
  };
  return fmt::format("select {0} from ({1}) where ({3}) global not in (select {3} from ({2}))", columns,
                     numbered(source), numbered(other), "_flowstone_digest, _flowstone_copy");
}

Strings partitions_of(Executor& db, const Relation& table, std::string_view condition) {
  std::string query = fmt::format("select distinct _partition_id as _flowstone_id from {}{}{}", table.render(),
                                  condition.empty() ? "" : " where ", condition);
  if (db.reach().cluster != nullptr) query = "select distinct _flowstone_id from " + from_all_hosts(db, query);
  Strings ids;
  for (const jinja::Values& row : db.lookup(query)) ids.emplace_back(row[0].as_string());
  std::ranges::sort(ids);
  return ids;
}

void alter_partitions(Executor& db, const Relation& table, std::string_view verb, const Strings& ids,
                      std::string_view rest) {
  // This keeps each statement well below the server's limit on the size of a query.
  constexpr std::size_t kAtOnce = 200;
  for (std::size_t first = 0; first < ids.size(); first += kAtOnce) {
    Strings commands;
    for (std::size_t i = first; i < std::min(first + kAtOnce, ids.size()); ++i)
      commands.push_back(fmt::format("{} partition id {} {}", verb, literal(ids[i]), rest));
    db.run(fmt::format("alter table {}\n  {}", table.render(), join(commands, ",\n  ")));
  }
}

void copy_rows(Executor& db, const Relation& from, const Relation& to) {
  db.run(
      fmt::format("insert into {0} ({1})\nsettings max_partitions_per_insert_block = 0, insert_null_as_default = 0\n"
                  "select {1} from {2}",
                  to.render(), column_list(describe_source(db, from.render())), from.render()));
}

Columns describe_source(Executor& db, std::string_view source) {
  const auto describe = [&](std::string_view what) { return db.lookup(fmt::format("describe {}", what)); };
  std::vector<jinja::Values> rows;
  try {
    rows = describe(fmt::format("(select * from {})", source));
  } catch (const Error& error) {
    // A Set, or a queue such as Kafka, has columns but refuses a `select`.
    constexpr int kQueryNotAllowed = 620;
    if (source.starts_with('(') || (!has_code(error, kNotImplemented) && !has_code(error, kQueryNotAllowed))) throw;
    rows = describe(fmt::format("table {}", source));
    std::erase_if(rows, [](const jinja::Values& row) { return row[2].truthy() && row[2].as_string() != "DEFAULT"; });
  }
  Columns columns;
  for (const auto& row : rows) columns.push_back({std::string(row[0].as_string()), std::string(row[1].as_string())});
  return columns;
}

std::string replace_temporary(std::string_view name) {
  return fmt::format("drop temporary table if exists {0};\ncreate temporary table {0}", name);
}

std::string drop_statement(const Relation& relation) {
  return fmt::format("drop {} if exists {}", relation.type == "dictionary" ? "dictionary" : "table", relation.render());
}

void drop_with_front(Executor& db, const Relation& table, const std::function<Relation(const Relation&)>& name_for) {
  db.run(drop_statement(name_for(table)));
  if (is_sharded(db, table)) db.run(drop_statement(name_for(holder_of(db, table))));
}

Relation create_draft(Executor& db, const Relation& target, const std::function<std::string(const Relation&)>& create) {
  Relation draft = draft_of(target);
  const Relation holder = holder_of(db, target);
  const Relation stored = draft_of(holder);
  db.run(create ? create(stored) : fmt::format("create table {} as {}", stored.render(), holder.render()));
  if (is_sharded(db, target)) {
    const HouseCluster& cluster = HouseCluster::of(db);
    cluster.make_front(db, draft, stored, cluster.sharding_key(db, target));
  }
  return draft;
}

Relation exchange_relations(Executor& db, const Relation& draft, const Relation& target) {
  Relation old = draft.as(target.type);
  if (db.reach().cluster != nullptr) {
    publish(db, draft, target);
    return old;
  }
  try {
    db.run(fmt::format("exchange tables {} and {}", draft.render(), target.render()));
  } catch (const Error& error) {
    // A reader may then find the name missing for an instant, but the server runs both renames even if we are killed.
    if (!cannot_exchange(error)) throw;
    old = target.suffixed(kBackupSuffix);
    db.run(fmt::format("rename table {0} to {1}, {2} to {0}", target.render(), old.render(), draft.render()));
  }
  return old;
}

void swap_relations(Executor& db, const Relation& draft, const Relation& target) {
  const Relation old = exchange_relations(db, draft, target);
  if (db.reach().cluster == nullptr) return db.run(drop_statement(old));
  drop_everywhere(db, old);
  if (is_sharded(db, target) && draft.is_table()) drop_everywhere(db, holder_of(db, target).suffixed(kDraftSuffix));
}

std::string edited_definition(Executor& db, const Relation& table, const Relation& draft, const Columns& retyped) {
  const jinja::Value stored =
      db.lookup("select create_table_query from system.tables where " + located(table)).at(0).at(0);
  const std::string_view sql = stored.as_string();
  const std::vector<SqlToken> tokens = tokenize_sql(sql, SqlSyntax::kBackslashes);
  const auto open = std::ranges::find_if(tokens, [](const SqlToken& token) { return token.is_symbol('('); });
  const auto settings = std::find_if(
      open, tokens.end(), [](const SqlToken& token) { return token.depth == 0 && token.is_word("settings"); });
  if (settings == tokens.end())
    throw runtime_error("{} has an engine whose key columns cannot be given another type.", table.display());

  const auto offset = [&](const SqlToken& token) { return static_cast<std::size_t>(token.text.data() - sql.data()); };
  std::string head(sql.substr(offset(*open), offset(*settings) - offset(*open)));
  const Columns columns = describe_source(db, table.render());
  for (const Column& column : retyped) {
    const auto old = std::ranges::find(columns, column.name, &Column::name);
    // The server writes a backtick in a name after a backslash, and does not double it.
    const std::string name = "`" + replace_all(replace_all(column.name, "\\", "\\\\"), "`", "\\`") + "` ";
    const std::size_t at = old == columns.end() ? std::string::npos : head.find(name + old->type);
    if (at == std::string::npos)
      throw runtime_error("The column {} is not in the definition of {}.", column.name, table.display());
    head.replace(at + name.size(), old->type.size(), column.type);
  }
  const bool nullable_key =
      std::ranges::any_of(retyped, [](const Column& column) { return is_nullable(column.type); }) &&
      !contains(sql, "allow_nullable_key");
  return fmt::format("create table {} {}settings{}{}", draft.render(), head,
                     nullable_key ? " allow_nullable_key = 1," : "",
                     sql.substr(offset(*settings) + settings->text.size()));
}

void change_columns(Executor& db, const Relation& table, const ColumnChanges& changes) {
  // A run that failed may have added it on some hosts.
  alter(db, table, changes.add, db.reach().cluster != nullptr ? "add column if not exists" : "add column", true);
  try {
    alter(db, table, changes.retype, "modify column", true);
  } catch (const Error& error) {
    const bool needs_copy = has_code(error, kAlterOfColumnForbidden) || contains(error.cause, "allow_nullable_key") ||
                            contains(error.cause, "breaks projection") || contains(error.cause, "to non-nullable type");
    if (!needs_copy) throw;
    retype_by_copy(db, table, changes.retype);
  }
  alter(db, table, changes.drop, "drop column if exists", false);
}

std::string column_definitions(const Columns& columns) {
  Strings definitions;
  for (const Column& column : columns) definitions.push_back(quote(column.name) + " " + column.type);
  return join(definitions, ", ");
}

std::string column_list(const Columns& columns) {
  Strings names;
  for (const Column& column : columns) names.push_back(quote(column.name));
  return join(names, ", ");
}

}  // namespace flowstone::clickhouse
