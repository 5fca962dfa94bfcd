#include "engine/clickhouse/views/deployment.h"

#include <algorithm>

#include "base/error.h"
#include "engine/clickhouse/cluster.h"
#include "engine/clickhouse/tables.h"

namespace flowstone::clickhouse::views {
namespace {

constexpr std::string_view kWorkPrefix = "_flowstone_";
constexpr std::string_view kLedger = "_flowstone_views";
constexpr int kLedgerFormat = 1;

bool is_one_of(std::string_view word, std::string_view words) { return contains(words, fmt::format("|{}|", word)); }

std::vector<Table> read_tables(Executor& db, std::string_view condition) {
  std::vector<Table> tables;
  for (const jinja::Values& row :
       db.lookup(fmt::format("select database, name, engine, toString(uuid), create_table_query, as_select, comment, "
                             "dependencies_database, dependencies_table from system.tables where {}",
                             condition))) {
    const auto text = [&](std::size_t column) { return std::string(row[column].as_string()); };
    Table& table = tables.emplace_back(Table{{text(0), text(1)}, text(2), text(3), text(4), text(5), text(6)});
    for (std::size_t i = 0; i < row[7].as_list().size(); ++i)
      table.readers.push_back(
          {std::string(row[7].as_list()[i].as_string()), std::string(row[8].as_list()[i].as_string())});
    if (table.is_view()) table.view = parse_definition(table.definition);
  }
  return tables;
}

Deployment of_tables(std::vector<Table> tables) {
  Deployment deployment;
  for (Table& table : tables) deployment.tables.emplace(TableName(table.name), std::move(table));
  return deployment;
}

void read_records(Executor& db, const TableName& ledger, Deployment& deployment) {
  for (const jinja::Values& row : db.lookup(fmt::format("select view, target_database, target_table, implicit, filled, "
                                                        "digest, format from {} final where digest != ''",
                                                        ledger.sql()))) {
    if (row[6].as_int() != kLedgerFormat) {
      throw runtime_error("{} was written by a newer release of Flowstone.", ledger.display())
          .hint("Run that release, or a later one.");
    }
    const auto text = [&](std::size_t column) { return std::string(row[column].as_string()); };
    const Record record{ledger.sibling(text(0)), {text(1), text(2)}, row[3].truthy(), text(4), text(5)};
    deployment.records[{record.view, record.target}] = record;
  }
}

/// Whether a Buffer or Distributed table hands its inserts to this one. Their arguments are expressions, so any
/// mention of both parts of the name counts.
bool forwards_to(const Table& table, const TableName& name) {
  if (!is_one_of(table.engine, "|Buffer|Distributed|Alias|")) return false;
  const std::size_t engine = table.definition.rfind("ENGINE = " + table.engine);
  Strings words;
  for (const SqlToken& token :
       tokenize_sql(std::string_view(table.definition).substr(std::min(engine, table.definition.size())),
                    SqlSyntax::kBackslashes)) {
    words.push_back(token.kind == SqlToken::Kind::kString ? std::string(token.text.substr(1, token.text.size() - 2))
                                                          : token.name());
  }
  return std::ranges::count(words, name.table) > 0 &&
         (table.name.database == name.database || std::ranges::count(words, name.database) > 0);
}

}  // namespace

bool Table::is_stream() const { return is_one_of(engine, "|Kafka|RabbitMQ|NATS|S3Queue|AzureQueue|FileLog|"); }

const Table* Deployment::find(const TableName& name) const {
  const auto found = tables.find(name);
  return found == tables.end() ? nullptr : &found->second;
}

const Record* Deployment::record(const TableName& view, const TableName& target) const {
  const auto found = records.find({view, target});
  return found == records.end() ? nullptr : &found->second;
}

bool Deployment::has_records(const TableName& target) const {
  return std::ranges::any_of(records, [&](const auto& entry) { return entry.second.target == target; });
}

std::vector<const Table*> Deployment::writers(const TableName& target) const {
  std::vector<const Table*> views;
  for (const auto& [name, table] : tables) {
    if (table.view.target == target) views.push_back(&table);
  }
  return views;
}

TableName Deployment::source_of(const TableName& view) const {
  for (const auto& [name, table] : tables) {
    if (std::ranges::count(table.readers, view) > 0) return name;
  }
  return {};
}

std::set<TableName> Deployment::upstream(const TableNames& sources) const {
  std::set<TableName> found;
  for (TableNames open = sources; !open.empty();) {
    const TableName next = std::move(open.back());
    open.pop_back();
    if (next.table.empty() || !found.insert(next).second) continue;
    for (const auto& [name, table] : tables) {
      if (forwards_to(table, next)) open.push_back(name);
      if (table.view.target == next) open.push_back(source_of(name));
    }
  }
  return found;
}

Strings Deployment::entrances(const TableNames& sources) const {
  Strings names;
  for (const TableName& name : upstream(sources)) names.push_back(name.table);
  return names;
}

TableNames Deployment::work_of(const TableName& target) const {
  TableNames work;
  for (auto at = tables.lower_bound(target.sibling(std::string(kWorkPrefix)));
       at != tables.end() && at->first.database == target.database && at->first.table.starts_with(kWorkPrefix); ++at) {
    const std::string_view rest = std::string_view(at->first.table).substr(kWorkPrefix.size());
    const std::size_t gap = rest.find('_');
    if (gap != std::string_view::npos && rest.substr(gap + 1) == target.table &&
        is_one_of(rest.substr(0, rest.find_first_of("_0123456789")), "|journal|fill|old|tap|slot|clone|probe|trial|")) {
      work.push_back(at->first);
    }
  }
  return work;
}

TableNames Deployment::with_work(std::string_view purpose) const {
  const std::string prefix = work_name({}, purpose).table;
  TableNames targets;
  for (const auto& [name, table] : tables) {
    if (name.table.starts_with(prefix)) targets.push_back(name.sibling(name.table.substr(prefix.size())));
  }
  return targets;
}

TableName work_name(const TableName& target, std::string_view purpose) {
  return target.sibling(fmt::format("{}{}_{}", kWorkPrefix, purpose, target.table));
}

Deployment read_deployment(Executor& db, const std::set<std::string>& databases, const TableNames& names) {
  // Listing a database that stands for another system would connect to that system.
  constexpr std::string_view kLocal =
      "database in (select name from system.databases where lower(name) != 'information_schema' and engine in "
      "('Atomic', 'Ordinary', 'Replicated', 'Shared', 'Memory', 'Overlay')) and (database != 'system' or "
      "endsWith(name, '_log'))";
  std::string wanted = fmt::format(
      "engine in ('MaterializedView', 'View', 'Buffer', 'Distributed', 'Alias') or startsWith(name, '{}') or "
      "notEmpty(dependencies_table)",
      kWorkPrefix);
  for (const std::string& database : databases) wanted += " or database = " + literal(database);
  for (const TableName& name : names) wanted += " or name = " + literal(name.table);

  Deployment deployment = of_tables(read_tables(db, fmt::format("{} and ({})", kLocal, wanted)));
  std::set<std::string> with_ledger = databases;
  for (const TableName& name : names) with_ledger.insert(name.database);
  for (const std::string& database : with_ledger) {
    const TableName ledger{database, std::string(kLedger)};
    if (deployment.find(ledger) != nullptr) read_records(db, ledger, deployment);
  }
  return deployment;
}

Deployment read_work(Executor& db, const std::string& database) {
  const std::string each =
      fmt::format("select name, engine, comment from system.tables where database = {} and startsWith(name, '{}')",
                  literal(database), kWorkPrefix);
  Deployment work;
  for (const jinja::Values& row : db.lookup("select * from " + from_all_hosts(db, each))) {
    const TableName name{database, std::string(row[0].as_string())};
    work.tables[name] = {
        .name = name, .engine = std::string(row[1].as_string()), .comment = std::string(row[2].as_string())};
  }
  return work;
}

std::optional<Table> read_table(Executor& db, const TableName& name) {
  std::vector<Table> found = read_tables(db, name.located());
  if (found.empty()) return std::nullopt;
  return std::move(found.front());
}

void write_records(Executor& db, const Deployment& known, const std::vector<Record>& records) {
  if (records.empty()) return;
  const TableName ledger = records.front().view.sibling(std::string(kLedger));
  const Relation relation{"", ledger.database, ledger.table};
  const std::size_t hosts = db.reach().cluster != nullptr ? db.reach().cluster->hosts(db).size() : 0;
  if (known.find(ledger) == nullptr || (hosts > 0 && HouseCluster::of(db).survey(db, relation).size() < hosts)) {
    db.run(
        fmt::format("create table if not exists {} (view String, target_database String, target_table String, "
                    "implicit Bool, filled String, digest String, format UInt8) "
                    "engine = ReplacingMergeTree order by (view, target_database, target_table) "
                    "comment 'The materialized views that Flowstone manages.'",
                    ledger.sql()));
  }
  Strings rows;
  for (const Record& record : records) {
    rows.push_back(fmt::format("({}, {}, {}, {}, {}, {}, {})", literal(record.view.table),
                               literal(record.target.database), literal(record.target.table), record.implicit,
                               literal(record.filled), literal(record.digest), kLedgerFormat));
  }
  const std::string rest = "async_insert = 0, insert_deduplicate = 0 values " + join(rows, ", ");
  if (hosts == 0) return db.run(fmt::format("insert into {} settings {}", ledger.sql(), rest));
  for (std::size_t host = 0; host < hosts; ++host)
    db.run(fmt::format("{}, {}", HouseCluster::of(db).insert_on(host, ledger.sql()), rest));
}

}  // namespace flowstone::clickhouse::views
