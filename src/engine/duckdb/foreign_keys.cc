#include "engine/duckdb/foreign_keys.h"

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/shared_state.h"
#include "engine/duckdb/dialect.h"
#include "jinja/ops.h"
#include "manifest/manifest.h"
#include "manifest/model_config.h"

namespace flowstone::duckdb {

namespace {

constexpr std::string_view kListKeys =
    "select distinct lower(database_name), lower(schema_name), table_name, referenced_table "
    "from system.main.duckdb_constraints()\n"
    "where constraint_type = 'FOREIGN KEY' and lower(table_name) <> lower(referenced_table) order by all";

/// A foreign key of the table `from` that refers to the table `to`.
struct Reference {
  std::string database;
  std::string schema;
  std::string from;
  std::string to;
};

std::string key_of(std::string_view database, std::string_view schema, std::string_view table) {
  return lower(fmt::format("{}\n{}\n{}", database, schema, table));
}

std::string key_of(const Relation& relation) { return key_of(relation.database, relation.schema, relation.identifier); }

std::vector<Reference> list_references(NodeBuild& build) {
  std::vector<Reference> references;
  for (const jinja::Values& row : build.db.lookup(kListKeys)) {
    references.push_back(
        {jinja::to_string(row[0]), jinja::to_string(row[1]), jinja::to_string(row[2]), jinja::to_string(row[3])});
  }
  return references;
}

/// What the workers of a run share of the tables that foreign keys tie together.
struct ForeignKeys {
  explicit ForeignKeys(NodeBuild& build) {
    for (const Reference& key : list_references(build))
      tables.insert({key_of(key.database, key.schema, key.from), key_of(key.database, key.schema, key.to)});
  }

  std::mutex building;
  /// The tables that were at either end of a key when the run first looked. Listing the keys reads the whole catalog,
  /// so only the builds of these tables list them again.
  std::set<std::string> tables;
};

ForeignKeys& shared_keys(NodeBuild& build) { return build.shared().get<ForeignKeys>(build); }

/// Whether the node's table has a foreign key, or one refers to it.
bool is_tied(NodeBuild& build) {
  return build.db.type_of(build.relation) == "table" && shared_keys(build).tables.contains(key_of(build.relation));
}

bool any_foreign_key(const Value& constraints) {
  return constraints.is_list() && std::ranges::any_of(constraints.as_list(), [](const Value& constraint) {
           return jinja::to_string(constraint["type"]) == "foreign_key";
         });
}

/// Each table comes after those that refer to it.
void collect_dependents(const std::vector<Reference>& references, const Relation& table, std::set<std::string>& seen,
                        std::vector<Relation>& ordered) {
  for (const Reference& key : references) {
    const Relation dependent = table.sibling(key.from).as("table");
    if (key_of(key.database, key.schema, key.to) != key_of(table) || !seen.insert(key_of(dependent)).second) continue;
    collect_dependents(references, dependent, seen, ordered);
    ordered.push_back(dependent);
  }
}

bool descends_from(const Manifest& manifest, const Node& node, const Node& ancestor, std::set<const Node*>& seen) {
  return std::ranges::any_of(node.depends_on, [&](const std::string& id) {
    const Node* parent = manifest.find(id);
    return parent == &ancestor ||
           (parent != nullptr && seen.insert(parent).second && descends_from(manifest, *parent, ancestor, seen));
  });
}

/// Why the run will not build the table anew after this model; "" if it will.
std::string obstacle(NodeBuild& build, const Relation& table) {
  const Manifest& manifest = build.manifest();
  const auto model = std::ranges::find_if(manifest.nodes, [&](const Node& node) {
    return node.type == ResourceType::kModel && key_of(node.database, node.schema, node.alias) == key_of(table);
  });
  if (model == manifest.nodes.end()) return "not built by a model in this project";
  if (std::ranges::count(build.selection(), model->unique_id) == 0)
    return fmt::format("model {} is not selected in this run", model->name);
  if (std::set<const Node*> seen; !descends_from(manifest, *model, build.node, seen)) {
    return fmt::format("model {} does not ref() the table its foreign key points at; write `to: ref(...)`",
                       model->name);
  }
  if (model->materialized() != "incremental" || build.full_refresh_of(*model)) return "";
  return fmt::format(
      "model {} is materialized as incremental and would lose its data constraints; run with --full-refresh",
      model->name);
}

}  // namespace

bool has_foreign_key(const NodeBuild& build) {
  const Node& node = build.node;
  if (!build.config().enforces_contract) return false;
  const Value& columns = node.fields["columns"];
  return any_foreign_key(node.fields["constraints"]) ||
         (columns.is_dict() && std::ranges::any_of(columns.as_dict(), [](const auto& column) {
            return any_foreign_key(column.value["constraints"]);
          }));
}

std::unique_lock<std::mutex> lock_foreign_keys(NodeBuild& build) {
  if (!has_foreign_key(build) && !is_tied(build)) return {};
  return std::unique_lock(shared_keys(build).building);
}

PinnedColumns find_pinned_columns(Executor& db, std::string_view table) {
  const std::vector<jinja::Values> columns = db.lookup(concat({"describe ", table}));
  // Listing the keys reads the whole catalog.
  if (std::ranges::none_of(columns, [](const jinja::Values& column) { return column[3].truthy(); })) return {};
  Strings path;
  for (const SqlToken& token : tokenize_sql(table, SqlSyntax::kStandard)) {
    if (token.is_name()) path.insert(path.begin(), literal(lower(token.name())));
  }
  if (path.size() == 2) path.emplace_back("lower(current_database())");
  const std::string here = fmt::format("lower(database_name) = {} and lower(schema_name) = {}", path.at(2), path.at(1));
  PinnedColumns pinned;
  for (const jinja::Values& row : db.lookup(fmt::format(
           "select distinct lower(unnest(referenced_column_names)) from system.main.duckdb_constraints() where {} and "
           "constraint_type = 'FOREIGN KEY' and lower(referenced_table) = {}",
           here, path[0])))
    pinned.referenced.push_back(jinja::to_string(row[0]));
  if (pinned.referenced.empty()) return {};
  for (const jinja::Values& row : db.lookup(fmt::format(
           "select array_to_string(list_transform(constraint_column_names, lambda c: '\"' || replace(c, '\"', '\"\"') "
           "|| '\"'), ',') "
           "from system.main.duckdb_constraints() where {0} and lower(table_name) = {1} and constraint_type not in "
           "('NOT NULL', 'CHECK') union all select sql[strpos(sql, '('):] from system.main.duckdb_indexes() where {0} "
           "and lower(table_name) = {1}",
           here, path[0]))) {
    const std::string text = jinja::to_string(row[0]);
    for (const SqlToken& token : tokenize_sql(text, SqlSyntax::kStandard)) {
      if (token.is_name()) pinned.others.push_back(lower(token.name()));
    }
  }
  for (const jinja::Values& column : columns) {
    const std::string type = jinja::to_string(column[1]);
    if (contains(type, "[") || contains(type, "MAP(") || contains(type, "UNION("))
      pinned.others.push_back(lower(jinja::to_string(column[0])));
  }
  return pinned;
}

void release_dependents(NodeBuild& build) {
  if (!is_tied(build)) return;
  std::set<std::string> seen = {key_of(build.relation)};
  std::vector<Relation> dependents;
  collect_dependents(list_references(build), build.relation, seen, dependents);
  Strings problems;
  for (const Relation& table : dependents) {
    if (const std::string why = obstacle(build, table); !why.empty())
      problems.push_back(fmt::format("{} ({})", table.identifier, why));
  }
  if (!problems.empty()) {
    throw compilation_error(
        "Cannot replace {} while foreign keys refer to it from tables that this run will not "
        "rebuild:\n  {}",
        build.relation.display(), join(problems, "\n  "))
        .hint(fmt::format("Rebuild them with it, as with --select {}+.", build.node.name));
  }
  for (const Relation& table : dependents) {
    build.inform(fmt::format("{} refers to {}, so it keeps its rows but has no constraints until it is rebuilt.",
                             table.display(), build.relation.display()));
    const Relation copy = table.suffixed(kBackupSuffix);
    build.db.drop(copy);
    build.db.run(fmt::format("create table {} as select * from {}", copy.render(), table.render()));
    build.db.run(build.dialect.drop_sql(table));
    build.db.run(build.dialect.rename_sql(copy, table));
  }
}

}  // namespace flowstone::duckdb
