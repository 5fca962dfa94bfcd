#include "run/catalog.h"

#include <map>
#include <set>

#include "context/context.h"
#include "context/table.h"
#include "jinja/ops.h"
#include "run/sessions.h"

namespace flowstone {
namespace {

using jinja::to_string;

/// Above this many, whole schemas are asked for, as in dbt.
constexpr std::size_t kMostNamedRelations = 100;

using Nodes = std::vector<const Node*>;

bool has_relation(const Node& node) {
  if (node.type == ResourceType::kTest) return node.fields["relation_name"].is_string();
  return node.type == ResourceType::kSource || (node.is_refable() && !node.is_ephemeral());
}

/// A result table holds its numbers as decimals.
Value plain(const Value& cell) {
  const std::optional<double> number = cell.is_object() ? cell.as_object().to_float() : std::nullopt;
  if (!number) return cell;
  const Value whole = cell.as_object().to_int();
  return jinja::equal(whole, cell) ? whole : Value(*number);
}

/// The rows that a catalog macro returns: one for each column of each relation.
class Listing {
 public:
  Listing(const TableData& table, bool case_sensitive) : case_sensitive_(case_sensitive) {
    for (std::size_t i = 0; i < table.names.size(); ++i) positions_[table.names[i]] = i;
    for (const jinja::Values& row : table.rows) add(row);
  }

  /// None if the relation does not exist.
  Value find(const Relation& relation) const {
    const auto found = tables_.find(key(relation.schema, relation.identifier));
    return found == tables_.end() ? Value() : found->second;
  }

 private:
  using Key = std::pair<std::string, std::string>;

  Key key(const std::string& schema, const std::string& name) const {
    return case_sensitive_ ? Key{schema, name} : Key{lower(schema), lower(name)};
  }

  Value cell(const jinja::Values& row, const std::string& name) const {
    const auto found = positions_.find(name);
    return found == positions_.end() ? Value() : plain(row[found->second]);
  }

  Value required(const jinja::Values& row, const std::string& name) const {
    Value value = cell(row, name);
    if (!value.is_none()) return value;
    throw compilation_error("Catalog information missing required key '{}'.", name)
        .hint("The project's catalog macro must return a column of that name.");
  }

  /// A statistic is four columns, such as `stats:rows:label`.
  Value stats_of(const jinja::Values& row) const {
    Value stats = Value::dict();
    for (const auto& position : positions_) {
      const Strings parts = split(position.first, ':');
      if (parts.size() != 3 || parts[0] != "stats" || parts[2] != "include") continue;
      const auto part = [&](std::string_view name) { return cell(row, fmt::format("stats:{}:{}", parts[1], name)); };
      if (part("include").truthy()) add_stat(stats, parts[1], part("label"), part("value"), part("description"));
    }
    add_stat(stats, "has_stats", "Has Stats?", stats.truthy(), "Indicates whether there are statistics for this table");
    return stats;
  }

  static void add_stat(const Value& stats, std::string_view id, const Value& label, const Value& value,
                       const Value& description) {
    stats.as_dict().set(id, Value::dict({{"id", id},
                                         {"label", label},
                                         {"value", value},
                                         {"include", id != "has_stats"},
                                         {"description", description}}));
  }

  void add(const jinja::Values& row) {
    const std::string schema = to_string(required(row, "table_schema"));
    const std::string name = to_string(required(row, "table_name"));
    Value& table = tables_[key(schema, name)];
    if (table.is_none()) {
      const Value metadata = Value::dict({{"type", required(row, "table_type")},
                                          {"schema", schema},
                                          {"name", name},
                                          {"database", cell(row, "table_database")},
                                          {"comment", cell(row, "table_comment")},
                                          {"owner", cell(row, "table_owner")}});
      table = Value::dict({{"metadata", metadata}, {"columns", Value::dict()}, {"stats", stats_of(row)}});
    }
    const std::string column = to_string(required(row, "column_name"));
    table["columns"].as_dict().set(column, Value::dict({{"type", required(row, "column_type")},
                                                        {"index", required(row, "column_index")},
                                                        {"name", column},
                                                        {"comment", cell(row, "column_comment")}}));
  }

  bool case_sensitive_;
  std::map<std::string, std::size_t> positions_;
  std::map<Key, Value> tables_;
};

Value ask(Session& session, const std::string& database, const Nodes& nodes) {
  const Runtime& runtime = session.runtime();
  Context context(session, nullptr, runtime.manifest.root().name);
  const Value place = relation_value(runtime.make_relation(database, "INFORMATION_SCHEMA", ""));
  if (nodes.size() > kMostNamedRelations) {
    std::set<std::string> schemas;
    for (const Node* node : nodes) schemas.insert(runtime.relation_of(*node).schema);
    return context.call_macro("get_catalog", {place, Value::list_of(Strings(schemas.begin(), schemas.end()))});
  }
  jinja::Values relations;
  for (const Node* node : nodes) relations.push_back(relation_value(runtime.relation_of(*node)));
  return context.call_macro("get_catalog_relations", {place, Value::list(std::move(relations))});
}

void add_database(Session& session, const std::string& database, const Nodes& nodes, const CatalogReport& report) {
  const Value answer = ask(session, database, nodes);
  const TableData* table = table_data(answer);
  if (table == nullptr)
    throw compilation_error("The catalog macro returned a {}, not a table.", jinja::type_name(answer));
  const Listing listing(*table, session.dialect().traits().case_sensitive);
  for (const Node* node : nodes) {
    const Value found = listing.find(session.runtime().relation_of(*node));
    if (found.is_none()) continue;
    const Value entry = jinja::to_dict(found);
    entry.as_dict().set("unique_id", node->unique_id);
    (node->type == ResourceType::kSource ? report.sources : report.nodes).as_dict().set(node->unique_id, entry);
  }
}

}  // namespace

CatalogReport read_catalog(Runtime& runtime, std::span<const Node* const> nodes) {
  const bool has_databases = runtime.engine.dialect().traits().databases;
  std::map<std::string, Nodes> by_database;
  for (const Node* node : nodes) {
    if (has_relation(*node)) by_database[has_databases ? node->database : ""].push_back(node);
  }
  runtime.manifest.index();
  CatalogReport report;
  Sessions own(runtime, 1);
  for (const auto& [database, members] : by_database) {
    try {
      add_database(own[0], database, members, report);
    } catch (const Error& error) {
      if (error.kind == ErrorKind::kInterrupted) throw;
      report.errors.push_back(error.render());
    }
    own[0].rollback();
  }
  return report;
}

}  // namespace flowstone
