"""The statements that are sent for replicas and for Cloud. The tests in production/ run on real replicas."""

import re

from support.views import config, deploy, make_source, select

REPLICATED = "ReplicatedMergeTree('/clickhouse/tables/{uuid}/{shard}', '{replica}')"
KEYED = {"unique_key": "id", "incremental_strategy": "delete+insert"}


def sent(cluster):
    """The writes since the last call, each on one line, without the name of the database or any quotes."""
    writes = [
        " ".join(write.sql.replace("`", "").replace(cluster.schema + ".", "").split()) for write in cluster.proxy.writes
    ]
    cluster.proxy.reset()
    return writes


def assert_in_order(statements, *patterns):
    rest = iter(statements)
    for pattern in patterns:
        assert any(re.match(pattern, statement) for statement in rest), (pattern, statements)


def settings(cluster, start):
    return next(write.parameters for write in cluster.proxy.writes if re.match(start, write.sql, re.DOTALL))


def pose_as_replicas(cluster, **keys):
    """The servers build plain tables, and report each as replicated."""
    cluster.profile(cluster="pair", **keys)
    cluster.proxy.stand_ins |= {
        r"ReplicatedMergeTree(\([^)]*\))?": "MergeTree",
        "database, name, engine, ": "database, name, if(engine = 'MergeTree', 'ReplicatedMergeTree', engine) as e, ",
        r"system sync replica .*": "select 1",
    }


def pose_as_database(cluster, engine, **keys):
    cluster.profile(database_engine=engine, **keys)
    cluster.proxy.stand_ins[r"any\(engine\)"] = f"any('{engine}')"


def test_replicas_catch_up_before_a_swap_a_read_and_a_move(cluster):
    pose_as_replicas(cluster, cluster_mode=True)
    make_source(cluster)
    cluster.reach(1)
    make_source(cluster)
    deploy(cluster, t=config(materialized="incremental", engine=REPLICATED, **KEYED) + select())
    insert = settings(cluster, "insert into.*t__flowstone__dbt_tmp")
    assert (insert["insert_quorum"], insert["insert_deduplicate"], insert["mutations_sync"]) == ("auto", "0", "2")
    assert_in_order(
        sent(cluster),
        r"create table t__flowstone__dbt_tmp on cluster pair engine = ReplicatedMergeTree\(.*deduplication_window='0'",
        "insert into t__flowstone__dbt_tmp",
        "system sync replica on cluster pair t__flowstone__dbt_tmp lightweight",
        "rename table t__flowstone__dbt_tmp to t on cluster pair",
    )
    deploy(cluster)
    assert_in_order(
        sent(cluster),
        "system sync replica on cluster pair t lightweight",
        "create table _flowstone_batch_t engine",
        r"insert into function clusterAllReplicas\('pair', _flowstone_batch_t\) settings insert_shard_id = 1",
        "create table _flowstone_stage_t on cluster pair as t$",
        "delete from t on cluster pair where",
        "system sync replica on cluster pair _flowstone_stage_t lightweight",
        "alter table _flowstone_stage_t on cluster pair move partition",
        "system sync replica on cluster pair t lightweight",
    )


def test_a_distributed_model_needs_a_replicated_engine_where_shards_have_replicas(cluster):
    pose_as_replicas(cluster)
    cluster.on_each(lambda: make_source(cluster))
    out = deploy(cluster, code=1, spread=config(materialized="distributed_table") + select())
    assert "each row would reach only one replica" in out
    assert cluster.on_each(cluster.relations) == [{"src": "BASE TABLE"}] * 2


def test_a_replicated_database_passes_its_ddl_on_by_itself(cluster):
    pose_as_database(cluster, "Replicated")
    # The proxy plays the database's part.
    cluster.proxy.replicates = rb"(?m)^(create table|rename|exchange|drop table)"
    cluster.proxy.stand_ins["engine = Replicated"] = "engine = Atomic"
    out = deploy(
        cluster,
        code=1,
        t=config(materialized="table", schema="mart") + "select 1 as id",
        spread=config(materialized="distributed_table") + "select 1 as id",
    )
    assert "nor with a Replicated or Shared `database_engine`" in out and "PASS=1" in out
    insert = settings(cluster, "insert into.*t__flowstone__dbt_tmp")
    assert (insert["insert_quorum"], insert["database_replicated_enforce_synchronous_settings"]) == ("auto", "1")
    assert [statement for statement in sent(cluster) if "on cluster" in statement] == [
        f"create database if not exists {cluster.schema}_mart on cluster shards engine = Replicated"
    ]


def test_cloud_is_one_server_that_reads_its_own_writes(cluster):
    pose_as_database(cluster, "Shared")
    make_source(cluster)
    deploy(cluster, t=config(materialized="incremental", **KEYED) + select())
    assert cluster.proxy.run_killed("run", nth=1, match="^delete from")
    deploy(cluster)
    reads = [statement for statement in cluster.proxy.statements if "_flowstone_claims" in statement.sql]
    assert reads and all(read.parameters["select_sequential_consistency"] == "1" for read in reads)
    # The dead run's statement may be on any replica.
    assert any(re.search(r"clusterAllReplicas.*system\.processes", s.sql) for s in cluster.proxy.statements)
    assert not [statement for statement in sent(cluster) if "cluster" in statement]

    cluster.profile()
    assert "Set `database_engine: Shared`" in deploy(cluster, code=2)
