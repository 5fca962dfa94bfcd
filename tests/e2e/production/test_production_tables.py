"""Tables of each kind on the LTS releases and on real replicas, and the profiles that lead there."""

import json

import pytest
from support.proxy import Proxy
from support.verdicts import outcomes
from support.views import config, deploy, ids, select, view, work_tables, write_models

NEWER = "{% if is_incremental() %} where v > (select max(v) from {{ this }}){% endif %}"
SNAPSHOT = "{% snapshot history %}" + config(unique_key="id", strategy="check", check_cols=["v"]) + select()
FIXED_PATH = "ReplicatedMergeTree('/clickhouse/tables/{shard}/{database}/{table}', '{replica}')"
STRATEGIES = {
    "legacy": {"unique_key": "id"},
    "deleting": {"unique_key": "id", "incremental_strategy": "delete+insert"},
    "appending": {"incremental_strategy": "append"},
    "overwriting": {"incremental_strategy": "insert_overwrite", "partition_by": "id"},
}


def build_all_kinds(p, *flags, **keys):
    """Each run goes to another host than the one before."""
    p.query(f"create table src{p.everywhere} (id UInt64, v Int64) engine {p.family}MergeTree order by id")
    p.query("insert into src values (1, 1), (2, 2)")
    models = {
        name: config(materialized="incremental", **keys, **own) + select() + NEWER for name, own in STRATEGIES.items()
    }
    write_models(p, whole=config(materialized="table", **keys) + select(), **models)
    tests = [{"name": name, "columns": [{"name": "v", "data_tests": ["not_null"]}]} for name in models]
    p.write(
        {
            "seeds/codes.csv": "id\n1\n2\n",
            "snapshots/history.sql": SNAPSHOT + "{% endsnapshot %}",
            "models/tests.yml": json.dumps({"models": tests}),
        }
    )
    p.set_engine("seeds", "snapshots")
    p.run("build", *flags)
    p.query("delete from src where id = 2")
    p.query("insert into src values (2, 3), (3, 4)")
    for host in (len(p.hosts) - 1, 0):
        p.sync()
        p.reach(host)
        p.run("build", *flags)
    current = [(1, 1), (2, 3), (3, 4)]
    all_versions = [(1, 1), (2, 2), (2, 3), (3, 4)]
    expected = dict.fromkeys([*models, "whole"], current) | {"appending": all_versions, "history": all_versions}
    found = p.on_each(lambda: {name: p.query(f"select id, v from {name} order by id, v") for name in expected})
    assert found == [expected] * len(p.hosts)
    assert p.on_each(lambda: (ids(p, "codes"), work_tables(p))) == [([1, 2], [])] * len(p.hosts)


@pytest.mark.parametrize("flags", [[], ["--test-before-publish"]], ids=["plain", "tested"])
def test_each_kind_of_table_is_the_same_on_all_replicas(any_layout, flags):
    build_all_kinds(any_layout, *flags)
    assert outcomes(any_layout, "-s", "legacy", "deleting", code=0) == {"legacy": "match", "deleting": "match"}


def test_each_kind_of_table_is_built_on_an_older_server(old):
    build_all_kinds(old, "--test-before-publish")
    old.query("delete from legacy where id = 1")
    assert outcomes(old, "-s", "legacy", code=1) == {"legacy": "drift missing=1"}


def test_a_replica_path_needs_no_uuid_and_the_cluster_may_be_a_macro(replicas):
    p = replicas
    p.login = {"cluster": "{cluster}"}
    p.profile()
    build_all_kinds(p, engine=FIXED_PATH)
    for _ in range(2):
        deploy(p, "--full-refresh", "-s", "t", t=view(engine=FIXED_PATH))
    assert p.on_each(lambda: ids(p, "t")) == [[1, 2, 3]] * 2


def test_a_table_that_dbt_made_with_a_fixed_path_takes_increments(replicas):
    p = replicas
    p.query(f"create table m on cluster main (id UInt8, v UInt8) engine {FIXED_PATH} order by id")
    p.query("insert into m values (1, 1), (2, 1)")
    keys = {"materialized": "incremental", "engine": FIXED_PATH, **STRATEGIES["deleting"]}
    deploy(p, m=config(**keys) + "select toUInt8(2) as id, toUInt8(5) as v")
    assert p.on_each("select * from m order by id") == [[(1, 1), (2, 5)]] * 2


def test_a_profile_for_the_native_protocol_goes_over_http(single):
    single.profile(driver="native", port=single.server.native_port)
    out = deploy(single, m=config(materialized="table") + "select 1 as id")
    assert f"uses HTTP instead, at 127.0.0.1:{single.server.port}" in out and ids(single, "m") == [1]


def test_runs_on_two_replicas_of_a_database_wait_for_each_other(any_layout):
    p = any_layout
    write_models(p, m=config(materialized="incremental") + "select 1 as id")
    deploy(p)
    with Proxy(p) as proxy:
        fault = proxy.fault("hold", match=r"create table \S+_flowstone_batch")
        with p.start("run") as first:
            fault.wait()
            p.profile(port=p.hosts[-1].port, lock_timeout=0.2)
            assert "still claimed by another run" in deploy(p, "--target-path", "second", code=1)
            fault.release()
            out, _ = first.communicate()
    assert first.returncode == 0, out
    assert p.on_each(lambda: ids(p, "m")) == [[1, 1]] * len(p.hosts)


def test_a_clone_has_the_rows_of_its_origin_and_not_of_a_namesake(single):
    p = single
    p.profile(schema=f"{p.schema}_prod")
    deploy(p, "--target-path", "prod", m=config(materialized="table") + "select 1 as id")
    p.profile()
    deploy(p, m=config(materialized="table") + "select 2 as id")
    p.run("clone", "--state", "prod", "--full-refresh")
    assert ids(p, "m") == [1] and p.relations()["m"] == "BASE TABLE"
