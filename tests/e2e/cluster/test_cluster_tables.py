"""ON CLUSTER for what is not sharded, and the lock."""

import re

from support.views import config, deploy, ids, make_source, select, write_models

NEWER = " {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}"
BATCHES = {
    "materialized": "incremental",
    "incremental_strategy": "microbatch",
    "event_time": "day",
    "begin": "2020-01-01",
    "batch_size": "day",
}
WINDOW = ("--event-time-start", "2020-01-02", "--event-time-end", "2020-01-03")
SNAPSHOT = """
    {% snapshot history %}
    {{ config(unique_key='id', strategy='check', check_cols='all', target_schema=target.schema) }}
    select id, name from {{ ref('names') }}
    {% endsnapshot %}
"""


def test_every_kind_of_relation_is_on_every_host(cluster):
    cluster.write({"seeds/names.csv": "id,name\n1,a\n2,b\n", "snapshots/history.sql": SNAPSHOT})
    names = "select id, name from {{ ref('names') }}"
    write_models(
        cluster,
        t=config(materialized="table", schema="mart", indexes=[{"name": "i", "definition": "id type minmax"}]) + names,
        v=config(post_hook="create table if not exists {{ this.schema }}.hooked (a UInt8) engine Log") + names,
        d=config(materialized="dictionary", fields=[("id", "UInt64")], primary_key="id", layout="hashed()", lifetime=0)
        + "select 1 as id",
        i=config(materialized="incremental", unique_key="id", incremental_strategy="delete+insert") + names,
        m=config(**BATCHES) + "select toDate('2020-01-01') + number as day from numbers(2)",
        alone=config(materialized="table", disable_on_cluster="true") + names,
    )
    cluster.run("build", *WINDOW)
    cluster.write({"seeds/names.csv": "id,name\n1,a\n2,c\n"})
    cluster.run("build", *WINDOW)

    first, second = (set(found) for found in cluster.on_each(cluster.relations))
    assert second == {"names", "history", "t", "v", "d", "i", "m"}
    assert first == second | {"alone", "hooked"}
    assert cluster.on_each("select name from i order by id") == [[("a",), ("c",)], []]
    assert cluster.query("select toString(day) from m") == [("2020-01-02",)]
    assert cluster.query("select name, dbt_valid_to is null from history order by 1") == [("a", 1), ("b", 0), ("c", 1)]

    # The other host has none of their rows, and its run must not take them for empty.
    cluster.reach(1)
    out = " ".join(cluster.run("build", "-s", "i", "history", code=1).out.split())
    assert out.count(f"has rows on the host 127.0.0.1:{cluster.shards.servers[0].native_port}") >= 2
    assert cluster.on_each("select count() from history") == [[(3,)], [(0,)]]


def test_a_host_that_fails_or_times_out_is_named(cluster):
    host = f"127.0.0.1:{cluster.shards.servers[1].native_port}"
    table = config(materialized="table")
    deploy(cluster, t=table + "select 1 as id")
    cluster.proxy.mishap("fail", 1, "create table.*t__flowstone__dbt_tmp")
    assert f"failed on the host {host}: Code: 243" in deploy(cluster, code=1, t=table + "select 2 as id")
    cluster.proxy.mishap("stop", 1, "create table.*t__flowstone__dbt_tmp")
    assert f"host {host} did not finish" in deploy(cluster, code=1)
    down = " ".join(cluster.run("run", code=None).out.split())
    assert host in down and "A host of the cluster is down" in down
    assert ids(cluster, "t") == [1]

    cluster.shards.start(1)
    deploy(cluster)
    assert ids(cluster, "t") == [2]
    assert cluster.on_each(cluster.relations) == [{"t": "BASE TABLE"}] * 2


def test_a_claim_holds_against_a_run_on_another_node(cluster):
    cluster.on_each(lambda: make_source(cluster))
    deploy(cluster, t=config(materialized="distributed_incremental") + select() + NEWER)
    held = cluster.proxy.fault("hold", match="create table.*_flowstone_batch_t")
    with cluster.start("run") as first:
        held.wait()
        cluster.reach(1)
        cluster.profile(lock_timeout=0)
        assert f"claimed by another run after 0 s: PID {first.pid}" in deploy(cluster, code=1)
        first.kill()
    cluster.query("insert into src values (3, 30)")
    assert "INSERT 1" in deploy(cluster)
    assert ids(cluster, "t") == [1, 2, 3]


def test_a_connection_that_is_moved_to_another_node_fails(cluster):
    held = cluster.proxy.fault("hold", match="^insert into.*t__flowstone__dbt_tmp")
    write_models(cluster, t=config(materialized="table") + "select 1 as id")
    with cluster.start("run") as run:
        held.wait()
        cluster.reach(1)
        held.release()
        out = run.communicate()[0]
    assert "SESSION_NOT_FOUND" in out and "leads to several hosts" in out
    assert cluster.on_each(cluster.relations) == [{}, {}]


def test_what_cannot_work_is_refused_before_any_write(cluster):
    sharded = {"materialized": "distributed_table"}
    cases = {
        "local": (config(**sharded, disable_on_cluster=True), "needs a `cluster`"),
        "lazy": (config(**sharded, query_settings={"insert_distributed_sync": 0}), "before every shard has its rows"),
        "key": (config(**sharded, sharding_key=["id"]), "`sharding_key` must be SQL"),
        "taken": (config(**sharded), "taken_local for its table on each shard"),
    }
    models = {name: text + "select 1 as id" for name, (text, _) in cases.items()}
    deploy(cluster, "--exclude", "taken_local", code=1, taken_local="select 1", **models)
    for result in cluster.results()["results"]:
        assert cases.pop(result["unique_id"].split(".")[-1])[1] in result["message"]
    assert not cases
    assert all(re.search("_flowstone_claims", write.sql) for write in cluster.proxy.writes)

    for keys, words in [
        ({"cluster": "nowhere"}, "knows no cluster 'nowhere'"),
        ({"custom_settings": {"skip_unavailable_shards": 1}}, "skip_unavailable_shards = 1"),
        ({"database_engine": "Replicated"}, "has the engine Atomic"),
    ]:
        cluster.profile(**keys)
        assert words in deploy(cluster, code=2)
