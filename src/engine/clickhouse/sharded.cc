#include "engine/clickhouse/sharded.h"

#include "base/error.h"
#include "engine/clickhouse/cluster.h"
#include "engine/clickhouse/views/server.h"
#include "jinja/ops.h"
#include "manifest/manifest.h"
#include "manifest/model_config.h"

namespace flowstone::clickhouse {
namespace {

void check_local_name(const Manifest& manifest, const Relation& local) {
  for (const Node& other : manifest.nodes) {
    if (!other.is_refable() || other.is_ephemeral() || other.schema != local.schema || other.alias != local.identifier)
      continue;
    throw compilation_error("This model needs the name {} for its table on each shard, but {} has it.", local.display(),
                            other.describe())
        .hint("Set another `local_suffix` or `local_db_prefix` in the profile.");
  }
}

/// A rebuild would throw away what they have written.
void refuse_feeding_views(NodeBuild& build, const Relation& local) {
  const auto known = views::Server(build).known();
  for (const Relation& table : {build.relation, local}) {
    for (const views::Table* view : known->writers({table.schema, table.identifier})) {
      throw compilation_error("The materialized view {} writes to {}, which is not supported for a distributed model.",
                              view->name.display(), table.display())
          .hint("Give the view a `table` model as its target. Each shard then has its own rows of it.");
    }
  }
}

/// `materialization` is the one for a single server.
Response build_sharded(NodeBuild& build, std::string_view materialization) {
  check_sharded(build);
  const Relation local = holder_of(build.db, build.relation);
  if (build.node.materialized() == "distributed_table") refuse_feeding_views(build, local);
  if (local.schema != build.relation.schema) build.call_macro("create_schema", {build.value_of(local.sibling(""))});
  Response response = build.build_as(materialization);
  build.db.note(local, "table");
  if (const Value& grants = build.config().grants; grants.is_dict())
    build.call_macro("apply_grants", {build.value_of(local), jinja::deep_copy(grants), true});
  return response;
}

}  // namespace

void check_sharded(const NodeBuild& build) {
  const Node& node = build.node;
  const std::string name(node.materialized());
  const Cluster* cluster = build.db.reach().cluster;
  if (cluster == nullptr || cluster->replicates_ddl()) {
    throw compilation_error("The materialization '{}' needs a `cluster` in the profile, and DDL that goes ON CLUSTER.",
                            name)
        .hint("It does not go with `disable_on_cluster`, nor with a Replicated or Shared `database_engine`.");
  }
  const Value& key = node.config["sharding_key"];
  if (!key.is_nothing() && !key.is_string())
    throw compilation_error("`sharding_key` must be SQL for a whole number, but is {}.", jinja::repr(key));
  check_local_name(build.manifest(), cluster->local_of(build.relation));
}

Response build_distributed_table(NodeBuild& build) { return build_sharded(build, "table"); }
Response build_distributed_incremental(NodeBuild& build) { return build_sharded(build, "incremental"); }

std::int64_t HouseCluster::fill_shards(NodeBuild& build, const Relation& draft, std::string_view sql) const {
  Database& db = build.db;
  const Relation local = local_of(draft);
  db.run(build.macro_sql("create_empty_table", {build.value_of(local), sql}));
  make_front(db, draft, local, db.reach().sharding_key);
  db.run(build.macro_sql("_insert_query", {build.value_of(draft), sql}));
  // The server's own count has some rows twice: as they are sent, and as they are stored.
  return count_rows(db, draft.render());
}

}  // namespace flowstone::clickhouse
