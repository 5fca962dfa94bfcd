"""Nodes are skipped when nothing has changed, and only then."""

import os

import pytest
from support.maintenance import actions, assert_right, build, make_events, reasons, update, write_tables

TOTAL = "select count(*) as n, sum(v) as total from events"


@pytest.fixture
def p(any_project):
    make_events(any_project)
    return any_project


@pytest.fixture
def duck(project):
    make_events(project)
    return project


def test_only_what_reads_a_changed_table_is_built_again(p):
    write_tables(p, total=TOTAL, regions="select max(v) as v from customers", below="select * from {{ ref('seen') }}")
    p.write(
        {
            "models/seen.sql": "select n + 1 as n from {{ ref('total') }}",
            "seeds/codes.csv": "id,code\n1,a\n",
            "tests/has_rows.sql": "select * from {{ ref('below') }} where n = 0",
            "tests/has_codes.sql": "select * from {{ ref('codes') }} where id = 0",
        }
    )
    assert set(build(p).values()) == {"BUILT"}
    same = dict.fromkeys(["total", "regions", "below", "codes", "has_rows", "has_codes"], "UNCHANGED")
    assert build(p) == {**same, "seen": "BUILT"}
    assert {result["status"] for result in p.results()["results"]} == {"success", "pass"}
    p.run("test")
    assert set(actions(p).values()) == {"UNCHANGED"}
    p.query("delete from events where id = 7")
    assert build(p) == {**same, **dict.fromkeys(["total", "seen", "below", "has_rows"], "BUILT")}
    assert "events has changed" in reasons(p)["total"]
    assert p.rows("below") == [(2000,)]
    p.write({"seeds/codes.csv": "id,code\n0,a\n"})
    assert build(p, code=1) == {**same, **dict.fromkeys(["codes", "seen", "has_codes"], "BUILT")}
    assert build(p, code=1)["has_codes"] == "BUILT"


@pytest.mark.parametrize(
    "edit",
    ["delete from total where n > 0", "insert into total values (1, 1)", "drop table total", "truncate table total"],
)
def test_a_table_that_someone_has_edited_is_built_again(p, edit):
    write_tables(p, total=TOTAL)
    build(p)
    p.query(edit)
    assert build(p) == {"total": "BUILT"}
    assert_right(p, "total", TOTAL)


def test_a_changed_query_view_or_config_is_noticed(p):
    p.query("create view theirs as select * from events where v > 1")
    write_tables(p, t="select count(*) as n from theirs where v < {{ var('most', 9) }}")
    build(p)
    assert build(p, "--vars", "most: 5") == {"t": "BUILT"}
    p.query("create or replace view theirs as select * from events where v > 3")
    assert build(p, "--vars", "most: 5") == {"t": "BUILT"}
    assert_right(p, "t", "select count(*) from events where v = 4")
    assert build(p, "--vars", "most: 5", "--full-refresh") == {"t": "BUILT"}
    assert build(p, "--vars", "most: 5") == {"t": "UNCHANGED"}


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        ("select now() as at", "`now` may give another value"),
        ("select * from drawn", "may give another value"),
        ("{{ config(maintain=false) }} select 1 as a", "maintain: false"),
        ("{{ config(meta={'maintain': false}) }} select 1 as a", "maintain: false"),
        ("{{ config(post_hook='insert into {{ this }} values (2)') }} select 1 as a", "a hook that may write"),
        ("{% do run_query('delete from customers where c = 0') %} select 1 as a", "its template"),
    ],
)
def test_a_doubt_means_a_rebuild_and_is_named(p, model, reason):
    p.query(f"create view drawn as select {'random' if p.engine == 'duckdb' else 'rand'}() as r")
    write_tables(p, t=model)
    build(p)
    assert build(p) == {"t": "BUILT"}
    assert reason in reasons(p)["t"]
    assert reason in p.read("logs/dbt.log")


def test_a_hook_that_writes_to_an_earlier_table_is_noticed(p):
    hook = "{{ config(post_hook='insert into total select 1, 1') }}"
    write_tables(p, total=TOTAL, later=hook + "select * from {{ ref('total') }}")
    for _ in range(3):
        assert build(p)["total"] == "BUILT"
        assert len(p.rows("later")) == 1


def test_an_input_that_is_written_after_it_was_read_is_noticed(p):
    hook = "{{ config(post_hook='delete from events where id = (select max(id) from events)') }}"
    write_tables(p, total=TOTAL, later=hook + "select * from {{ ref('total') }}")
    for rows in (2000, 1999, 1998):
        build(p)
        assert p.rows("total")[0][0] == rows


def test_lost_or_damaged_state_costs_a_rebuild(p):
    state = "_flowstone._flowstone_maintained" if p.engine == "duckdb" else "_flowstone_maintained"
    write_tables(p, total=TOTAL)
    build(p)
    for damage in (lambda: update(p, state, "state = '{]'", "true"), lambda: p.query(f"drop table {state}")):
        damage()
        assert build(p) == {"total": "BUILT"}
        assert build(p) == {"total": "UNCHANGED"}


def test_a_skipped_table_is_still_tested_before_its_children_are_built(p):
    write_tables(p, total=TOTAL)
    build(p)
    p.write({"tests/is_empty.sql": "select * from {{ ref('total') }}"})
    outcome = p.run("build", "--test-before-publish", code=1)
    assert actions(p) == {"total": "UNCHANGED", "is_empty": "BUILT"}
    assert "written in place" not in outcome.out


@pytest.mark.parametrize(
    "change",
    [
        "create or replace table events as select * replace (if(id in (1, 2), 3 - v, v) as v) from events",
        "update events set v = 3 - v where id in (1, 2)",
        "alter table events alter v type double",
        "pragma disable_checkpoint_on_shutdown; update events set v = 3 - v where id in (1, 2)",
    ],
)
def test_a_change_that_keeps_counts_and_checksums_is_noticed(duck, change):
    query = "select sum(id * v) as total, typeof(max(v)) as type from events"
    write_tables(duck, t=query)
    build(duck)
    duck.query(change)
    assert build(duck) == {"t": "BUILT"}
    assert_right(duck, "t", query)


def test_a_reload_that_deletes_another_row_is_noticed(duck):
    load = "create or replace table big as from range(100000) t(id); checkpoint; delete from big where id = {}"
    write_tables(duck, t="select sum(id) as total from big")
    for gone in (5, 6):
        duck.query(load.format(gone))
        build(duck)
        assert duck.rows("t") == [(99_999 * 50_000 - gone,)]


def test_a_column_that_is_not_read_may_change(duck):
    duck.query("create table wide as select range as a, hash(range) as b from range(300000)")
    write_tables(
        duck,
        narrow="with s as (select * from wide), t as (select max(a) as a from s) select * from t",
        whole="select max(w) as most from wide w",
        sets="select count(*) as n from (select distinct * from wide)",
    )
    build(duck)
    duck.query("update wide set b = 0 where a = 299999")
    assert build(duck) == {"narrow": "UNCHANGED", "whole": "BUILT", "sets": "BUILT"}


def test_a_time_zone_and_a_macro_are_noticed(duck):
    duck.query("create macro more(x, y := 1) as x + y")
    write_tables(duck, day="select timestamptz '2026-01-01 23:00:00+00'::date::text as day", t="select more(1) as a")
    build(duck)
    duck.query("create or replace macro more(x, y := 5) as x + y")
    build(duck, env={"TZ": "Asia/Tokyo"})
    assert (duck.rows("day"), duck.rows("t")) == ([("2026-01-02",)], [(6,)])


def test_files_and_globs_are_watched(duck):
    duck.write({"data/a.csv": "v\n1\n", "models/files.sql": "select * from read_csv('data/*.csv', header = true)"})
    write_tables(duck, t="select sum(v) as v from {{ ref('files') }}", one="select * from 'data/a.csv'")
    build(duck)
    assert build(duck) == {"files": "BUILT", "t": "UNCHANGED", "one": "UNCHANGED"}
    duck.write({"data/b.csv": "v\n2\n"})
    assert build(duck) == {"files": "BUILT", "t": "BUILT", "one": "UNCHANGED"}
    before = (duck.root / "data/a.csv").stat()
    duck.write({"data/a.csv": "v\n5\n"})
    os.utime(duck.root / "data/a.csv", ns=(before.st_atime_ns, before.st_mtime_ns))
    build(duck)
    assert (duck.rows("t"), duck.rows("one")) == ([(7,)], [(5,)])


def test_an_external_model_is_skipped_while_its_file_is_as_it_was_written(duck):
    duck.write({"models/out.sql": "{{ config(materialized='external', location='out.csv') }}" + TOTAL})
    build(duck)
    written = duck.read("out.csv")
    assert build(duck) == {"out": "UNCHANGED"}
    duck.write({"out.csv": "n,total\n1,1\n"})
    assert build(duck) == {"out": "BUILT"}
    assert duck.read("out.csv") == written


def test_a_merge_of_the_table_or_of_its_input_is_no_change(server_project):
    p = server_project
    make_events(p)
    blocks = "query_settings={'max_block_size': 500, 'min_insert_block_size_rows': 1, 'max_insert_block_size': 500}"
    write_tables(p, a=f"{{{{ config({blocks}) }}}} select * from events", b="select max(v) as v from {{ ref('a') }}")
    p.query("insert into events select * from events")
    p.run("run")
    p.query("optimize table a final")
    p.run("run")
    assert actions(p) == {"a": "UNCHANGED", "b": "UNCHANGED"}


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("create table src (v Int64) engine Log", "is a Log table"),
        ("create table src (a Int64, v DateTime alias now()) engine MergeTree order by a", "`now`"),
        (
            "create table src engine MergeTree order by a as select 1 as a; "
            "alter table src add column v DateTime default now()",
            "`now`",
        ),
    ],
)
def test_a_source_whose_parts_do_not_show_its_rows_means_a_rebuild(server_project, source, reason):
    server_project.query(source)
    write_tables(server_project, t="select v from src")
    build(server_project)
    assert build(server_project) == {"t": "BUILT"}
    assert reason in reasons(server_project)["t"]


def test_a_default_that_every_part_has_stored_is_no_doubt(server_project):
    server_project.query("create table src (a Int64, v DateTime default now()) engine MergeTree order by a")
    server_project.query("insert into src (a) values (1)")
    write_tables(server_project, t="select v from src")
    build(server_project)
    assert build(server_project) == {"t": "UNCHANGED"}
