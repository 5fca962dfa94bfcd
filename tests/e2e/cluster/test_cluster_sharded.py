"""distributed_table and distributed_incremental."""

import pytest
from support.verdicts import outcomes
from support.views import config, deploy, write_models

LOAD = "select * from {{ target.schema }}.src"
NEWEST = LOAD + " {% if is_incremental() %} where load > (select max(load) from {{ this }}) {% endif %}"
STRATEGIES = {
    "appended": {"incremental_strategy": "append"},
    "legacy": {"unique_key": "id"},
    "deleted": {"incremental_strategy": "delete+insert", "unique_key": "id"},
    "overwritten": {"incremental_strategy": "insert_overwrite", "partition_by": "part"},
}
FIRST = [(1, 1, 1), (2, 1, 1), (3, 2, 1), (None, 2, 1)]
SECOND = [(1, 1, 2), (None, 3, 2)]
AFTER = {
    "appended": FIRST + SECOND,
    "legacy": FIRST[1:3] + SECOND,
    "deleted": FIRST[1:3] + SECOND,
    "overwritten": FIRST[2:] + SECOND,
}


def incremental(**keys):
    """Each load goes to another shard, so a key is never on the shard that gets its new row."""
    return config(materialized="distributed_incremental", sharding_key="load", **keys) + NEWEST


def make_source(cluster):
    cluster.on_each("create table src (id Nullable(Int8), part Int8, load UInt8) engine MergeTree order by tuple()")
    load(cluster, FIRST)


def load(cluster, rows):
    """Onto both hosts, so that a run may reach either."""
    cluster.on_each(f"insert into src values {', '.join(map(str, rows)).replace('None', 'null')}")


def rows(cluster, table):
    return sorted(cluster.query(f"select id, part, load from {table}"), key=str)


def work_tables(cluster):
    return [name for found in cluster.on_each(cluster.relations) for name in found if "_flow" in name or "_dbt" in name]


def test_a_distributed_table_has_the_names_that_dbt_gives(cluster):
    cluster.profile(local_suffix="part", local_db_prefix="each")
    local = f"each_{cluster.schema}.t_part"
    model = config(
        materialized="distributed_table",
        sharding_key="id",
        projections=[{"name": "p", "query": "select id order by id"}],
    )
    deploy(cluster, t=config(materialized="view") + "select 1 as id")
    assert "OK 4" in deploy(cluster, t=model + "select number as id from numbers(4)")
    assert cluster.on_each(f"select id from {local} order by id") == [[(0,), (2,)], [(1,), (3,)]]

    deploy(cluster, code=1, t=model + "select throwIf(number = 3) as id from numbers(4)")
    assert cluster.on_each("select count() from t") == [[(4,)]] * 2
    deploy(cluster, t=model + "select number as id, 'x' as name from numbers(2)")
    assert cluster.on_each("select * from t order by id") == [[(0, "x"), (1, "x")]] * 2
    assert cluster.on_each(f"show tables from each_{cluster.schema}") == [[("t_part",)]] * 2
    assert not work_tables(cluster)


def test_each_strategy_replaces_rows_on_whichever_shard_has_them(cluster):
    make_source(cluster)
    models = {name: incremental(on_schema_change="sync_all_columns", **keys) for name, keys in STRATEGIES.items()}
    assert deploy(cluster, **models).count("[INSERT 4 ") == 4
    load(cluster, SECOND)
    cluster.reach(1)
    assert deploy(cluster).count("[INSERT 2 ") == 4
    for name, expected in AFTER.items():
        assert rows(cluster, name) == sorted(expected, key=str), name

    # A wider key, which takes a copy where it partitions the table, and a new column.
    cluster.on_each(
        "alter table src modify column id Nullable(Int32), modify column part Int32, add column note String"
    )
    load(cluster, [(1000, 1000, 3, "new")])
    deploy(cluster)
    for name, expected in AFTER.items():
        assert rows(cluster, name) == sorted([*expected, (1000, 1000, 3)], key=str), name
        assert cluster.on_each(f"select id from {name} where note is not null") == [[(1000,)]] * 2
    assert not work_tables(cluster)


@pytest.mark.parametrize(
    ("name", "action", "statement"),
    [
        ("deleted", "stop", "delete from"),
        ("deleted", "fail", "move partition"),
        ("overwritten", "fail", "replace partition"),
        ("legacy", "fail", "exchange tables"),
    ],
)
def test_a_shard_that_misses_a_write_gets_it_in_the_next_run(cluster, name, action, statement):
    make_source(cluster)
    deploy(cluster, t=incremental(**STRATEGIES[name]))
    load(cluster, SECOND)
    # A failed run tries once more to finish its exchange.
    for _ in range(2 if name == "legacy" else 1):
        cluster.proxy.mishap(action, 1, statement)
    assert f"127.0.0.1:{cluster.shards.servers[1].native_port}" in deploy(cluster, code=1)
    cluster.proxy.mishaps.clear()
    cluster.shards.start_all()
    cluster.reach(1)
    assert "INSERT 0" in deploy(cluster)
    assert rows(cluster, "t") == sorted(AFTER[name], key=str)
    assert not work_tables(cluster)


def test_another_node_finishes_a_killed_run(cluster):
    make_source(cluster)
    deploy(cluster, t=incremental(**STRATEGIES["deleted"]))
    # With a view on the shards' tables, the rows arrive by an insert.
    cluster.on_each("create materialized view seen engine MergeTree order by () as select load from t_local")
    load(cluster, SECOND)
    assert cluster.proxy.run_killed("run", nth=1, match="^delete from")
    cluster.reach(1)
    assert "INSERT 0" in deploy(cluster)
    assert rows(cluster, "t") == sorted(AFTER["deleted"], key=str)
    assert cluster.on_each("select load from seen") == [[(2,), (2,)], []]


def test_verify_and_the_ledger_cover_all_shards(cluster):
    cluster.on_each("create table src engine MergeTree order by () as select number as id, 1 as load from numbers(6)")
    sharded = {"materialized": "distributed_incremental", "sharding_key": "id"}
    write_models(
        cluster,
        t=config(**sharded, unique_key="id") + NEWEST,
        sums=config(materialized="distributed_incremental", engine="SummingMergeTree", order_by="load") + NEWEST,
    )
    deploy(cluster)
    cluster.reach(1)
    assert outcomes(cluster, code=0) == {"t": "match", "sums": "match"}
    cluster.on_each("delete from t_local where id < 2")
    assert outcomes(cluster, "-s", "t", code=1) == {"t": "drift missing=2"}
    assert outcomes(cluster, "--repair", "-s", "t", code=0) == {"t": "repaired missing=2"}
    assert cluster.on_each("select id from t_local order by id") == [[(0,), (2,), (4,)], [(1,), (3,), (5,)]]

    cluster.reach(0)
    changed = config(**sharded, unique_key="id") + NEWEST.replace("*", "id + 1 as id, load")
    assert "has changed since" in deploy(cluster, "-s", "t", t=changed)


def test_a_microbatch_replaces_its_window_on_every_shard(cluster):
    make_source(cluster)
    times = {"event_time": "day", "begin": "2020-01-02", "batch_size": "day", "incremental_strategy": "microbatch"}
    model = config(materialized="distributed_incremental", sharding_key="load", **times)
    model += "select *, toDate('2020-01-01') + part as day from {{ target.schema }}.src"

    def days(first, end):
        return "--event-time-start", f"2020-01-0{first}", "--event-time-end", f"2020-01-0{end}"

    deploy(cluster, *days(2, 5), t=model)
    assert rows(cluster, "t") == sorted(FIRST, key=str)
    cluster.on_each("truncate table src")
    load(cluster, SECOND)
    cluster.reach(1)
    deploy(cluster, *days(2, 3))
    assert rows(cluster, "t") == sorted(FIRST[2:] + SECOND[:1], key=str)
    assert cluster.on_each("select count() from t_local") == [[(1,)], [(2,)]]

    # Killed in the middle of a full refresh, it keeps the old rows, and the next run clears up.
    assert cluster.proxy.run_killed("run", "--full-refresh", *days(2, 5), nth=1, match="move partition")
    deploy(cluster, *days(4, 5))
    assert rows(cluster, "t") == sorted(FIRST[2:] + SECOND, key=str) and not work_tables(cluster)
    deploy(cluster, "--full-refresh", *days(2, 5))
    assert rows(cluster, "t") == sorted(SECOND, key=str) and not work_tables(cluster)
