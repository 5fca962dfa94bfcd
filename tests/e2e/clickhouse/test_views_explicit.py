"""Materialized views that write to the table of another model."""

import pytest
from support.views import (
    config,
    deploy,
    ids,
    insert,
    make_source,
    sections,
    select,
    target,
    uuid,
    view,
    views,
    work_tables,
    write_models,
)

OTHER = select(source="other")
WIDER = "toUInt64(0) as id, toInt64(0) as v, '' as note"


def with_sources(project):
    make_source(project)
    make_source(project, "other", [7])
    return project


@pytest.fixture
def p(clickhouse_project):
    return with_sources(clickhouse_project)


@pytest.fixture
def s(server_project):
    return with_sources(server_project)


def test_a_plain_run_keeps_a_target_and_follows_its_policy(p):
    deploy(p, t=target(), a=view(to="t"))
    assert (
        "Table t is used as a target by a dbt-managed materialized view. "
        'Defaulting mv_on_schema_change to "fail" to prevent data loss.'
    ) in deploy(p, "-s", "t")
    log = deploy(p, t=target(WIDER), code=1)
    assert "out of sync" in log and "mv_on_schema_change='append_new_columns'" in log
    assert "which" in deploy(p, t=target(), a=view(select("id, v, 'x' as note"), to="t"), code=1)
    assert "Defaulting" not in deploy(p, t=target(WIDER, mv_on_schema_change="append_new_columns"))
    insert(p, 3)
    assert p.rows("t") == [(1, 10, ""), (2, 20, ""), (3, 30, "x")]


def test_a_view_from_outside_does_not_make_a_table_a_target(s):
    deploy(s, t=target())
    s.query("create materialized view outside to t as select id, v from src")
    insert(s, 3)
    log = deploy(s, t=target(WIDER))
    assert "outside is not of this project" in log and "Defaulting" not in log
    insert(s, 4)
    assert s.rows("t") == [(4, 40, "")]


def test_each_new_view_adds_its_history_once(p):
    deploy(p, t=target(partition_by="id"), a=view(to="t"), b=view(OTHER, to="t"))
    deploy(p, c=view(select("v, id + 100 as id"), to="t", catchup=False))
    insert(p, 3)
    assert p.rows("t") == [(1, 10), (2, 20), (3, 30), (7, 70), (103, 30)]
    assert work_tables(p) == []


def test_a_failed_backfill_is_redone(p):
    failing = select("id, v + throwIf(id = 2, 'bad row') as v") + " settings max_block_size = 1"
    assert "bad row" in deploy(p, t=target(), a=view(OTHER, to="t"), b=view(failing, to="t"), code=1)
    assert (ids(p, "t"), views(p)) == ([7], ["a"])
    deploy(p, b=view(to="t"))
    assert ids(p, "t") == [1, 2, 7]


def test_history_reaches_the_views_that_read_the_target(p):
    deploy(p, t=target(), a=view(to="t"), down=view("select id from {{ ref('t') }}"))
    deploy(p, b=view(OTHER, to="t"))
    assert ids(p, "t") == ids(p, "down") == [1, 2, 7]


def test_a_backfill_that_fails_after_its_run_was_killed_is_not_taken_for_finished(server_project, proxy):
    p = with_sources(server_project)
    down = view("select id from {{ ref('t') }} where throwIf(id = 7) = 0")
    deploy(p, t=target(), a=view(to="t"), down=down)
    write_models(p, b=view(OTHER, to="t"))
    assert proxy.run_killed("run", nth=1, match="let finish")
    assert "was cut off" in deploy(p, code=1)
    assert ids(p, "t").count(7) <= 1


def test_a_view_that_went_missing_or_was_renamed_is_not_backfilled_again(p):
    deploy(p, t=target(), a=view(to="t"), b=view(OTHER, to="t", catchup=False))
    p.query("drop table a")
    assert "no backfill" in deploy(p)
    assert "takes over" in deploy(p, a=None, renamed=view(to="t"))
    insert(p, 3)
    assert (ids(p, "t"), views(p)) == ([1, 2, 3], ["b", "renamed"])


def test_another_target_needs_a_full_refresh(p):
    deploy(p, t=target(), u=target(), a=view(to="t"))
    log = deploy(p, a=view(to="u"), code=1)
    assert f'Current target is "{p.schema}.t", but model references "{p.schema}.u"' in log
    deploy(p, "--full-refresh", "-s", "a")
    insert(p, 3)
    assert (ids(p, "t"), ids(p, "u")) == ([1, 2], [1, 2, 3])
    assert "would double" in deploy(p, "--full-refresh", "-s", "a", a=view(to="t"), code=1)
    deploy(p, "--full-refresh")
    assert (ids(p, "t"), ids(p, "u")) == ([1, 2, 3], [])


@pytest.mark.parametrize(
    ("flag", "history"),
    [
        ({"repopulate_from_mvs_on_full_refresh": True}, [-1, -2, 7, 101, 102]),
        ({}, [-1, -2, 7]),
        ({"repopulate_from_mvs_on_full_refresh": False}, [-1, -2]),
    ],
)
def test_which_views_refill_a_target(p, flag, history):
    def of(expression, source="src"):
        return select(f"toInt64({expression}) as id", source)

    models = {"a": view(of("id"), to="t"), "b": view(of("id", "other"), to="t")}
    deploy(p, t=target("toInt64(0) as id", **flag), c=view(of("id + 100"), to="t", catchup=False), **models)
    p.query(f"create materialized view outside to t as select toInt64(id + 200) as id from {p.schema}.src")
    write_models(p, a=view(of("-id"), to="t"), b=view(of("id + 50", "other"), to="t"))
    assert "outside is not of this project" in deploy(p, "--full-refresh", "-s", "t", "a")
    assert ids(p, "t") == sorted(history)
    insert(p, 3)
    insert(p, 8, into="other")
    assert ids(p, "t") == sorted([*history, -3, 8, 103, 203])


def test_a_target_waits_for_the_sources_of_its_views(p):
    def models(columns):
        return {
            "z1": config(materialized="table") + f"select {columns}",
            "z2": config(materialized="table") + "select * from {{ ref('z1') }}",
            "t": target(columns),
            "a": view("select * from {{ ref('z2') }}", to="t"),
            "b": "select * from {{ ref('t') }}",
            "c": "select * from {{ ref('b') }}",
            "d": "select * from {{ ref('c') }}",
        }

    deploy(p, **models("1 as id"))
    deploy(p, "--full-refresh", "--threads", "1", **models("2 as id, 'x' as note"))
    assert p.rows("d") == [(2, "x")]


def test_a_view_that_could_not_read_the_new_table_stops_the_refresh(s):
    deploy(s, up=view(), down=view("select id, v from {{ ref('up') }}"))
    write_models(s, up=view(select("id, v as w")), down=view("select id, w from {{ ref('up') }}"))
    assert "could not read" in deploy(s, "--full-refresh", "-s", "up", code=1)
    insert(s, 3)
    deploy(s, "--full-refresh")
    insert(s, 4)
    assert s.rows("down") == [(1, 10), (2, 20), (3, 30), (4, 40)]
    assert work_tables(s) == []


def test_a_full_refresh_of_the_view_alone_is_refused(p):
    deploy(p, t=target(), a=view(to="t"))
    log = deploy(p, "--full-refresh", "-s", "a", code=1)
    assert "--full-refresh --select t a" in log and "catchup=False" in log
    deploy(p, "--full-refresh", "-s", "a", a=view(select("id, -v as v"), to="t", catchup=False))
    insert(p, 3)
    assert p.rows("t") == [(1, 10), (2, 20), (3, -30)]


def test_migration_keeps_the_table_and_its_rows(p):
    deploy(p, t=view(sections(a=select(), b=OTHER, gone=select("id + 100 as id, v"))), u=view())
    before = uuid(p, "t"), uuid(p, "u")
    write_models(p, t=target(), t_a=view(to="t"), t_mv_b=view(OTHER, to="t"), u=target(), u_mv=view(to="u"))
    deploy(p, "-s", "t", "u")
    insert(p, 3)
    insert(p, 8, into="other")
    deploy(p)
    insert(p, 4)
    insert(p, 9, into="other")
    assert (uuid(p, "t"), uuid(p, "u")) == before
    assert views(p) == ["t_a", "t_mv_b", "u_mv"]
    assert (ids(p, "t"), ids(p, "u")) == ([1, 2, 3, 4, 7, 8, 9, 101, 102], [1, 2, 3, 4])


def test_a_narrower_declared_type_is_no_change(p):
    query = select("id, toDateTime(v, 'UTC') as at")
    deploy(p, t=view(query))
    deploy(p, t=target("toUInt32(0) as id, toDate(0) as at"), t_mv=view(query, to="t"))
    assert p.columns("t") == {"id": "UInt64", "at": "DateTime('UTC')"}


def test_a_view_under_another_name_does_not_double_the_rows(s):
    deploy(s, t=view())
    assert "would double" in deploy(s, t=target(), fresh=view(select("id, v + 1 as v"), to="t"), code=1)
    deploy(s, "--full-refresh")
    assert (s.rows("t"), views(s)) == ([(1, 11), (2, 21)], ["fresh"])


@pytest.mark.parametrize("selection", [["-s", "a"], []])
def test_a_view_of_a_shared_target_can_take_a_target_of_its_own(server_project, selection):
    p = with_sources(server_project)
    deploy(p, t=target(), a=view(to="t"), b=view(OTHER, to="t"))
    deploy(p, "--full-refresh", *selection, a=view())
    insert(p, 3)
    assert ids(p, "a") == [1, 2, 3] and 3 not in ids(p, "t") and 7 in ids(p, "t")
    assert views(p) == ["a_mv", "b"] and work_tables(p) == []
