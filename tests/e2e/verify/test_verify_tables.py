import datetime

import pytest
from support.verdicts import incremental, outcomes, summary, verify
from support.views import config, view, write_models

RAW = "id int, v text, at_ int"
SUMMING = {"engine": "SummingMergeTree", "order_by": "k"}


def test_drift_is_counted_shown_and_repaired(any_project):
    project = any_project
    project.replace_table("raw", RAW, [(None, "n", 1), (1, "a", 1), (2, "b", 2), (3, "c", 3), (4, "d", 5)])
    hook = "create table hooked as select 1 as a from raw where {{ 1 if flags.WHICH == 'verify' else 'absent' }}"
    write_models(
        project,
        keyed=incremental("select * from raw", "at_", unique_key="id"),
        bare=incremental("select * from raw", "at_"),
        plain="select 1 as a",
    )
    project.run("run")
    write_models(project, keyed=incremental("select * from raw", "at_", unique_key="id", pre_hook=hook, post_hook=hook))
    assert outcomes(project, code=0) == {"keyed": "match", "bare": "match"}

    # 2 changes without its time, 3 goes, 5 is late; 4 changes and 6 arrives as they should.
    now = [(None, "n", 1), (1, "a", 1), (2, "B", 2), (4, "D", 6), (5, "e", 4), (6, "f", 7)]
    project.replace_table("raw", RAW, now)
    before = project.relations(), project.rows("keyed"), project.rows("bare")
    results, out = verify(project, code=1)
    assert summary(results) == {
        "keyed": "drift missing=1 extra=1 different=1 pending=2",
        "bare": "drift missing=2 extra=3 pending=2",
    }
    assert results["keyed"]["samples"] == {"missing": ["id = 5"], "extra": ["id = 3"], "different": ["id = 2"]}
    assert results["keyed"]["different_columns"] == {"v": 1}
    assert "missing: id = 2, v = B, at_ = 2" in out
    assert "Columns that differ: v (1 row)" in out
    assert (project.relations(), project.rows("keyed"), project.rows("bare")) == before

    assert outcomes(project, "--repair", "-s", "keyed", code=1)["keyed"].startswith("drift")
    assert set(project.rows("keyed")) == {
        (None, "n", 1),
        (1, "a", 1),
        (2, "B", 2),
        (3, "c", 3),
        (4, "d", 5),
        (5, "e", 4),
    }
    assert outcomes(project, "--repair", "--delete-extra", code=0) == {
        "keyed": "repaired extra=1 pending=2",
        "bare": "repaired missing=2 extra=3 pending=2",
    }
    assert project.relations() == before[0]
    write_models(project, keyed=incremental("select * from raw", "at_", unique_key="id"))
    project.run("run")
    assert set(project.rows("keyed")) == set(now)
    assert project.rows("bare") == project.rows("raw")


def test_what_is_no_drift(any_project):
    project = any_project
    duck = project.engine == "duckdb"
    project.replace_table("raw", "id int, x double", [(1, 0.1), (1, 0.2), (1, 0.3), (2, 1e300), (3, None)])
    nested = (
        "[x, null] as l, {'a': id} as s, map {'k': x} as m"
        if duck
        else "[x, null] as l, (id, x) as s, map('k', x) as m"
    )
    nan = "'nan'::double as n" if duck else "nan as n"
    stamps = "now() as a, '{{ invocation_id }}' as b, '{{ run_started_at.strftime('%d.%m.%Y') }}' as c, "
    stamps += "random() as d, current_date as e" if duck else "rand() as d, today() as e"
    write_models(
        project,
        stamped=incremental(f"select id, x, {stamps} from (select * from raw where now() > '2001-01-01')", "id"),
        staged=config(materialized="view") + "select id, now() as seen from {{ target.schema }}.raw",
        through=incremental("select * from {{ ref('staged') }}", "id"),
        summed=incremental("select id, sum(x) as total from raw group by id", unique_key="id"),
        loose=incremental("select sum(x) as total, sum(-x) as back from raw group by id"),
        nested=incremental(f"select id, {nested}, {nan} from raw", "id"),
        ignoring=incremental("select id, x from raw", "id", verify_ignore="x"),
    )
    project.run("run")
    update = "update {} set {} where {}" if duck else "alter table {} update {} where {}"
    project.query(update.format("summed", "total = total * (1 + 8e-10)", "id = 1"))
    project.query(update.format("loose", "total = total * (1 + 8e-10), back = back * (1 - 8e-10)", "true"))
    project.query(update.format("ignoring", "x = 7", "id = 1"))
    if not duck:
        project.query(update.format("through", "seen = seen - 5", "true"))
    results, out = verify(project, code=0)
    assert set(summary(results).values()) == {"match"}
    assert set(results["stamped"]["ignored_columns"]) == set("abcde")
    assert set(results["through"]["ignored_columns"]) == {"seen"}
    assert "Left out: a, which changes on each evaluation." in out

    project.query(update.format("raw", "x = 0.31", "x = 0.3"))
    assert outcomes(project, "--exclude", "through", code=1) == {
        "stamped": "drift missing=1 extra=1",
        "summed": "match pending=1",
        "loose": "drift extra=1 pending=1",
        "nested": "drift missing=1 extra=1",
        "ignoring": "match",
    }


def test_what_cannot_be_verified_says_why(any_project):
    project = any_project
    project.replace_table("raw", RAW, [(1, "a", 1)])
    random = "uuid()" if project.engine == "duckdb" else "generateUUIDv4()"
    names = ["wider", "narrower", "retyped", "broken", "writing"]
    write_models(project, **dict.fromkeys(names, incremental("select id, v from raw")))
    write_models(project, drawn=incremental(f"select {random} as id, v from raw", unique_key="id"))
    project.run("run")
    write_models(
        project,
        wider=incremental("select id, v, at_ from raw"),
        narrower=incremental("select id from raw"),
        retyped=incremental("select id, [id] as v from raw"),
        broken=incremental("select id, absent as v from raw"),
        writing=incremental("{% do run_query('truncate table raw') %} select id, absent as v from raw"),
        unbuilt=incremental("select 1 as id"),
    )
    results, out = verify(project, code=1)
    reasons = {
        "wider": "the table lacks at_",
        "narrower": "the model no longer has v",
        "retyped": "the column v is",
        "drawn": "the column id of its key changes on each evaluation",
        "unbuilt": "does not exist yet",
    }
    assert summary(results) == dict.fromkeys(reasons, "unverifiable") | {"broken": "error", "writing": "error"}
    for name, words in reasons.items():
        assert words in results[name]["reason"]
        assert words in out
    assert "absent" in results["broken"]["reason"]
    assert project.rows("raw") == [(1, "a", 1)]
    assert "Give --repair too" in project.run("verify", "--delete-extra", code=2).out


def test_a_repair_keeps_values_and_pending_rows(any_project):
    project = any_project
    project.replace_table("raw", "id int, at_ int, n int", [(1, 10, 1)])
    newer = "{% if is_incremental() %} where at_ > (select max(overtaken.n) + 9 from {{ this }}) {% endif %}"
    write_models(
        project,
        widened=incremental("select id, at_, n from raw", "at_", unique_key="id"),
        overtaken=incremental(f"select id, at_, n from raw {newer}", unique_key="id"),
        plainly=incremental(f"select id, at_, n from raw {newer.replace('overtaken.', '')}", unique_key="id"),
    )
    project.run("run")
    project.replace_table("raw", "id int, at_ int, n double", [(1, 10, 1), (2, 5, 70.5), (3, 11, 2)])
    results, _ = verify(project, "--repair", code=0)
    assert set(summary(results).values()) == {"repaired missing=1 pending=1"}
    assert project.rows("widened") == [(1, 10, 1), (2, 5, 70.5)]
    # With the late row, the watermark is past the pending one.
    assert project.rows("overtaken") == project.rows("plainly") == project.rows("raw")


def test_pending_rows_are_those_that_the_strategy_would_write(project):
    project.replace_table("raw", RAW, [(1, "a", 1), (2, "b", 1)])
    query = "select * from raw"
    merge = {"incremental_strategy": "merge", "unique_key": "id"}
    project.write({"macros/own.sql": "{% macro get_incremental_own_sql(args) %} select 1 {% endmacro %}"})
    write_models(
        project,
        merged=incremental(query, "at_", **merge),
        partly=incremental(query, "at_", **merge, merge_exclude_columns=["v"]),
        limited=incremental(query, "at_", unique_key="id", incremental_predicates=["limited.id > 1"]),
        own=incremental(query, "at_", incremental_strategy="own", unique_key="id"),
        forced=incremental(query, "at_", full_refresh=True),
        emptied=incremental(query, "at_"),
        numbered=incremental("select id, at_, row_number() over (order by id) as n from raw", "at_", unique_key="id"),
        hashed=incremental("select id, cast(1 - at_ as hugeint) as h from raw where id = 1"),
    )
    project.run("run")
    project.query("delete from emptied")
    project.replace_table("raw", RAW, [(1, "A", 2), (2, "b", 1), (3, "c", 2)])
    assert outcomes(project, code=1) == {
        "merged": "match pending=2",
        "partly": "match pending=2",
        "limited": "drift different=1 pending=1",
        "own": "drift missing=1 different=1",
        "forced": "match pending=3",
        "emptied": "match pending=3",
        "numbered": "drift missing=1 pending=1",
        "hashed": "drift extra=1 pending=1",
    }
    project.query("insert into raw values (2, 'twice', 1)")
    results, _ = verify(project, "--repair", "-s", "merged", code=1)
    assert "duplicate values of the unique_key" in results["merged"]["reason"]
    assert project.rows("merged") == [(1, "a", 1), (2, "b", 1)]


def test_tables_that_merge_or_expire_rows(clickhouse_project):
    project = clickhouse_project
    project.query("create table raw (id Int32, v String, at_ Int32, day Date) engine MergeTree order by at_")
    project.query("insert into raw values (1, 'a', 1, today()), (2, 'b', 2, today()), (9, 'old', 3, today() - 90)")
    query = "select * from raw"
    write_models(
        project,
        latest=incremental(query, "at_", engine="ReplacingMergeTree(at_)", order_by="id"),
        expiring=incremental(query, "at_", ttl="day + interval 30 day"),
        logged=incremental(query, "at_", engine="Log"),
    )
    project.run("run")
    project.query("insert into raw values (1, 'A', 5, today())")
    project.run("run")
    project.query("insert into raw values (2, 'B', 4, today()), (3, 'c', 6, today())")
    assert outcomes(project, "--repair", code=0) == {
        "latest": "repaired different=1 pending=1",
        "expiring": "repaired missing=1 pending=1",
        "logged": "repaired missing=1 pending=1",
    }
    assert project.query("select id, v from latest final order by id") == [(1, "A"), (2, "B"), (9, "old")]
    assert project.rows("logged") == project.rows("(select * from raw where at_ < 6)")


def test_a_repair_refills_the_target_of_a_view_below(server_project):
    project = server_project
    project.replace_table("raw", RAW, [(1, "a", 1), (2, "b", 5)])
    write_models(
        project,
        fact=incremental("select * from raw", "at_", unique_key="id", incremental_strategy="delete+insert"),
        down=view("select assumeNotNull(id) as k, count() as n from {{ ref('fact') }} group by k", **SUMMING),
    )
    project.run("run")
    project.replace_table("raw", RAW, [(1, "A", 1), (2, "b", 5), (3, "c", 2)])
    results, out = verify(project, "--repair", "--select", "fact", code=0)
    assert summary(results) == {"fact": "repaired missing=1 different=1"}
    assert "fired none of the views that read the table (down_mv)" in out
    assert project.rows("down final") == [(1, 1), (2, 1), (3, 1)]


@pytest.mark.parametrize("statement", ["modify comment", "delete from"])
def test_a_killed_repair_loses_nothing(server_project, proxy, statement):
    project = server_project
    project.replace_table("raw", RAW, [(1, "a", 1), (2, "b", 5)])
    write_models(project, fact=incremental("select * from raw", "at_", unique_key="id"))
    project.run("run")
    project.replace_table("raw", RAW, [(1, "A", 1), (2, "b", 5), (3, "c", 2)])
    proxy.run_killed("verify", "--repair", nth=1, match=statement)
    assert outcomes(project, code=1) == {"fact": "unverifiable"}
    project.run("run")
    assert project.rows("fact") == project.rows("raw")
    assert set(project.relations()) == {"fact", "raw"}


def test_microbatch(any_project):
    project = any_project
    today = datetime.datetime.now(datetime.UTC).date()

    def fill(*rows):
        project.replace_table("raw", "id int, day date", [(n, today - datetime.timedelta(age)) for n, age in rows])

    keys = {"incremental_strategy": "microbatch", "event_time": "day", "batch_size": "day"}
    keys["begin"] = str(today - datetime.timedelta(4))
    fill((1, 9), (2, 4), (3, 3))
    write_models(
        project,
        timed=config(materialized="view", event_time="day") + "select * from {{ target.schema }}.raw",
        plain=incremental("select * from {{ ref('timed') }}", **keys),
        labelled=incremental("select *, '{{ model.batch.id }}' as batch from {{ ref('timed') }}", **keys),
    )
    project.run("run")
    # Before `begin`, in a finished batch, in one that is due, and in one that has not begun.
    fill((1, 9), (2, 4), (4, 8), (5, 3), (6, 0), (7, -3))
    assert set(outcomes(project, "--repair", "--delete-extra", code=0).values()) == {
        "repaired missing=1 extra=1 pending=1"
    }
    project.run("run")
    for name in ("plain", "labelled"):
        assert project.query(f"select id from {name} order by id") == [(2,), (5,), (6,)]


def test_a_repair_ends_the_warning_of_changed_sql(project):
    project.replace_table("raw", RAW, [(1, "a", 1)])
    write_models(project, fact=incremental("select id, v, at_ from raw", "at_", unique_key="id"))
    project.run("run")
    write_models(project, fact=incremental("select id, upper(v) as v, at_ from raw", "at_", unique_key="id"))
    assert outcomes(project, code=1) == {"fact": "drift different=1"}
    assert "has changed" in project.run("run").out
    project.run("verify", "--repair")
    assert "has changed" not in project.run("run").out
    assert project.rows("fact") == [(1, "A", 1)]


def test_a_value_that_no_type_holds_stops_the_repair(any_project):
    project = any_project
    project.replace_table("raw", "id int, n bigint", [(1, 2**62 + 1)])
    write_models(project, fact=incremental("select * from raw", "id", unique_key="id"))
    project.run("run")
    project.replace_table("raw", "id int, n double", [(0, 1e200)])
    results, _ = verify(project, "--repair", code=1)
    assert "Type mismatch: column n" in results["fact"]["reason"]
    assert project.rows("fact") == [(1, 2**62 + 1)]
    assert set(project.relations()) == {"fact", "raw"}
