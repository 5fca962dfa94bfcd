"""A repair never makes a table worse."""

import datetime

import pytest
from support.verdicts import incremental, outcomes, summary, verify
from support.views import deploy, insert, make_source, select, target, view, write_models

RAW = "id int, v text, at_ int"
ALL = "select * from raw"
ROWS = [(1, "a", 1), (2, "b", 1), (3, "c", 5)]


def build(project, rows=ROWS, **models):
    project.replace_table("raw", RAW, rows)
    write_models(project, **models)
    project.run("run")


def test_a_changed_row_that_cannot_be_told_from_history_stops_the_repair(either):
    models = {
        "keyless": incremental(ALL, "at_"),
        "appended": incremental(ALL, "at_", incremental_strategy="append", unique_key="id"),
        "grouped": incremental(ALL, "at_", incremental_strategy="delete+insert", unique_key="at_"),
    }
    if either.engine == "clickhouse":
        models["overwritten"] = incremental(
            ALL, "at_", incremental_strategy="insert_overwrite", partition_by="ifNull(at_, 0)"
        )
        models["sorted"] = incremental(
            ALL, "at_", unique_key="id", engine="ReplacingMergeTree", order_by="ifNull(v, '')"
        )
    build(either, **models)
    either.replace_table("raw", RAW, [(2, "B", 1), (3, "c", 5)])
    assert "--delete-extra" not in verify(either, code=1)[1]
    results, out = verify(either, "--repair", code=1)
    assert "A `unique_key` that names one row would tell them apart." in out
    for name in models:
        assert (results[name]["status"], either.rows(name)) == ("drift", ROWS), name
        assert "old version" in results[name]["repair_refused"]
    verify(either, "--repair", "--delete-extra", code=0)
    for name in models:
        assert either.rows(name) == either.rows("raw"), name


def test_a_missing_row_is_added_where_it_can_be_no_new_version(either):
    build(
        either,
        keyless=incremental(ALL, "at_"),
        named=incremental(ALL, "at_", incremental_strategy="append", unique_key="id"),
    )
    either.query("insert into raw values (4, 'late', 2)")
    either.query("insert into named values (0, 'history', 0)")
    verify(either, "--repair", code=1)
    assert either.rows("keyless") == either.rows("raw")
    assert either.rows("named") == [(0, "history", 0), *either.rows("raw")]


def test_a_row_that_moved_to_a_finished_batch_is_not_there_twice(project):
    today = datetime.datetime.now(datetime.UTC).date()
    begin = today - datetime.timedelta(5)
    project.replace_table("raw", "id int, day date", [(1, today)])
    keys = {"incremental_strategy": "microbatch", "event_time": "day", "batch_size": "day", "begin": str(begin)}
    write_models(
        project,
        fact=incremental(
            "select * from raw where day = '{{ model.batch.event_time_start.date() if model.batch }}'",
            **keys,
        ),
    )
    project.run("run")
    project.replace_table("raw", "id int, day date", [(1, begin)])
    verify(project, "--repair", code=0)
    assert project.rows("fact") == [(1, begin)]


def test_nothing_is_deleted_from_a_model_that_forbids_a_full_refresh(either):
    build(
        either,
        keyed=incremental(ALL, "at_", unique_key="id", full_refresh=False),
        keyless=incremental(ALL, "at_", full_refresh=False),
        grouped=incremental(ALL, "at_", incremental_strategy="delete+insert", unique_key="at_", full_refresh=False),
    )
    either.replace_table("raw", RAW, [(2, "b", 1), (3, "c", 5), (4, "late", 1)])
    _, out = verify(either, "--repair", "--delete-extra", code=1)
    assert "No extra row is deleted, since the model has `full_refresh: false`." in out
    assert either.rows("keyed") == [*ROWS, (4, "late", 1)]
    assert either.rows("keyless") == either.rows("grouped") == ROWS


def test_a_repair_does_not_empty_a_table(project):
    build(project, log=incremental(ALL + " where false"))
    project.query("insert into log values (1, 'by another program', 1)")
    assert "--delete-extra" not in verify(project, code=1)[1]
    assert "the table would be emptied" in verify(project, "--repair", "--delete-extra", code=1)[1]
    assert len(project.rows("log")) == 1


def test_a_repair_keeps_what_a_merge_leaves_alone(project):
    query = "select *, v as first_v from raw"
    merge = {"incremental_strategy": "merge", "unique_key": "id"}
    kept = {
        "excluding": incremental(query, "at_", **merge, merge_exclude_columns=["FIRST_V"]),
        "including": incremental(query, "at_", **merge, merge_update_columns=["v", "at_"]),
        "computing": incremental(
            query, "at_", **merge, merge_update_set_expressions={"first_v": "DBT_INTERNAL_DEST.first_v"}
        ),
        "ignoring": incremental(query, "at_", unique_key="id", verify_ignore="first_v"),
    }
    untouched = {
        "conditional": incremental(query, "at_", **merge, merge_update_condition="DBT_INTERNAL_DEST.v != 'a'"),
        "selective": incremental(query, "at_", **merge, merge_insert_condition="DBT_INTERNAL_SOURCE.id < 4"),
        "clauses": incremental(query, "at_", **merge, merge_clauses={"when_matched": [{"action": "do_nothing"}]}),
        "own": incremental(query, "at_", incremental_strategy="own", unique_key="id"),
    }
    project.write({"macros/own.sql": "{% macro get_incremental_own_sql(args) %} select 1 {% endmacro %}"})
    build(project, **kept, **untouched)
    project.replace_table("raw", RAW, [(1, "A", 1), *ROWS[1:], (4, "d", 2)])
    verify(project, "--repair", code=1)
    for name in kept:
        assert project.query(f"select v, first_v from {name} where id in (1, 4) order by id") == [
            ("A", "a"),
            ("d", "d"),
        ]
    for name in untouched:
        assert project.query(f"select id, v, at_ from {name} order by id") == ROWS


MACROS = """
{% macro mask(table) %} update {{ table }} set v = 'hidden' {% endmacro %}
{% macro purge() %} {{ adapter.dispatch('purge')() }} {% endmacro %}
{% macro default__purge() %}
  {% if execute %} {% set table = this %} {% do run_query('delete from ' ~ table ~ ' where id = 2') %} {% endif %}
{% endmacro %}
{% macro purge_each() %}
  {% set table = this %}
  {% for row in (run_query('select 2') if execute else []) %}
    delete from {{ table }} where id = {{ row[0] }};
  {% endfor %}
{% endmacro %}
{% macro audit() %}
  {% do run_query("create table if not exists audit (name text); insert into audit values ('" ~ this ~ "')") %}
{% endmacro %}
"""


def test_a_table_that_hooks_write_to_is_not_repaired(project):
    project.write({"macros/hooks.sql": MACROS})
    keyed = incremental(ALL, "at_", unique_key="id")
    models = {
        "by_macro": incremental(ALL, "at_", unique_key="id", post_hook="{{ mask(this) }}"),
        "by_query": incremental(ALL, "at_", unique_key="id", post_hook="{{ purge() }}"),
        "by_loop": incremental(ALL, "at_", unique_key="id", post_hook="{{ purge_each() }}"),
        "by_cte": incremental(
            ALL, "at_", post_hook="analyze; with a as (select 2) delete from BY_CTE where id in (from a)"
        ),
        "by_flag": incremental(
            ALL, "at_", post_hook="{% if var('purge', false) %} delete from {{ this }} where id = 2 {% endif %}"
        ),
        "by_template": "{% if is_incremental() %}{{ purge() }}{% endif %}" + keyed,
        "by_project": keyed,
        "by_other": keyed,
        "by_end": keyed,
    }
    project.write(
        {
            "dbt_project.yml": project.read("dbt_project.yml")
            + """
on-run-end: "insert into {{ target.schema }}.by_end values (9, 'run ended', 0)"
models: {shop: {by_project: {+post-hook: "{{ mask(this) }}"}}}
"""
        }
    )
    other = """{{ config(post_hook="{{ mask(ref('by_other')) }}") }} select * from {{ ref('by_other') }}"""
    build(project, **models, other=other)
    project.run("run", "--vars", "purge: true")
    project.query("insert into raw values (4, 'late', 2)")
    before = {name: project.rows(name) for name in models}
    results, out = verify(project, "--repair", "--delete-extra", code=1)
    assert {name: result["status"] for name, result in results.items()} == dict.fromkeys(models, "unverifiable")
    assert "a post-hook of other writes to the table" in out
    assert "an on-run-end hook of shop writes to the table" in out
    assert {name: project.rows(name) for name in models} == before


@pytest.mark.parametrize(
    "loop",
    [
        "{% for r in results %} update {{ r.node.relation_name }} set v = 'hidden'; {% endfor %}",
        "{% for r in (run_query(\"select 'fa' || 'ct'\") if execute else []) %}"
        "{% do run_query('update ' ~ r[0] ~ \" set v = 'hidden'\") %}{% endfor %}",
    ],
    ids=["results", "query"],
)
def test_a_hook_that_goes_through_tables_stops_a_repair(project, loop):
    project.write(
        {
            "macros/sweep.sql": "{% macro sweep(results) %}" + loop + "{% endmacro %}",
            "dbt_project.yml": project.read("dbt_project.yml") + '\non-run-end: "{{ sweep(results) }}"\n',
        }
    )
    build(project, fact=incremental(ALL, "at_", unique_key="id"))
    assert verify(project, "--repair", code=1)[0]["fact"]["status"] == "unverifiable"
    assert project.query("select distinct v from fact") == [("hidden",)]


def test_a_total_is_not_replaced_by_that_of_what_the_source_has_left(either):
    query = "select * from (select at_, count(*) as n from raw group by at_)"
    build(
        either,
        rows=[(0, "z", 0), *ROWS],
        aged=incremental(query, "at_", unique_key="at_"),
        kept=incremental(f"select * from ({query} where at_ > 0)", "at_", unique_key="at_", full_refresh=False),
    )
    either.replace_table("raw", RAW, ROWS[1:])
    verify(either, "--repair", code=1)
    for name in ("aged", "kept"):
        assert either.query(f"select n from {name} where at_ = 1") == [(2,)]


def test_a_repair_keeps_what_the_query_could_give_only_once(either):
    first = (
        "{% if is_incremental() %} select r.id as id, r.v as v, r.at_ as at_, t.first_v as first_v from raw as r "
        "join {{ this }} as t on t.id = r.id where r.at_ > t.at_ {% else %} select *, v as first_v from raw {% endif %}"
    )
    either.replace_table("queue", "id int", [(1,)])
    queued = "select *, id in (select id from queue) as was_queued from raw"
    build(
        either,
        firsts=incremental(first, unique_key="id"),
        marked=incremental(queued, "at_", unique_key="id", post_hook="truncate table queue"),
    )
    either.replace_table("raw", RAW, [*ROWS[:2], (3, "C", 6)])
    either.run("run")
    results, _ = verify(either, "--repair", code=1)
    assert "computes first_v from what the table already holds" in results["firsts"]["repair_refused"]
    assert either.query("select v, first_v from firsts where id = 3") == [("C", "c")]
    assert either.query("select id from marked where was_queued") == [(1,)]


def test_a_views_total_is_not_replaced_by_that_of_what_the_source_has_left(server_project):
    project = server_project
    project.replace_table("raw", RAW, [(0, "z", 0), *ROWS])
    query = "select assumeNotNull(at_) as k, count() as n from {{ target.schema }}.raw group by k"
    write_models(project, totals=view(query, engine="SummingMergeTree", order_by="k"))
    project.run("run")
    project.query("alter table raw delete where id < 2 settings mutations_sync = 2")
    verify(project, "--repair", code=1)
    assert project.rows("totals final") == [(0, 1), (1, 2), (5, 1)]


def test_hooks_that_change_no_row_of_the_table_do_not_stop_a_repair(either):
    either.write({"macros/hooks.sql": MACROS})
    hooks = {
        "duckdb": [
            "analyze {{ this }}",
            "create index if not exists fact_id on {{ this }} (id)",
            "comment on table {{ this }} is 'never delete from fact'",
            "create or replace table {{ this.schema }}.sizes as select count(*) as n from {{ this }}",
            "insert into {{ this.schema }}.sizes select count(*) from {{ this }}",
            "{{ audit() }}",
        ],
        "clickhouse": [
            "optimize table {{ this }} final",
            "alter table {{ this }} modify comment 'update'",
            "alter table {{ this }} add index if not exists i id type minmax",
            "{% if false %} grant select, insert, alter update, alter delete on {{ this }} to a {% endif %}",
        ],
    }
    build(either, fact=incremental(ALL, "at_", unique_key="id", post_hook=hooks[either.engine]))
    either.query("insert into raw values (4, 'late', 2)")
    assert outcomes(either, "--repair", code=0) == {"fact": "repaired missing=1"}


def test_a_repair_of_a_target_does_nothing_that_only_a_run_may(server_project):
    project = server_project
    make_source(project)
    models = {
        "edited": view(),
        "guarded": view(full_refresh=False),
        "hooked": view(post_hook="alter table {{ this }} delete where id = 1 settings mutations_sync = 2"),
        "writer": view(to="noted"),
    }
    deploy(project, noted=target("toUInt64(0) as id, toInt64(0) as v, '' as note"), **models)
    project.query("alter table noted update note = 'by another program' where id = 2")
    for name in ("edited", "guarded", "noted"):
        project.query(f"alter table {name} delete where id = 1")
    write_models(project, edited=view(select("id, v * 2 as v")))
    results, _ = verify(project, "--repair", "--delete-extra", code=1)
    assert "a repair deploys none" in results["edited"]["repair_refused"]
    assert "`full_refresh: false`" in results["guarded"]["repair_refused"]
    assert "the column note has values" in results["writer"]["repair_refused"]
    assert summary(results)["hooked"] == "unverifiable missing=1"
    insert(project, 3)
    for name in ("edited", "guarded", "hooked"):
        assert project.rows(name) == [(2, 20), (3, 30)]
    assert project.rows("noted") == [(2, 20, "by another program"), (3, 30, "")]


@pytest.mark.parametrize("keys", [{}, {"projections": [{"name": "by_v", "query": "select * order by v"}]}])
def test_a_repair_keeps_the_rows_that_another_program_inserts_meanwhile(server_project, proxy, keys):
    project = server_project
    build(project, fact=incremental(ALL, "at_", unique_key="id", **keys))
    project.replace_table("raw", RAW, [(1, "A", 1), *ROWS[1:]])
    held = proxy.fault("hold_reply", match=r"insert\b.*into \S*(_flowstone_stage_fact|__dbt_tmp)")
    with project.start("verify", "--repair") as process:
        held.wait()
        project.query("insert into fact values (1, 'theirs', 0), (9, 'theirs', 0)")
        held.release()
        process.communicate()
    assert set(project.rows("fact")) == {*project.rows("raw"), (1, "theirs", 0), (9, "theirs", 0)}


def test_a_read_only_user_is_told_of_a_match_and_of_drift(guarded):
    build(guarded, fact=incremental(ALL, "at_", unique_key="id"))
    guarded.profile(user="reader")
    assert outcomes(guarded, code=0) == {"fact": "match"}
    guarded.query("insert into raw values (4, 'late', 2)")
    assert outcomes(guarded, code=1) == {"fact": "drift missing=1"}
