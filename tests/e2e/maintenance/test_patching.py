"""A table takes a small change as a patch, and then equals its query."""

import pytest
from support.maintenance import actions, assert_right, build, make_events, reasons, update, write_tables
from support.verdicts import outcomes

PATCHED = {
    "filtered": "select id, v * 2 as doubled from events where v > 0",
    "joined": "select e.id as id, e.c as c, d.v as region from events e join customers d on e.c = d.c",
    "left_joined": "select id, c, d.v as region from events e left join customers d using (c)",
    "daily": "select date_trunc('day', ts) as day, median(v) as mid, count(distinct c) as n from events group by day",
    "by_date": "select cast(ts as date) as day, max(v) as most from events group by 1",
    "distinct_rows": "select distinct c, v from events",
    "ranked": "select id, c, rank() over (partition by c order by v) as place from events",
    "latest": "select * from events qualify row_number() over (partition by c order by ts desc, id) = 1",
    "by_day": "select ts, v, cast(ts as date) as d, sum(v) over (partition by cast(ts as date)) as total from events",
    "stacked": "select id, v from events union all select id, -v from events",
    "with_ctes": "with a as (select * from events), b as (select id, v from a where v != 1) select * from b",
}
REBUILT = {
    "sorted": ("select id, v from events order by v, id", "`order by`"),
    "limited": ("select * from (select id, v from events order by id desc limit 5) as t", "events has changed"),
    "numbered": ("select id, v, row_number() over (order by id) as n from events", "events has changed"),
    "shares": ("select id, v - (select max(id) from events) as gap from events", "events has changed"),
}
LATE_ROW = "insert into events values (5000, 3, '2026-01-03 05:00:00', 6)"


@pytest.fixture
def p(any_project):
    make_events(any_project)
    return any_project


def test_each_operator_takes_a_late_row_an_update_and_a_delete(p):
    write_tables(p, **PATCHED, **{name: query for name, (query, _) in REBUILT.items()})
    build(p)
    for change in (
        lambda: p.query(LATE_ROW),
        lambda: update(p, "events", "v = 5, c = 9", "id = 100"),
        lambda: p.query("delete from events where id = 1500"),
    ):
        change()
        assert build(p) == dict.fromkeys(PATCHED, "PATCH") | dict.fromkeys(REBUILT, "BUILT"), reasons(p)
        for name, query in PATCHED.items():
            assert_right(p, name, query)
        for name, (query, reason) in REBUILT.items():
            assert_right(p, name, query)
            assert reason in reasons(p)[name]
    assert set(build(p).values()) == {"UNCHANGED"}, reasons(p)


def test_both_sides_of_a_join_change_at_once_through_a_view_and_a_chain(p):
    p.write({"models/staged.sql": "select id, c as customer, v from events"})
    write_tables(
        p,
        joined="select id, customer, d.v as region from {{ ref('staged') }} left join customers d on d.c = customer",
        below="select customer, max(region) as region, count(*) as n from {{ ref('joined') }} group by customer",
    )
    build(p)
    p.query(f"{LATE_ROW}; delete from customers where c = 8")
    assert build(p) == {"staged": "BUILT", "joined": "PATCH", "below": "PATCH"}
    assert_right(p, "joined", "select id, e.c, d.v from events e left join customers d on d.c = e.c")
    assert_right(p, "below", "select customer, max(region), count(*) from joined group by customer")


def test_a_patch_says_how_many_rows_it_wrote(p):
    write_tables(p, t="select c, count(*) as n from events group by c")
    build(p)
    p.query(LATE_ROW)
    assert "[PATCH 1 in" in p.run("run").out


def test_a_patch_whose_test_fails_is_not_published_and_not_lost(p):
    write_tables(p, t="select id, v from events")
    p.write({"tests/is_small.sql": "select * from {{ ref('t') }} where v > 50"})
    build(p)
    before = p.rows("t")
    p.query(f"{LATE_ROW}; insert into events values (2000, 1, '2026-06-01 00:00:00', 99)")
    build(p, "--test-before-publish", code=1)
    assert p.rows("t") == before
    p.query("delete from events where v = 99")
    assert build(p, "--test-before-publish")["t"] == "PATCH"
    assert_right(p, "t", "select id, v from events")
    assert set(p.relations()) == {"events", "customers", "t"}


def test_a_query_that_fails_on_a_new_row_leaves_the_table_as_it_was(p):
    fail = "case when v = 99 then error('bad row') else v end" if p.engine == "duckdb" else "throwIf(v = 99, 'bad row')"
    write_tables(p, t=f"select id, {fail} as checked from events")
    build(p)
    before = p.rows("t")
    p.query("insert into events values (1999, 1, '2026-06-01 00:00:00', 99)")
    assert "bad row" in p.run("run", code=1).out
    assert p.rows("t") == before
    assert set(p.relations()) == {"events", "customers", "t"}


def test_a_new_column_of_an_input_means_a_rebuild(p):
    write_tables(p, t="select * from events")
    build(p)
    p.query("alter table events add column w bigint default 1")
    assert build(p) == {"t": "BUILT"}
    assert_right(p, "t", "select * from events")


def test_a_large_change_is_a_rebuild(p):
    write_tables(p, t="select id, v from events")
    build(p)
    update(p, "events", "v = v + 1", "true")
    p.run("run")
    assert "a patch would take longer" in reasons(p)["t"]
    assert_right(p, "t", "select id, v from events")


def test_keys_at_the_ends_of_their_types_are_patched(project):
    project.query(
        "create table src as select range - 5 as id, date '1969-12-25' + range::int as day, 0 as v from range(900)"
    )
    queries = {"by_id": "select id, v from src", "by_day": "select day, v from src"}
    write_tables(project, **queries)
    build(project)
    for change in (
        "insert into src values (9223372036854775807, 'infinity', 1), (-9223372036854775808, '-infinity', 1)",
        "insert into src values (null, null, 1), (-3, '0001-01-01', 1)",
        "update src set v = 2 where v = 1",
        "delete from src where v = 2 or id = -1",
    ):
        project.query(change)
        assert set(build(project).values()) == {"PATCH"}, reasons(project)
        for name, query in queries.items():
            assert_right(project, name, query)


def test_a_parquet_input_is_patched(project):
    def export(name, rows):
        project.query(
            f"copy (select range as id, range % 7 as v from range({rows})) to '{project.root}/{name}.parquet'"
        )

    export("a", "1000")
    write_tables(project, t="select * from read_parquet('*.parquet') where v > 0")
    build(project)
    export("b", "1000, 1010")
    assert build(project) == {"t": "PATCH"}
    assert_right(project, "t", "select range, range % 7 as v from range(1010) where v > 0")


def test_a_large_table_is_patched_with_no_setting(project):
    make_events(project, 1_500_000)
    query = "select * from events qualify row_number() over (partition by id order by ts) = 1"
    write_tables(project, t=query)
    project.run("run")
    project.query(f"{LATE_ROW}; delete from events where id = 1499999")
    project.run("run")
    assert actions(project) == {"t": "PATCH"}, reasons(project)
    assert project.query(
        f"select count(*) from ((from t except all ({query})) union all (({query}) except all from t))"
    ) == [(0,)]


def test_verify_counts_what_the_next_patch_brings_as_pending(p):
    write_tables(p, t="select id, v from events", drawn="select now() as at")
    build(p)
    assert outcomes(p, code=0) == {"t": "match"}
    p.query(f"{LATE_ROW}; delete from events where id = 9")
    assert outcomes(p, code=0) == {"t": "match pending=2"}


def test_check_names_an_incremental_model_that_could_be_a_plain_select(p):
    newer = " {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}"
    start = "{{ config(materialized='incremental') }} select id, "
    p.write({"models/plain.sql": start + "v from events" + newer})
    p.write({"models/stamped.sql": start + "now() as at from events" + newer})
    out = p.run("check").out
    assert "Could be a plain `select`: plain. " in out
