"""Snapshots on each engine: one current version for each key, and no intervals that overlap."""

import datetime
import itertools

import pytest
from support.snapshots import CHECK, COLUMNS, TIMESTAMP, Snapshots, day

OWN_STRATEGY = """
{% macro snapshot_growing_strategy(node, old, new, model_config, target_exists) %}
  {% set key, time = model_config['unique_key'], snapshot_get_time() %}
  {{ return({'unique_key': key, 'updated_at': time, 'row_changed': 'length(%s.v) > length(%s.v)' % (new, old),
             'scd_id': snapshot_hash_arguments(api.Relation.scd_args(key, time)),
             'hard_deletes': adapter.get_hard_deletes_behavior(config)}) }}
{% endmacro %}"""
IN_YAML = """
sources: [{name: shop, schema: "{{ target.schema }}", tables: [{name: raw}]}]
snapshots:
  - name: renamed
    relation: source('shop', 'raw')
    config:
      unique_key: [id]
      strategy: check
      check_cols: all
      hard_deletes: new_record
      dbt_valid_to_current: "'2200-01-01'"
      snapshot_meta_column_names:
        {dbt_valid_from: since, dbt_valid_to: till, dbt_scd_id: version, dbt_updated_at: seen, dbt_is_deleted: gone}
"""


@pytest.fixture
def shots(any_project):
    return Snapshots(any_project)


@pytest.fixture(params=["project", "server_project"])
def both(request):
    return Snapshots(request.getfixturevalue(request.param))


@pytest.fixture
def house(server_project):
    return Snapshots(server_project)


def test_strategies_and_hard_deletes(shots):
    shots.project.write({"macros/own.sql": OWN_STRATEGY, "snapshots/s.yml": IN_YAML})
    shots.define("ignoring", TIMESTAMP, "select * from raw; -- all", unique_key="id + 1")
    shots.define("closing", TIMESTAMP, invalidate_hard_deletes=True, unique_key=["id", "id % 2"])
    shots.define("growing", {"strategy": "shop.growing"})
    null = (None, "n", day(1))
    shots.take(10, [(1, "a", day(1)), (2, "b", day(1)), null])
    shots.project.replace_table("raw", COLUMNS, [(1, "aa", day(15)), null])
    shots.project.run("build", *shots.command(20)[1:], "--full-refresh")
    out = shots.take(30, [(1, "c", day(15)), (2, "b", day(1)), null])

    assert f"OK snapshotted {shots.project.schema}.closing" in out and "[INSERT 2, UPDATE 2 in" in out
    ones = [(1, "a", 1, 15), (1, "aa", 15, None)]
    assert shots.versions("ignoring") == [*ones, (2, "b", 1, None), (None, "n", 1, None)]
    assert shots.versions("closing") == [*ones, (2, "b", 1, 20), (2, "b", 30, None), (None, "n", 1, None)]
    assert shots.versions("growing")[:2] == [(1, "a", 10, 20), (1, "aa", 20, None)]
    assert list(shots.project.columns("renamed")) == ["id", "v", "changed", "version", "seen", "since", "till", "gone"]
    first, far = shots.scd_id(2, day(10)), datetime.datetime(2200, 1, 1)
    assert shots.project.query(
        "select v, version, seen, since, till, gone from renamed where id = 2 order by since"
    ) == [
        ("b", first, day(10), day(10), day(20), "False"),
        ("b", shots.scd_id(first, day(20)), day(20), day(20), day(30), "True"),
        ("b", shots.scd_id(2, day(30)), day(30), day(30), far, "False"),
    ]
    assert shots.project.query("select count(*) from renamed where till = '2200-01-01'") == [(3,)]
    assert not shots.leftovers()


def test_times_that_are_missing_or_go_backwards(both):
    both.define("stamped", TIMESTAMP)
    both.define("checked", CHECK, updated_at="changed")
    both.take(10, [(1, "a", day(5)), (2, "a", None), (3, "a", day(5)), (4, "a", day(5))])
    both.take(20, [(1, "b", day(2)), (2, "b", day(6)), (3, "b", None), (4, "b", day(5))])
    dated = [(2, "a", None, 6), (2, "b", 6, None)]
    assert both.versions("stamped") == [(1, "a", 5, None), *dated, (3, "a", 5, None), (4, "a", 5, None)]
    late = [[(key, "a", 5, 20), (key, "b", 20, None)] for key in (1, 3)]
    assert both.versions("checked") == [*late[0], *dated, *late[1], (4, "a", 5, 5), (4, "b", 5, None)]
    assert both.project.query("select count(distinct dbt_scd_id) from checked") == [(8,)]


def test_runs_within_one_second_get_different_times(both):
    both.project.write({"macros/clock.sql": ""})
    both.define("s", CHECK)
    for value in "abc":
        both.take(1, [(1, value, None)])
    rows = both.project.query("select dbt_valid_from, dbt_valid_to from s order by v")
    assert rows[0][0] < rows[0][1] == rows[1][0] < rows[1][1] == rows[2][0] and rows[2][1] is None


def test_a_partial_view_of_the_source_changes_no_history(both):
    both.project.write(
        {"models/m.sql": "{{ config(materialized='ephemeral', event_time='changed') }} select * from raw"}
    )
    both.define("s", CHECK, "select * from {{ ref('m') }}", hard_deletes="invalidate")
    both.take(5, [(1, "a", day(1))], "--empty")
    assert both.versions("s") == []
    both.take(10, [(1, "a", day(1))])
    assert "left as it is" in both.take(20, [(1, "b", day(2))], "--empty")
    both.project.run("build", *both.command(20)[1:], "--sample", "1 day")
    assert both.versions("s") == [(1, "a", 10, None)]


def test_a_repeated_key_is_refused(both):
    both.define("s", CHECK)
    assert "id = NULL (2 rows)" in both.take(10, [(None, "a", None), (None, "b", None)], code=1)
    assert "s" not in both.project.relations()
    both.take(10, [(1, "a", None)])
    assert "id = 2 (2 rows)" in both.take(20, [(1, "b", None), (2, "a", None), (2, "b", None)], code=1)
    assert both.versions("s") == [(1, "a", 10, None)]
    assert not both.leftovers()


def test_several_current_versions_become_one(both):
    both.define("s", CHECK)
    both.take(10, [(None, "a", None)])
    both.project.query(
        "insert into s select * replace (dbt_valid_from + interval 1 day as dbt_valid_from) from s;"
        "insert into s select * from s"
    )
    assert "several current versions" in both.take(20, [(None, "a", None)])
    assert both.versions("s", "v") == [("a", 10, 11), ("a", 10, 11), ("a", 11, 20), ("a", 11, 20), ("a", 20, None)]


def test_columns_come_go_and_widen(both):
    index = {"columns": ["id"]} if both.on_duckdb else {"name": "i", "definition": "id type minmax"}
    both.define("stamped", TIMESTAMP, indexes=[index])
    both.define("checked", CHECK, check_cols="all", hard_deletes="new_record")
    both.take(
        10, [(1, 2, "x", "2020-01-01"), (2, 2, "x", "2020-01-01")], columns="id int, v int, old text, changed date"
    )
    noon = day(2).replace(hour=12)
    both.take(20, [(None, noon, 2.5, 1)], columns="fresh int, changed timestamp, v double, id int")
    assert both.project.query("select v, old, fresh, dbt_valid_to from stamped where id = 1 order by v") == [
        (2, "x", None, noon),
        (2.5, None, None, None),
    ]
    assert list(both.project.columns("stamped"))[-2:] == ["dbt_valid_to", "fresh"]
    before = both.versions("checked", "id, v, dbt_is_deleted")
    assert before == [
        (1, 2, "False", 10, 20),
        (1, 2.5, "False", 20, None),
        (2, 2, "False", 10, 20),
        (2, 2, "True", 20, None),
    ]

    out = both.take(30, [(1, "text", day(3))], code=1)
    assert "Type mismatch: column v" in out and "--full-refresh" not in out
    assert both.versions("checked", "id, v, dbt_is_deleted") == before


def test_values_that_do_not_equal_themselves_are_no_change(both):
    both.define("s", CHECK, "select id, cast('nan' as double) as n, [v] as list from raw", check_cols="all")
    for today, value in [(10, None), (20, None), (30, "a")]:
        both.take(today, [(1, value, None)])
    assert both.versions("s", "id") == [(1, 10, 30), (1, 30, None)]


def test_dbt_valid_to_current_is_turned_on_and_off(both):
    both.define("s", CHECK)
    both.take(10, [(1, "a", None), (2, "a", None)])
    both.define("s", CHECK, dbt_valid_to_current="cast('2149-01-01' as date)")
    both.take(20, [(1, "b", None), (2, "a", None)])
    both.take(30, [(1, "c", None), (2, "a", None)])
    far = (datetime.datetime(2149, 1, 1) - day(0)).days
    expected = [(1, "a", 10, 20), (1, "b", 20, 30), (1, "c", 30, far), (2, "a", 10, None)]
    assert both.versions("s") == expected
    both.define("s", CHECK)
    assert "end at 2149-01-01" in both.take(40, [(1, "c", None)], code=1)
    assert both.versions("s") == expected


def test_hooks_docs_headers_and_one_transaction(project):
    shots = Snapshots(project)
    project.write({"snapshots/s.yml": "snapshots: [{name: s, description: Kept}]"})
    project.write(
        {"macros/hash.sql": "{% macro default__snapshot_hash_arguments(args) %}{{ args[0] }} * 7{% endmacro %}"}
    )
    config = CHECK | {
        "check_cols": "all",
        "target_schema": "past",
        "sql_header": "create temp macro loud(x) as upper(x);",
        "persist_docs": {"relation": True},
        "pre_hook": "create sequence if not exists reads",
    }
    query = "select id, loud(v) as v, nextval('reads') as n from raw"
    shots.define("s", config, query)
    shots.take(10, [(1, "a", None)])
    shots.take(20, [(1, "b", None)])
    shots.define("s", config, query, post_hook="select error('late')")
    shots.take(30, [(1, "c", None)], code=1)
    assert shots.versions("past.s", "v, n, dbt_scd_id") == [("A", 1, 7, 10, 20), ("B", 2, 49, 20, None)]
    assert project.query("select comment from duckdb_tables() where table_name = 's'") == [("Kept",)]
    assert "update " in project.read("target/run/shop/snapshots/s.sql/s.sql")


def test_a_view_is_not_replaced(project):
    shots = Snapshots(project)
    shots.define("s", CHECK)
    shots.define("taken", CHECK)
    project.query("create view taken as select 1")
    assert "currently exists as a view" in shots.take(10, [(1, "a", None)], code=1)
    assert shots.versions("s") == [(1, "a", 10, None)]


def test_mistakes_are_named(project):
    shots = Snapshots(project)
    mistakes = {
        "snapshot_nope_strategy": {"strategy": "nope"},
        "must be one of: ignore": {"hard_deletes": "drop"},
        "cannot set both": {"hard_deletes": "ignore", "invalidate_hard_deletes": True},
        'missing "dbt_is_deleted"': {"hard_deletes": "new_record"},
        "The query has a column v": {"snapshot_meta_column_names": {"dbt_scd_id": "v"}},
        "no column of the query": {"check_cols": ["lower(v)"]},
        "reads the column part": {"unique_key": ["id", "part"]},
        "cannot end the one before": {"updated_at": "changed", "dbt_valid_to_current": "timestamp '2020-01-15'"},
    }
    for number in range(len(mistakes)):
        shots.define(f"s{number}", CHECK)
    shots.take(10, [(1, "a", None)])
    for number, config in enumerate(mistakes.values()):
        shots.define(f"s{number}", CHECK | config)
    shots.take(20, [(1, "b", day(15), 1)], columns=COLUMNS + ", part int", code=1)
    messages = {result["unique_id"]: result["message"] for result in project.results()["results"]}
    for number, words in enumerate(mistakes):
        assert words in messages[f"snapshot.shop.s{number}"]
        assert shots.versions(f"s{number}") == [(1, "a", 10, None)]


def test_storage_configs_last(house):
    house.project.profile(custom_settings={"join_use_nulls": 1})
    query = "select assumeNotNull(id) as id, toLowCardinality(assumeNotNull(v)) as v from raw"
    house.define("s", CHECK, query, order_by="id", partition_by="id", hard_deletes="new_record")
    house.define("lossy", CHECK, query, order_by="id", engine="ReplacingMergeTree")
    assert "will merge the versions" in house.take(10, [(key, "a", None) for key in range(100)])
    house.take(20, [(key, "a", None) for key in range(1, 150)], "-s", "s")
    assert house.project.query("select count(), countIf(dbt_valid_to is null) from s") == [(151, 150)]
    keys = "select sorting_key, partition_key from system.tables where database = currentDatabase() and name = 's'"
    assert [key.strip("()") for key in house.project.query(keys)[0]] == ["id", "id"]


def test_grants_that_left_the_config_are_revoked(house):
    """This server cannot store grants. So one is added to what it lists, and it only parses the changes."""
    macros = """
        {% macro get_show_grant_sql(r) %}
          {{ dbt.get_show_grant_sql(r) }} union all select 'SELECT', 'stale'
        {% endmacro %}
        {% macro get_grant_sql(r, p, g) %}explain ast {{ dbt.get_grant_sql(r, p, g) }}{% endmacro %}
        {% macro get_revoke_sql(r, p, g) %}explain ast {{ dbt.get_revoke_sql(r, p, g) }}{% endmacro %}
    """
    house.project.write({"macros/grants.sql": macros})
    house.define("s", CHECK, "select id, v, 1 as timed, 2 as taken, 3 as plan from raw", grants={"select": ["reader"]})
    for today, value in [(10, "a"), (20, "b")]:
        house.take(today, [(1, value, None)])
    sent = house.project.read("target/run/shop/snapshots/s.sql/s.sql")
    assert "from `stale`" in sent and "to `reader`" in sent


@pytest.mark.parametrize(("action", "exists"), [("kill_after", False), ("kill_after", True), ("fail", True)])
@pytest.mark.slow
def test_a_fault_at_each_write_loses_nothing(house, proxy, action, exists):
    house.define("s", CHECK, check_cols="all", hard_deletes="invalidate")
    house.take(10, [(1, 1), (2, 1), (3, 1)], columns="id int, v int")
    house.project.query("rename table s to original")
    house.project.replace_table("raw", "id int, v double, fresh int", [(1, 1.5, None), (2, 1, None)])
    old = [(key, 1, 10, None) for key in (1, 2, 3)]
    new = [(1, 1.5, 20, None), (2, 1, 20, None)]
    if exists:
        new = sorted([*new, *((*row[:3], 20) for row in old)], key=lambda row: row[:3])
    for nth in itertools.count(1):
        house.project.query("drop table if exists s")
        if exists:
            house.project.query("create table s engine MergeTree order by tuple() as select * from original")
        fault = proxy.fault(action, nth)
        with house.project.start(*house.command(20)) as process:
            process.communicate()
        proxy.reset()
        found = house.versions("s") if exists or "s" in house.project.relations() else old
        assert found in (old, new), nth
        house.project.run(*house.command(30 if found == new else 20))
        assert house.versions("s") == new, nth
        assert not house.leftovers(), nth
        if not fault.reached.is_set():
            break
    assert nth > (9 if exists else 4)


@pytest.mark.parametrize("again", ["v", '"v"'])
def test_a_column_that_check_cols_names_twice_is_checked_once(both, again):
    both.define("history", CHECK, check_cols=["v", again])
    both.take(1, [(1, "a", None)])
    both.take(2, [(1, "b", None)])
    assert both.versions("history") == [(1, "a", 1, 2), (1, "b", 2, None)]
