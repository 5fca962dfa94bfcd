"""A view counts the same rows whether they are history or live, and whoever else has views around."""

import pytest
from support.views import config, deploy, ids, insert, make_source, sections, select, target, view, views, work_tables

REMEMBERS = "MergeTree order by id settings non_replicated_deduplication_window = 100"
COUNT = "select toUInt8(1) as k, count() as n from {} group by k"
SUMMING = {"engine": "SummingMergeTree", "order_by": "k"}
FIRSTS = select() + " where id not in (select id from {{ ref('seen') }})"


def counts(project, *tables):
    return [project.query(f"select sum(n) from {table}")[0][0] for table in tables]


def test_an_insert_that_the_source_drops_is_counted_once_all_the_way_down(clickhouse_project):
    p = clickhouse_project
    make_source(p, ids=(), engine=REMEMBERS)
    total = view(COUNT.format("{{ ref('t') }}"), **SUMMING)
    deploy(p, t=target(), a=view(to="t"), own=view(COUNT.format("{{ target.schema }}.src"), **SUMMING), total=total)
    deploy(p)
    for first in 1, 5:
        for row in first, first, first + 2:
            insert(p, row, row + 1)
        assert counts(p, "own", "total") == [first + 3] * 2
        deploy(p, "--full-refresh")


def test_equal_inserts_both_count_once_a_source_keeps_both(server_project):
    p = server_project
    make_source(p, ids=(), engine=REMEMBERS)
    make_source(p, "other", ())
    deploy(p, m=view(sections(a=select())))
    assert "drops an insert that is sent again" in deploy(p, m=view(sections(a=select(), b=select(source="other"))))
    insert(p, 1, into="other")
    insert(p, 1, into="other")
    assert ids(p, "m") == [1, 1]


def test_equal_blocks_of_a_history_all_count(server_project):
    p = server_project
    make_source(p, ids=(), engine=REMEMBERS)
    p.query("insert into src select 1, 1 from numbers(40)")
    tiny = {"max_block_size": 2, "min_insert_block_size_rows": 2, "min_insert_block_size_bytes": 1}
    deploy(p, t=target(), a=view(to="t", query_settings=tiny), m=view(query_settings=tiny))
    deploy(p, "--full-refresh")
    assert len(ids(p, "t")) == len(ids(p, "m")) == 40


@pytest.mark.parametrize("ending", ["", " settings max_threads = 1"])
def test_history_and_live_rows_have_the_views_own_settings(clickhouse_project, ending):
    p = clickhouse_project
    make_source(p, ids=[1])
    make_source(p, "other", ())
    query = select("id, other.v as v") + " left join {{ target.schema }}.other using id" + ending
    nulls = {"query_settings": {"join_use_nulls": 1}}
    shared = target("toUInt64(0) as id, toNullable(toInt64(0)) as v", **nulls)
    deploy(p, m=view(query, **nulls), t=shared, plain=view(query, to="t"))
    deploy(p, "--full-refresh")
    insert(p, 2)
    assert (p.rows("m"), p.rows("t")) == ([(1, None), (2, None)], [(1, 0), (2, 0)])


@pytest.mark.parametrize("place", ["profile", "sql_header"])
def test_the_live_view_has_a_setting_of_the_connection_that_changes_its_meaning(server_project, place):
    p = server_project
    make_source(p, ids=[1])
    if place == "profile":
        p.profile(custom_settings={"transform_null_in": 1})
    keys = {"sql_header": "set max_threads = 1, transform_null_in = 1;"} if place == "sql_header" else {}
    deploy(p, m=view(select("id, toString(getSetting('transform_null_in')) as v"), **keys))
    insert(p, 2)
    assert p.rows("m") == [(1, "true"), (2, "true")]


def test_a_change_of_query_settings_reaches_the_live_view(server_project):
    p = server_project
    make_source(p, ids=[1])
    query = select("id, toString(getSetting('transform_null_in')) as v")
    deploy(p, m=view(query))
    deploy(p, m=view(query, query_settings={"transform_null_in": True}))
    insert(p, 2)
    assert p.rows("m") == [(1, "false"), (2, "true")]


def test_a_time_zone_that_a_live_view_cannot_have_is_not_given_to_its_history(server_project):
    p = server_project
    make_source(p, ids=[1])
    query = select("id, toString(toDateTime(v * 0)) as at")
    log = deploy(p, m=view(query, query_settings={"session_timezone": "Asia/Tokyo"}))
    insert(p, 2)
    assert p.query("select uniqExact(at) from m") == [(1,)]
    assert "session_timezone" in log


def test_a_full_refresh_keeps_the_rows_of_a_view_that_reads_its_target(clickhouse_project):
    p = clickhouse_project
    make_source(p)
    deploy(p, seen=target(), firsts=view(FIRSTS, to="seen"))
    deploy(p, "--full-refresh")
    insert(p, 2, 3)
    assert (ids(p, "seen"), work_tables(p)) == ([1, 2, 3], [])
    # Read at once, the history would now give the id 2 twice.
    assert "insert by insert" in deploy(p, "--full-refresh", code=1)
    assert ids(p, "seen") == [1, 2, 3]


def test_a_full_refresh_is_refused_where_a_view_reads_its_target_through_another(server_project):
    p = server_project
    make_source(p)
    deploy(p, t=target(), seen="select id from {{ ref('t') }}", firsts=view(FIRSTS, to="t"))
    assert "by way of another" in deploy(p, "--full-refresh", code=1)
    assert ids(p, "t") == [1, 2]


@pytest.mark.parametrize(
    ("model", "code"),
    [(config(materialized="table") + select(), 0), (view(sections(a=select(source="other"))), 0), (select(), 1)],
    ids=["table", "sections", "view"],
)
def test_a_hand_made_view_is_not_dropped_for_its_name(clickhouse_project, model, code):
    p = clickhouse_project
    make_source(p)
    make_source(p, "other")
    p.query("create table m engine MergeTree order by id as select * from src")
    p.query(f"create materialized view m_mv to {p.schema}.m as select * from {p.schema}.src")
    deploy(p, m=model, code=code)
    deploy(p, "--full-refresh", code=code)
    insert(p, 3)
    assert "m_mv" in views(p)
    assert ids(p, "m") == [1, 2, 3]


def test_a_view_that_the_servers_log_shows_dbt_to_have_made_goes_with_its_model(server_project):
    p = server_project
    make_source(p)
    deploy(p, m=config(materialized="table") + select())
    comment = '/* {"app": "dbt", "node_id": "model.shop.m"} */'
    p.send(f"{comment} create materialized view m_old to {p.schema}.m as select * from {p.schema}.src")
    deploy(p)
    assert views(p) == []
