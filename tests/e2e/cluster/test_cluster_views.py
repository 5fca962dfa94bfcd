"""Materialized views over a sharded source."""

import pytest
from support.live import OPERATIONS, Writers, difference
from support.verdicts import outcomes
from support.views import config, deploy, ids, select, target, view, work_tables


def make_sources(cluster, rows=50):
    """Each shard has its own rows in `src`, and `door` spreads inserts over both."""
    for shard in (0, 1):
        cluster.reach(shard)
        cluster.query("create table src (id UInt64, v Int64) engine MergeTree order by id")
        cluster.query(f"insert into src select number * 2 + {shard}, 1 from numbers({rows})")
        cluster.query(f"create table door as src engine Distributed(shards, {cluster.schema}, src, id)")
    cluster.reach(0)


class OneShard:
    """What Writers needs of a project."""

    def __init__(self, cluster, index):
        self.server = cluster.shards.servers[index]
        self.schema = cluster.schema


@pytest.mark.parametrize("name", ["changed_query", "new_view"])
def test_a_change_is_exact_on_each_shard_under_writers(cluster, name):
    operation = OPERATIONS[name]
    make_sources(cluster)
    if operation.before:
        deploy(cluster, **operation.before)
    # Straight into each shard, and through a queue that holds rows back long after their insert has ended.
    cluster.on_each("system stop distributed sends door")
    first, second = (Writers(OneShard(cluster, i), tables=("src",), rest=0.3) for i in (0, 1))
    queued = Writers(OneShard(cluster, 1), tables=("door",), rest=1.5)
    with first, second, queued:
        deploy(cluster, *operation.arguments, **operation.after)
    cluster.on_each("system flush distributed door")
    assert first.failures + second.failures + queued.failures == []
    assert cluster.on_each(lambda: difference(cluster, "t", operation.expected["t"])) == [(0, 0)] * 2
    assert not [name for found in cluster.on_each(cluster.relations) for name in found if "_flowstone" in name]


def test_a_view_over_a_sharded_model_is_refilled_on_each_shard(cluster):
    keys = {"unique_key": "id", "incremental_strategy": "delete+insert", "sharding_key": "id"}
    model = (
        config(materialized="distributed_incremental", **keys) + "select number as id, toInt64(1) as v from numbers(4)"
    )
    deploy(cluster, m=model, t=view("select id, v from {{ ref('m').schema }}.m_local"))
    deploy(cluster, "-s", "m", m=model.replace("(1)", "(2)"))
    assert cluster.on_each(lambda: cluster.rows("t")) == [[(0, 2), (2, 2)], [(1, 2), (3, 2)]]
    assert not [name for found in cluster.on_each(cluster.relations) for name in found if "_flowstone" in name]


def test_a_run_goes_on_with_the_shard_that_was_down_and_verify_sees_both(cluster):
    make_sources(cluster, rows=2)
    cluster.shards.stop(1)
    cluster.write({"models/t.sql": view()})
    assert f"127.0.0.1:{cluster.shards.servers[1].native_port}" in cluster.run("run", code=None).out
    assert "t" not in cluster.relations()
    cluster.shards.start(1)

    cluster.reach(1)
    cluster.query("rename table src to away")
    cluster.reach(0)
    assert f"On the host 127.0.0.1:{cluster.shards.servers[1].port}" in deploy(cluster, code=1)
    cluster.reach(1)
    cluster.query("rename table away to src")
    deploy(cluster)
    assert cluster.on_each(lambda: ids(cluster, "t")) == [[0, 2], [1, 3]]

    assert outcomes(cluster, code=0) == {"t": "match"}
    cluster.on_each("delete from t where id != 2")
    assert outcomes(cluster, code=1) == {"t": "drift missing=3"}
    assert outcomes(cluster, "--repair", code=0) == {"t": "repaired missing=3"}
    assert cluster.on_each(lambda: ids(cluster, "t")) == [[0, 2], [1, 3]]


def test_a_full_refresh_that_stopped_between_two_shards_is_finished_by_a_plain_run(cluster):
    make_sources(cluster, rows=1)
    deploy(cluster, t=view())
    cluster.reach(1)
    cluster.query("rename table src to away")
    cluster.reach(0)
    deploy(cluster, "--full-refresh", code=1, t=view(select("id, v * 2 as v")))
    assert cluster.on_each(lambda: cluster.rows("t")) == [[(0, 2)], [(1, 1)]]
    cluster.reach(1)
    cluster.query("rename table away to src")
    assert "Finishing the full refresh" in deploy(cluster)
    assert cluster.on_each(lambda: (cluster.rows("t"), work_tables(cluster))) == [([(0, 2)], []), ([(1, 2)], [])]


def test_a_full_refresh_that_failed_on_the_first_shard_is_not_taken_up_again(cluster):
    make_sources(cluster, rows=1)
    deploy(cluster, t=view())
    deploy(cluster, "--full-refresh", code=1, t=view(select("id, toInt64(throwIf(v = 1)) as v")))
    cluster.on_each("truncate table src")
    deploy(cluster, t=view())
    assert cluster.on_each(lambda: (cluster.rows("t"), work_tables(cluster))) == [([(0, 1)], []), ([(1, 1)], [])]


def test_a_view_on_a_distributed_table_counts_the_history_of_all_shards_once(cluster):
    make_sources(cluster, rows=2)
    deploy(cluster, t=view(select(source="door")))
    cluster.reach(1)
    cluster.query("insert into door values (4, 1), (5, 1)")
    assert cluster.on_each(lambda: ids(cluster, "t")) == [[0, 1, 2, 3], [4, 5]]


@pytest.mark.parametrize("host", [0, 1])
@pytest.mark.parametrize(
    "statement",
    [
        r"create table if not exists \S+journal",
        r"drop table if exists \S+t_mv",
        r"create materialized view \S+t_mv",
        r"drop table if exists \S+tap0",
        r"drop table if exists \S+journal",
    ],
)
def test_a_change_whose_statement_failed_on_one_host_is_finished_on_all(cluster, statement, host):
    make_sources(cluster)
    deploy(cluster, t=view(select(source="door")))
    cluster.proxy.mishap("fail", host, statement)
    deploy(cluster, "--full-refresh", t=view(select("id, v * 2 as v", "door")), code=1)
    insert = "insert into door settings insert_distributed_sync = 1 select toUInt64(rand64()), 1"
    cluster.on_each(insert)
    outcome = cluster.run("run", code=None)
    # Rows that arrive after the gate's time, while only one host has the view, cannot be placed.
    assert outcome.code == 0 or "only some hosts had the view" in outcome.out
    if outcome.code != 0 or "Undoing" in outcome.out:
        deploy(cluster, "--full-refresh")
    cluster.on_each(insert)
    rows = sum(cluster.on_each("select id, v from t"), [])
    assert sorted(rows) == cluster.query("select id, v * 2 from door order by id")
    assert not [name for found in cluster.on_each(cluster.relations) for name in found if "_flowstone" in name]


def test_what_would_be_wrong_on_shards_is_refused(cluster):
    make_sources(cluster, rows=1)
    sharded = target().replace("'table'", "'distributed_table'")
    out = deploy(cluster, code=1, t=sharded, a=view(to="t"))
    assert "is a Distributed table, which is not supported" in out

    ports = [f"127.0.0.1:{server.port}" for server in cluster.shards.servers]
    cluster.profile(cluster_hosts=ports[::-1])
    assert "Another server answers" in deploy(cluster, code=1, all=view(), t=None, a=None)
    assert not {"all", "a"} & {name for found in cluster.on_each(cluster.relations) for name in found}
    cluster.profile(cluster_hosts=ports)
    deploy(cluster)
    assert cluster.on_each(lambda: ids(cluster, "all")) == [[0], [1]]
