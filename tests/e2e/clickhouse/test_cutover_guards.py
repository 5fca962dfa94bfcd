"""What a change to materialized views needs of its user and its sources, and what a boundary column makes up for."""

from support.live import FULL, HISTORY_INSERT, ONCE, OPERATIONS, Writers, assert_exact, difference, make_sources
from support.proxy import Proxy
from support.views import deploy, insert, make_source, select, view, work_tables, write_models

BOUNDED = {"cutover_column": "at", "cutover_lag": 2}


def as_user(project, name):
    project.profile(user=name, check_exchange=False)


def test_the_documented_privileges_are_enough(guarded):
    p, operation = guarded, OPERATIONS["changed_query"]
    make_sources(p, 2000)
    as_user(p, "documented")
    deploy(p, **operation.before)
    with Proxy(p) as proxy, Writers(p, tables=["src"], rest=0.1) as writers:
        as_user(p, "documented")
        # The run after a kill has the most to do.
        write_models(p, **operation.after)
        assert proxy.run_killed("run", *FULL, nth=1, match=r"drop table if exists \S+t_mv")
        deploy(p)
    assert writers.failures == [] and difference(p, "t", operation.expected["t"]) == (0, 0)


def test_a_source_with_no_parts_is_copied_by_an_atomic_populate(guarded):
    p = guarded
    make_sources(p, 2000, "Memory")
    with Proxy(p) as proxy, Writers(p, tables=["src"], rest=0.1) as writers:
        deploy(p, t=view())
    assert any(" populate " in statement.sql for statement in proxy.writes)
    assert_exact(p, {"t": ONCE}, writers)


def test_a_user_who_cannot_see_inserts_needs_an_idle_source_or_a_boundary(guarded):
    p = guarded
    make_timed_source(p)
    with Proxy(p) as proxy:
        as_user(p, "blind")
        deploy(p, t=view())
        out = proxy.run_held("run", *FULL, match=HISTORY_INSERT, meanwhile=lambda: insert(p, 5000), code=1)
        assert "SELECT on system.processes" in out and "cutover_column" in out
        assert_exact(p, {"t": ONCE})
        deploy(p, *FULL, t=view(**{**BOUNDED, "cutover_lag": 1}))
    assert_exact(p, {"t": ONCE})


def make_timed_source(project, engine="MergeTree", at="materialized now()"):
    project.query(f"create table src (id UInt64, v Int64, at DateTime {at}) engine {engine} order by id")
    project.query("insert into src (id, v) select number, 1 from numbers(2000)")


def test_a_boundary_is_exact_where_inserts_cannot_be_seen(server_project):
    p = server_project
    make_timed_source(p, "ReplacingMergeTree")
    p.query(f"create table buffered (id UInt64, v Int64) engine Buffer('{p.schema}', 'src', 1, 0, 0, 1, 99, 1, 9999)")
    down = view("select id, v from {{ ref('t') }}", cutover="window")
    deploy(p, t=view(cutover="window"), down=down)
    write_models(p, t=view(select("id, v + 0 as v"), **BOUNDED))
    with Proxy(p) as proxy, Writers(p, tables=["buffered"], rest=0.1) as writers:
        assert proxy.run_killed("run", *FULL, "-s", "t", nth=1, match="exchange tables")
        deploy(p)
    p.query("optimize table buffered")
    assert writers.failures == [] and work_tables(p) == []
    assert (difference(p, "t", ONCE), difference(p, "down", ONCE)) == ((0, 0), (0, 0))


def test_a_row_that_breaks_the_boundary_is_noticed(server_project, proxy):
    p = server_project
    make_timed_source(p, at="default now() - 100")
    write_models(p, t=view(**{**BOUNDED, "cutover_lag": 1}))
    out = proxy.run_held("run", match="rename table", meanwhile=lambda: insert(p, 5000))
    assert "rows arrived more than `cutover_lag`" in out
    assert difference(p, "t", ONCE) == (0, 0)


def test_a_column_that_cannot_be_a_boundary_is_refused(server_project):
    p = server_project
    make_timed_source(p, at="default now() + 100")
    make_source(p, "logged", engine="Log")
    log = deploy(
        p,
        future=view(cutover_column="at"),
        number=view(cutover_column="v"),
        missing=view(cutover_column="when"),
        log=view(select(source="logged"), cutover_column="at"),
        hasty=view(cutover_column="at", cutover_lag=0),
        code=1,
    )
    for cause in ["times in the future", "its type is Int64", "no such column", "MergeTree family", "from 1 to 600"]:
        assert cause in log
    assert sorted(p.relations()) == ["logged", "src"]
