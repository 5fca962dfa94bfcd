"""Changes to materialized views on real replicas, with synchronous and asynchronous writers on each."""

import pytest
from support.live import FULL, ONCE, OPERATIONS, TWICE, Writers, begin, doubling, is_protocol_write, make_sources
from support.proxy import Proxy
from support.verdicts import outcomes
from support.views import config, deploy, ids, insert, select, view, write_models


def writing(project, operation=None, **options):
    tables = ["src", "other"] if operation and "other" in str(operation.expected) else ["src"]
    return Writers(project, **{"tables": tables, "rest": 0.2, "hosts": project.hosts, **options})


def run_operation(project, name):
    operation = begin(project, name)
    with writing(project, operation) as writers:
        deploy(project, *operation.arguments)
    project.assert_exact(operation.expected, writers)


def test_a_full_refresh_in_a_chain_is_exact_on_each_replica(any_layout):
    run_operation(any_layout, "chain")


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(set(OPERATIONS) - {"chain"}))
def test_each_other_operation_is_exact_on_each_replica(any_layout, name):
    run_operation(any_layout, name)


def test_a_source_that_merges_and_expires_rows_in_several_partitions_is_exact(replicas):
    p = replicas
    make_sources(p, 2000, "ReplacingMergeTree partition by id % 3 order by id ttl toDateTime(v) + interval 99 year")
    with writing(p) as writers:
        deploy(p, t=view())
    p.assert_exact({"t": ONCE}, writers)


def test_equal_inserts_are_each_counted(replicas):
    p = replicas
    make_sources(p, 2000, "MergeTree order by id settings replicated_deduplication_window = 0")
    with writing(p, identical=True, rest=0.05, modes=[0]) as writers:
        deploy(p, t=view())
    p.assert_exact({"t": ONCE}, writers)


@pytest.mark.parametrize(("source", "queued"), [("front", False), ("src", True)])
def test_inserts_through_a_distributed_table_are_counted_once(replicas, source, queued):
    p = replicas
    make_sources(p, 2000)
    p.query(f"create table front on cluster main as src engine Distributed('{{cluster}}', {p.schema}, src)")
    with writing(p, tables=["front"], modes=[0], prefer_localhost_replica=int(not queued)) as writers:
        deploy(p, t=view(select(source=source)))
    p.query("system flush distributed on cluster main front".replace("front", f"{p.schema}.front"))
    p.assert_exact({"t": ONCE}, writers)


def test_a_boundary_column_is_exact_on_replicas(replicas):
    p = replicas
    p.query(
        "create table src on cluster main (id UInt64, v Int64, at DateTime materialized now())"
        " engine ReplicatedMergeTree order by id"
    )
    with writing(p, modes=[0]) as writers:
        deploy(p, t=view(cutover_column="at", cutover_lag=2))
    p.assert_exact({"t": ONCE}, writers)


def test_the_history_has_the_rows_that_this_replica_had_not_fetched(replicas):
    p = replicas
    make_sources(p, 2)
    p.query("system stop fetches src")
    p.query_on(p.hosts[1], "insert into src values (7, 1)")
    write_models(p, t=view())
    with Proxy(p) as proxy:
        fault = proxy.fault("hold", match=r"system sync replica \S+src")
        with p.start("run") as process:
            fault.wait()
            fault.release()
            p.query("system start fetches src")
            out, _ = process.communicate()
    assert process.returncode == 0, out
    assert p.on_each(lambda: ids(p, "t")) == [[0, 1, 7]] * 2


def test_a_run_on_another_replica_knows_the_projects_views(replicas):
    operation = begin(replicas, "renamed_section")
    replicas.reach(1)
    deploy(replicas)
    insert(replicas, 5000)
    replicas.assert_exact(operation.expected)


def test_a_target_follows_a_rebuilt_model_and_is_repaired_on_each_replica(any_layout):
    p = any_layout
    make_sources(p, 20)
    table = config(materialized="table")
    deploy(p, m=table + select(), t=view("select id, v from {{ ref('m') }}"))
    deploy(p, "-s", "m", m=table + doubling())
    p.assert_exact({"t": TWICE})
    p.query("delete from t where id < 3")
    assert outcomes(p, "-s", "t", code=1) == {"t": "drift missing=3"}
    assert outcomes(p, "-s", "t", "--repair", code=0) == {"t": "repaired missing=3"}
    p.assert_exact({"t": TWICE})


def test_a_view_on_one_replica_alone_is_named_as_such(replicas):
    make_sources(replicas, 2)
    replicas.profile(cluster="")
    assert "has other replicas" in deploy(replicas, t=view(engine="MergeTree"))
    assert ids(replicas, "t") == [0, 1]


def test_a_killed_change_is_finished_from_the_other_replica(replicas):
    p = replicas
    operation = begin(p, "chain")
    with Proxy(p) as proxy, writing(p) as writers:
        assert proxy.run_killed("run", *operation.arguments, nth=1, match="exchange tables")
        p.reach(1)
        assert "Finishing a change" in deploy(p)
    p.assert_exact(operation.expected, writers)


@pytest.mark.slow
@pytest.mark.timeout(3600)
@pytest.mark.parametrize("name", ["refresh", "refresh_in_chain"])
def test_a_kill_after_each_write_on_replicas(replicas, name):
    p = replicas
    operation = begin(p, name)
    with Proxy(p) as proxy:
        for nth in range(1, 200):
            with writing(p, rest=0.4) as writers:
                was_killed = proxy.run_killed("run", *operation.arguments, nth=nth, match=is_protocol_write)
                p.reach(nth % 2)
                deploy(p)
            p.assert_exact(operation.expected, writers)
            if not was_killed:
                break
    assert 10 < nth < 199


@pytest.mark.slow
def test_a_refresh_is_exact_on_several_shards_with_replicas(sharded):
    p = sharded
    operation = begin(p, "chain")
    p.query_on(p.hosts[2], "insert into src select number + 5000, 1 from numbers(2000)")
    with writing(p) as writers:
        deploy(p, *operation.arguments)
    p.assert_exact(operation.expected, writers)
    assert all(count >= 2000 for ((count,),) in p.on_each("select count() from t"))


@pytest.mark.slow
@pytest.mark.parametrize("statement", [r"insert into \S+_fill", "exchange tables", r"create materialized view \S+t_mv"])
def test_a_replica_that_goes_down_fails_the_run_and_the_next_one_is_exact(sharded, statement):
    p = sharded
    operation = begin(p, "refresh")
    with Proxy(p) as proxy, writing(p, hosts=p.hosts[::2]) as writers:
        p.profile(custom_settings={"distributed_ddl_task_timeout": 5})
        fault = proxy.fault("hold", match=statement)
        with p.start("run", *FULL) as process:
            fault.wait()
            p.rig.stop(1)
            fault.release()
            out, _ = process.communicate()
        assert process.returncode == 1 and str(p.hosts[1].native_port) in out, out
        p.rig.start(1)
        p.profile()
        deploy(p)
    p.assert_exact(operation.expected, writers)
