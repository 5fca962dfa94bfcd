#include "engine/clickhouse/sharded.h"

#include "base/error.h"
#include "engine/clickhouse/views/server.h"
#include "engine/cluster.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

void check_local_name(const Runtime& runtime, const Relation& local) {
  for (const Node& other : runtime.manifest.nodes) {
    if (!other.is_refable() || other.is_ephemeral() || other.schema != local.schema || other.alias != local.identifier)
      continue;
    throw compilation_error("This model needs the name {} for its table on each shard, but {} has it.", local.display(),
                            other.describe())
        .hint("Set another `local_suffix` or `local_db_prefix` in the profile.");
  }
}

/// A rebuild would throw away what they have written.
void refuse_feeding_views(Build& build, const Relation& local) {
  const auto known = views::Server(build).known();
  for (const Relation& table : {build.relation, local}) {
    for (const views::Table* view : known->writers({table.schema, table.identifier})) {
      throw compilation_error("The materialized view {} writes to {}, which is not supported for a distributed model.",
                              view->name.display(), table.display())
          .hint("Give the view a `table` model as its target. Each shard then has its own rows of it.");
    }
  }
}

}  // namespace

void check_sharded(Session& session, const Node& node) {
  const std::string name(node.materialized());
  const Cluster* cluster = session.reach().cluster;
  if (cluster == nullptr || cluster->replicates_ddl()) {
    throw compilation_error("The materialization '{}' needs a `cluster` in the profile, and DDL that goes ON CLUSTER.",
                            name)
        .hint("It does not go with `disable_on_cluster`, nor with a Replicated or Shared `database_engine`.");
  }
  const Value& key = node.config["sharding_key"];
  if (!key.is_nothing() && !key.is_string())
    throw compilation_error("`sharding_key` must be SQL for a whole number, but is {}.", jinja::repr(key));
  check_local_name(session.runtime(), cluster->local_of(session.runtime().relation_of(node)));
}

Response build_sharded(Build& build, Response (*build_plain)(Build&)) {
  check_sharded(build.session, build.node);
  const Relation local = holder_of(build.session, build.relation);
  if (build.node.materialized() == "distributed_table") refuse_feeding_views(build, local);
  if (local.schema != build.relation.schema)
    build.context.call_macro("create_schema", {relation_value(local.sibling(""))});
  Response response = build_plain(build);
  build.session.note(local, "table");
  if (const Value& grants = build.node.config["grants"]; grants.is_dict())
    build.context.call_macro("apply_grants", {relation_value(local), jinja::deep_copy(grants), true});
  return response;
}

std::int64_t fill_shards(Build& build, const Relation& draft, std::string_view sql) {
  Session& session = build.session;
  const Reach reach = session.reach();
  const Relation local = reach.cluster->local_of(draft);
  session.run(build.macro_sql("create_empty_table", {relation_value(local), sql}));
  reach.cluster->make_front(session, draft, local, reach.sharding_key);
  session.run(build.macro_sql("_insert_query", {relation_value(draft), sql}));
  // The server's own count has some rows twice: as they are sent, and as they are stored.
  return count_rows(session, draft.render());
}

}  // namespace flowstone
