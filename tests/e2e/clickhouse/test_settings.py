"""Flowstone's statements work under any settings, and the project's SQL keeps the meaning that they give it."""

import pytest
from support.operations import fetch, send

CUTTING = {
    "limit": 1,
    "offset": 1,
    **{f"{kind}_overflow_mode": "break" for kind in ("read", "result", "set", "join", "distinct", "sort")},
    **{f"max_{kind}": 1 for kind in ("rows_to_read", "result_rows", "rows_in_set", "rows_in_join", "rows_in_distinct")},
    "max_block_size": 1,
}
MEANING = {
    "final": 1,
    "join_use_nulls": 1,
    "transform_null_in": 1,
    "cast_keep_nullable": 1,
    "aggregate_functions_null_for_empty": 1,
    "empty_result_for_aggregation_by_empty_set": 1,
    "prefer_column_name_to_alias": 1,
    "data_type_default_nullable": 1,
    "asterisk_include_materialized_columns": 1,
    "describe_include_virtual_columns": 1,
    "describe_compact_output": 1,
    "format_tsv_null_representation": "none",
    "date_time_output_format": "unix_timestamp",
    "extremes": 1,
}
CARELESS = {
    "compatibility": "23.8",
    "max_table_size_to_drop": 1,
    "max_partition_size_to_drop": 1,
    "async_insert": 1,
    "wait_for_async_insert": 0,
    "mutations_sync": 0,
    "lightweight_deletes_sync": 0,
    "alter_sync": 0,
    "use_query_cache": 1,
    "ignore_drop_queries_probability": 1,
}
STRATEGIES = {
    "legacy": "unique_key='id'",
    "delete_insert": "unique_key='id'",
    "insert_overwrite": "partition_by='id'",
}
OLD = [(1, "old"), (2, "old"), (3, "old")]
NEW = [(2, "new"), (3, "new"), (4, "new")]


def write_models(p):
    query = f"select * from {p.schema}.raw"
    for name, config in STRATEGIES.items():
        head = f"{{{{ config(materialized='incremental', incremental_strategy='{name}', {config}) }}}}"
        p.write({f"models/{name}.sql": f"{head} {query}"})
    history = "{{ config(unique_key='id', strategy='check', check_cols=['s']) }}"
    p.write(
        {
            "models/whole.sql": "{{ config(materialized='table') }} " + query,
            "models/feed.sql": "{{ config(materialized='materialized_view') }} " + query,
            "snapshots/history.sql": f"{{% snapshot history %}}{history} {query} {{% endsnapshot %}}",
            "seeds/codes.csv": "id,s\n1,a\n2,b\n3,c\n",
            "seeds/codes.yml": "seeds: [{name: codes, config: {order_by: id}}]",
        }
    )


def build_twice(p):
    write_models(p)
    p.replace_table("raw", "id Int32, s String", OLD)
    p.run("build")
    p.query("truncate table raw; insert into raw values " + ", ".join(map(repr, NEW)))
    p.run("build")
    assert p.rows("feed") == sorted(OLD + NEW)
    assert {name: p.rows(name) for name in STRATEGIES} == dict.fromkeys(STRATEGIES, [OLD[0], *NEW])
    assert p.rows("whole") == NEW
    assert p.rows("codes") == [(1, "a"), (2, "b"), (3, "c")]
    assert p.query("select id, s from history where dbt_valid_to is null order by id") == [OLD[0], *NEW]
    assert p.query("select count() from history") == [(6,)]
    assert set(p.relations()) == {*STRATEGIES, "whole", "codes", "history", "raw", "feed", "feed_mv"}


@pytest.mark.parametrize("settings", [CUTTING, MEANING, CARELESS], ids=["cutting", "meaning", "careless"])
def test_every_kind_of_node_is_right_under_unusual_settings(clickhouse_project, settings):
    clickhouse_project.profile(custom_settings=settings)
    build_twice(clickhouse_project)


def test_settings_are_pinned_within_a_users_constraints(guarded):
    guarded.profile(user="bounded")
    build_twice(guarded)


def test_a_write_is_refused_if_a_setting_that_cuts_results_cannot_be_changed(guarded):
    write_models(guarded)
    guarded.replace_table("raw", "id Int32, s String", OLD)
    guarded.run("run", "--select", "delete_insert")
    guarded.replace_table("raw", "id Int32, s String", NEW)
    guarded.profile(user="cutting")
    assert "set_overflow_mode = 'break'" in guarded.run("run", "--select", "delete_insert", code=1).out
    assert guarded.rows("delete_insert") == OLD


def test_a_hooks_set_does_not_reach_the_copy_of_a_table(clickhouse_project):
    p = clickhouse_project
    hook = (
        f"set additional_table_filters = {{'{p.schema}.m': 'id > 1'}}, max_rows_in_set = 1, set_overflow_mode = 'break'"
    )
    config = f"materialized='incremental', unique_key='id', pre_hook={hook!r}"
    p.write({"models/m.sql": f"{{{{ config({config}) }}}} select * from {p.schema}.raw settings max_block_size = 1"})
    for rows in OLD, NEW:
        p.replace_table("raw", "id Int32, s String", rows)
        p.run("run")
    assert p.rows("m") == [OLD[0], *NEW]


def test_a_models_query_and_the_views_it_feeds_run_under_the_users_settings(clickhouse_project):
    p = clickhouse_project
    p.profile(custom_settings={"join_use_nulls": 1})
    unmatched = "select id, r.n is null as missing from {} as l left join (select 0 as id, 1 as n) as r using id"
    model = "{{ config(materialized='incremental') }} " + unmatched.format("(select 1 as id)")
    p.write({"models/m.sql": model})
    p.run("run")
    p.query("create table below (id UInt8, missing UInt8) engine Log")
    p.query("create materialized view below_mv to below as " + unmatched.format("m"))
    p.run("run")
    assert (p.rows("m"), p.rows("below")) == ([(1, 1), (1, 1)], [(1, 1)])


def test_a_views_query_settings_leave_the_users_settings_to_its_hooks(clickhouse_project):
    p = clickhouse_project
    p.profile(custom_settings={"join_use_nulls": 1})
    p.replace_table("raw", "id Int32", [(1,)])
    hook = "create table seen engine Log as select toUInt8(getSetting('join_use_nulls')) as n"
    config = f"materialized='materialized_view', query_settings={{'join_use_nulls': 0}}, post_hook={hook!r}"
    p.write({"models/m.sql": f"{{{{ config({config}) }}}} select id from {p.schema}.raw"})
    p.run("run")
    assert p.rows("seen") == [(1,)]


def test_a_macros_query_runs_under_the_users_limit(clickhouse_project):
    clickhouse_project.profile(custom_settings={"limit": 2})
    asked = "select number from numbers(5)"
    assert fetch(clickhouse_project, asked, f"set limit = 1; {asked}") == ["[[0], [1]]", "[[0]]"]


@pytest.mark.parametrize("place", ["operation", "post-hook", "on-run-end"])
def test_the_drop_limit_holds_for_the_projects_own_sql(clickhouse_project, place):
    p = clickhouse_project
    p.profile(custom_settings={"max_table_size_to_drop": 1})
    p.replace_table("kept", "n int", [(1,)])
    hooks = {"post-hook": "models: {+post-hook: drop table kept}", "on-run-end": "on-run-end: drop table kept"}
    p.write({"models/m.sql": "{{ config(materialized='table') }} select 1 as n"})
    p.write({"dbt_project.yml": "name: shop\nprofile: shop\n" + hooks.get(place, "")})
    outcome = p.run("run", code=1) if place in hooks else send(p, "drop table kept", code=1)
    assert "Code: 359." in outcome.out
    assert p.rows("kept") == [(1,)]


def test_a_snapshot_gains_a_list_where_columns_are_nullable_by_default(server_project):
    server_project.profile(custom_settings={"data_type_default_nullable": 1})
    for more in ("", ", [7] as marks"):
        config = "{{ config(unique_key='id', strategy='check', check_cols='all') }}"
        query = f"{config} select 1 as id{more}"
        server_project.write({"snapshots/past.sql": "{% snapshot past %}" + query + "{% endsnapshot %}"})
        server_project.run("snapshot")
    assert server_project.query("select toString(marks) from past where dbt_valid_to is null") == [("[7]",)]
