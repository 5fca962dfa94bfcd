"""Microbatch models and --sample. Days count back from today, since a plain run ends at the clock."""

import datetime as dt
import os
import re
import signal

import pytest
from support.batches import QUERY, SOURCES, Batches, at, between, day, now, same_day  # noqa: F401

SEEDS = int(os.environ.get("FLOWSTONE_SEEDS", "1"))


@pytest.fixture
def batches(any_project):
    return Batches(any_project)


@pytest.fixture(params=["project", "server_project"])
def quick(request):
    """Leaves out the embedded engine, which is slow to start and has the server's SQL."""
    return Batches(request.getfixturevalue(request.param))


def days(*agos):
    return [str(day(ago)) for ago in agos]


def test_gaps_are_filled_and_a_batch_replaces_its_window(batches):
    batches.model()
    batches.fill([(9, at(5)), (4, at(4)), (3, at(3, 23, 59)), (2, at(2)), (1, at(1)), (0, at(0))])
    assert batches.run(*between(day(4), day(2))) == days(4, 3)
    assert batches.ids() == [3, 4]
    assert re.search(r"1 of 1 START sql microbatch model \S+\.fact \.* ?\[RUN\]", batches.out)
    assert re.search(rf"Batch 2 of 2 OK created batch {day(3)} of \S+\.fact \.* ?\[INSERT 1 in", batches.out)
    assert (batches.result()["status"], batches.result()["message"]) == ("success", "SUCCESS")
    assert batches.result()["batch_results"] == {
        "successful": [[f"{day(n)}T00:00:00+00:00", f"{day(n - 1)}T00:00:00+00:00"] for n in (4, 3)],
        "failed": [],
    }
    assert str(day(3)) in batches.project.read(f"target/compiled/shop/models/fact/fact_{day(3)}.sql")
    assert "delete" not in batches.project.read(f"target/compiled/shop/models/fact/fact_{day(4)}.sql")

    # Row 4 is history by now. Row 1 is deleted, and leaves its batch empty.
    assert batches.run() == days(2, 1, 0)
    batches.fill([(40, at(4)), (2, at(2)), (0, at(0)), (10, at(0))])
    assert batches.run() == days(1, 0)
    assert batches.ids() == [0, 2, 3, 4, 10]
    assert {name for name in batches.project.relations() if name != "raw"} == {"fact"}


def test_a_failed_batch_is_retried_or_filled(quick):
    quick.project.write({"models/child.sql": "select * from {{ ref('fact') }}"})
    quick.fill([(n, at(n)) for n in range(5)])
    quick.model(quick.fail_on(3))
    assert quick.run(code=1) == days(4, 3, 2, 1, 0)
    assert quick.ids() == [0, 1, 2, 4]
    for words in ("PARTIAL SUCCESS (4/5)", "ERROR creating batch", "no_such_column", "1 partial success", "SKIP=1"):
        assert words in quick.out
    assert quick.result()["status"] == "partial success"
    assert [pair[0][:10] for pair in quick.result()["batch_results"]["failed"]] == days(3)

    # It stays a gap, and does not hold up the later ones.
    assert quick.run(code=1) == days(3, 1, 0)
    quick.model()
    assert quick.run(command="retry") == days(3)
    assert len(quick.result()["batch_results"]["successful"]) == 3
    assert quick.ids("child") == [0, 1, 2, 3, 4]

    # A finished batch that fails in a backfill keeps its rows, and is a gap again.
    quick.model(quick.fail_on(4))
    quick.run(*between(day(4), day(3)), code=1)
    assert (quick.result()["status"], quick.ids()) == ("error", [0, 1, 2, 3, 4])
    quick.model()
    assert quick.run() == days(4, 1, 0)


def test_the_first_batch_of_a_first_build_stops_the_rest(quick):
    quick.fill([(1, at(1))])
    quick.model(quick.fail_on(4))
    assert quick.run(code=1) == days(4)
    assert quick.out.count("SKIP batch") == 4
    assert (quick.result()["status"], len(quick.result()["batch_results"]["failed"])) == ("error", 5)
    assert list(quick.project.relations()) == ["raw"]


def test_a_table_that_another_built_is_finished_up_to_its_newest_row(batches):
    batches.model(begin=str(day(5)))
    batches.fill([(n, at(n)) for n in range(6)])
    batches.run(*between(day(5), day(1)))
    batches.project.replace_table("fact", "id int, ts timestamp", [(50, at(5)), (30, at(3, 1)), (99, at(-400))])
    assert batches.run() == days(2, 1, 0)
    assert batches.ids() == [0, 1, 2, 30, 50, 99]
    assert f"--event-time-start '{at(3)}' --event-time-end '{at(2)}'" in batches.out


def test_a_dropped_table_starts_over_and_an_emptied_one_does_not(quick):
    quick.model(begin=str(day(2)))
    quick.fill([(2, at(2))])
    assert (quick.run(), quick.ids()) == (days(2, 1, 0), [2])
    quick.project.query("drop table fact")
    assert (quick.run(), quick.ids()) == (days(2, 1, 0), [2])
    quick.project.query("truncate table fact")
    assert (quick.run(), quick.ids()) == (days(1, 0), [])
    assert "--full-refresh" in quick.out


def test_batches_that_another_program_adds_to_a_recorded_table_are_kept(quick):
    quick.model(begin=str(day(6)))
    quick.fill([(n, at(n)) for n in range(7)])
    quick.run(*between(day(6), day(5)))
    quick.project.query(f"insert into fact values (50, '{at(5)}'), (30, '{at(3, 9)}'), (10, '{at(1)}')")
    assert quick.run() == days(4, 2, 1, 0)
    assert quick.ids() == [0, 1, 2, 4, 6, 30, 50]


def test_filling_a_gap_keeps_the_rows_that_the_source_has_dropped(quick):
    quick.model(begin=str(day(3)))
    quick.fill([(3, at(3)), (2, at(2))])
    quick.run("--sample", f"{{start: {day(3)}, end: {day(1)}}}")
    quick.fill([(2, at(2)), (20, at(2, 12))])
    assert quick.run() == days(3, 2, 1, 0)
    assert (quick.ids(), "stored ones are kept" in quick.out) == ([2, 3, 20], True)
    quick.run(*between(day(3), day(2)))
    assert quick.ids() == [2, 20]


@pytest.mark.parametrize("loader", ["flowstone", "another program"])
def test_a_sample_replaces_no_finished_batch(quick, loader):
    rows = [(30, at(3, 1)), (3, at(3, 12))]
    quick.model(begin=str(day(3)))
    quick.fill([*rows, (20, at(2, 1)), (2, at(2, 12))])
    if loader == "flowstone":
        quick.run(*between(day(3), day(2)))
    else:
        quick.project.replace_table("fact", "id int, ts timestamp", rows)
    assert quick.run("--sample", f"{{start: '{at(3, 6)}', end: '{at(2, 6)}'}}") == days(2)
    assert quick.ids() == [3, 20, 30]
    quick.run()
    assert quick.ids() == [2, 3, 20, 30]


def test_a_sample_replaces_only_what_a_sample_wrote(quick):
    quick.model(begin=str(day(2)), lookback=2)
    quick.fill([(20, at(2, 1)), (2, at(2, 12)), (10, at(1, 1)), (1, at(1, 12))])
    for hour, ids in ((0, [2, 20]), (6, [2])):
        quick.run("--sample", f"{{start: '{at(2, hour)}', end: {day(1)}}}")
        assert quick.ids() == ids
    quick.run()
    assert quick.run("--sample", f"{{start: '{at(1, 6)}', end: {day(0)}}}") == []
    assert quick.ids() == [1, 2, 10, 20]


def test_an_empty_table_that_another_program_built_gets_only_its_recent_batches(quick):
    quick.model()
    quick.fill([(3, at(3)), (1, at(1))])
    quick.project.replace_table("fact", "id int, ts timestamp", [])
    assert (quick.run(), quick.ids()) == (days(1, 0), [1])
    assert "--full-refresh" in quick.out


def test_a_first_build_that_is_killed_after_an_empty_batch_goes_on(server_project, proxy):
    batches = Batches(server_project)
    batches.model()
    batches.fill([(3, at(3))])
    assert proxy.run_killed("run", nth=1, match="^rename table")
    assert (batches.run(), batches.ids()) == (days(3, 2, 1, 0), [3])


@pytest.mark.parametrize(
    "earlier",
    [
        "(select coalesce(sum(fact.id), 0) from {{ this }} where {{ this }}.id > 0)",
        "(select coalesce(sum(id), 0) from {{ this.name }})",
        "{{ run_query('select coalesce(sum(id), 0) from %s.fact' % this.schema)[0][0] if execute }}",
    ],
)
def test_a_full_refresh_reads_its_own_earlier_batches_and_keeps_its_name(quick, earlier):
    names = "'{{ this.name }}' as name, '{{ this | replace('\"', '') | replace('`', '') }}' as full_name"
    quick.model(f"select 0 as total, {names}, * from ({QUERY})", begin=str(day(2)))
    quick.fill([(500, at(2))])
    quick.run()
    quick.model(f"select {earlier} as total, {names}, * from ({QUERY})", begin=str(day(2)))
    quick.fill([(1, at(2)), (2, at(1)), (4, at(0))])
    quick.run("--full-refresh")
    assert quick.project.query("select id, total from fact order by id") == [(1, 0), (2, 1), (4, 3)]
    assert quick.project.query("select distinct name, right(full_name, 5) from fact") == [("fact", ".fact")]


def test_a_full_refresh_swaps_once_at_the_end(quick):
    quick.fill([(2, at(2)), (1, at(1))])
    quick.model(begin=str(day(2)))
    quick.run()
    quick.fill([(20, at(2)), (10, at(1))])
    quick.model(quick.fail_on(1), begin=str(day(2)))
    assert quick.run("--full-refresh", code=1) == days(2, 1)
    assert (quick.ids(), quick.result()["batch_results"]["successful"]) == ([1, 2], [])
    assert set(quick.project.relations()) == {"raw", "fact"}

    total = "run_query('select coalesce(sum(id), 0) from %s' % this)[0][0]"
    seen = "{% if execute %}{{ log('sees %d' % " + total + ", true) }}{% endif %}"
    quick.model(QUERY + seen, begin=str(day(2)))
    quick.run(command="retry")
    assert (re.findall(r"sees (\d+)", quick.out), quick.ids()) == (["3", "0", "20", "30"], [10, 20])
    assert quick.run() == days(1, 0)


def test_windows_are_in_utc_in_any_session_and_column(batches):
    zone = "Pacific/Auckland"
    if batches.on_duckdb:
        batches.project.profile(settings={"TimeZone": zone})
        columns = {"zoned": "timestamptz '{}+00'", "naive": "timestamp '{}'", "dated": "timestamp '{}'::date"}
    else:
        batches.project.profile(custom_settings={"session_timezone": zone})
        columns = {
            "zoned": "toTimeZone(toDateTime('{}', 'UTC'), 'America/Denver')",
            "naive": "toDateTime64('{}', 3, 'UTC')::DateTime64(3)",
            "dated": "toDate(toDateTime('{}', 'UTC'))",
        }
    moments = ["2024-02-28 23:59:59", "2024-02-29 00:00:00", "2024-02-29 01:30:00", "2024-02-29 02:00:00"]
    for name, cell in columns.items():
        rows = " union all ".join(f"select {i} as id, {cell.format(m)} as ts" for i, m in enumerate(moments))
        batches.project.write({f"models/{name}_in.sql": "{{ config(materialized='table', event_time='ts') }}" + rows})
        batches.model(f"select * from {{{{ ref('{name}_in') }}}}", name=name, batch_size="hour", begin="2024-02-01")
    for _ in range(2):
        batches.run(*between("2024-02-29 00:10:00", "2024-02-29 01:10:00"))
    assert {name: batches.ids(name) for name in columns} == {"zoned": [1, 2], "naive": [1, 2], "dated": [1, 2, 3]}


def test_sizes_lookback_hooks_and_the_batch_in_templates(quick):
    quick.project.replace_table("hooks", "id text", [])
    quick.fill([(1, dt.datetime(2023, 12, 31)), (2, dt.datetime(2024, 1, 31)), (3, dt.datetime(2024, 2, 29))])
    note = "insert into {{{{ target.schema }}}}.hooks select '{} {{{{ model.batch.id if execute }}}}'"
    start = "'{{ model.batch.event_time_start }}' as since"
    query = f"select id, ts, {start}, (select count(*) from {{{{ source('app', 'raw').render() }}}}) as n from "
    query += "{{ source('app', 'raw') }}"
    quick.model(
        query, batch_size="month", pre_hook=note.format("pre"), post_hook=note.format("post"), concurrent_batches=True
    )
    quick.model(name="yearly", batch_size="year")
    span = between("2023-12-15", "2024-02-02")
    assert sorted(quick.run(*span)) == ["2023", "2023-12", "2024", "2024-01", "2024-02"]
    assert quick.project.query("select since, n from fact order by id") == [
        (f"{month}-01 00:00:00+00:00", 3) for month in ("2023-12", "2024-01", "2024-02")
    ]
    quick.run(*span, "--full-refresh", "-s", "fact")
    assert quick.ids("hooks") == ["post 202402"] * 2 + ["pre 202312"] * 2
    assert quick.ids("yearly") == [1, 2, 3]

    quick.model(name="late", lookback=2, begin=str(day(3)))
    assert [quick.run("-s", "late") for _ in range(2)] == [days(3, 2, 1, 0), days(2, 1, 0)]


def test_rows_outside_the_window_do_not_pile_up_and_columns_change(quick):
    quick.fill([(2, at(2)), (1, at(1)), (7, None)])
    whole = " from {{ source('app', 'raw').render() }}"
    quick.model("select id, ts" + whole, begin=str(day(2)))
    quick.run()
    quick.run()
    assert quick.ids() == [1, 2]
    assert "Left out 5 rows" in quick.out

    quick.model("select id, ts, id * 2 as twice" + whole, begin=str(day(2)))
    quick.run(code=1)
    assert "Schema mismatch" in quick.out
    quick.model("select id, ts, id * 2 as twice" + whole, begin=str(day(2)), on_schema_change="append_new_columns")
    assert quick.run() == days(1, 0)
    assert "has changed since" in quick.out
    assert quick.project.query("select twice from fact order by id") == [(2,), (None,)]
    quick.run("--empty")
    assert quick.ids() == [1, 2]


def test_sample_filters_refs_and_batches(quick):
    quick.fill([(4, at(4)), (30, at(3, 1)), (3, at(3, 12)), (2, at(2)), (0, now())])
    quick.model()
    quick.project.write({"models/plain.sql": "{{ config(materialized='table') }}" + QUERY})
    assert quick.run("--sample", f"{{start: '{at(3, 6)}', end: {day(2)}}}") == days(3)
    assert (quick.ids(), quick.ids("plain")) == ([3], [3])
    quick.run("--sample", "1 day", "-s", "plain")
    assert quick.ids("plain") == [0]
    quick.run()
    assert quick.ids() == quick.ids("plain") == [0, 2, 3, 4, 30]


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["--sample", "3 weeks"], "Invalid value for --sample"),
        (["--sample", "{start: 2026-01-01}"], "the `end` of --sample"),
        (between("2026-02-30", "2026-03-01"), "is not a date or a time"),
        (between("2026-03-01", "2026-03-01"), "must be less than"),
    ],
)
def test_a_bad_window_is_refused_before_anything_runs(project, args, words):
    project.write({"models/a.sql": "select 1"})
    outcome = project.run("run", *args, code=2)
    assert words in outcome.out + outcome.err
    assert "START" not in outcome.out


def test_a_newer_ledger_and_a_key_are_refused_by_name(project):
    batches = Batches(project)
    batches.fill([])
    batches.model(begin=str(day(-3)))
    assert [batches.run() for _ in range(2)] == [days(-3), []]
    project.query("update _flowstone._flowstone_ledger set format = 2")
    batches.run(code=1)
    assert "A newer release of Flowstone" in batches.out
    batches.model(unique_key="id")
    batches.run(code=1)
    assert "does not support 'unique_key'" in batches.out


@pytest.mark.parametrize("refresh", [False, True], ids=["backfill", "refresh"])
def test_property_a_kill_at_any_write_leaves_old_or_new_rows(server_project, proxy, refresh):
    """The batch is one that the next plain run does not repeat, so only the journal can make it whole."""
    batches = Batches(server_project)
    batches.model(begin=str(day(1)), lookback=0, unique_key="id")
    args = ("--full-refresh",) if refresh else between(day(1), day(0))
    batches.fill([(0, at(1))])
    batches.run()
    for nth in range(2, 200, 1 if SEEDS > 1 else (6 if refresh else 3)):
        old, new = batches.ids(), [nth * 10, nth * 10 + 1]
        batches.fill([(row, at(1)) for row in new])
        killed = proxy.run_killed("run", *args, nth=nth)
        proxy.reset()
        assert not refresh or batches.ids() in (old, new)
        batches.run()
        assert batches.ids() in ((old, new) if killed else (new,))
        assert set(server_project.relations()) == {"raw", "fact"}
        if not killed:
            break
    assert nth > 10


def test_ctrl_c_keeps_the_finished_batches(project):
    batches = Batches(project)
    batches.fill([(n, at(n)) for n in range(5)])
    batches.model(batches.fail_on(2).replace("no_such_column", "(select sum(range) from range(1000000000000)) > 0"))
    with project.start("run") as process:
        next(line for line in process.stdout if f"START batch {day(2)}" in line)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert [len(batches.result()["batch_results"][kind]) for kind in ("successful", "failed")] == [2, 3]
    batches.model()
    assert batches.run() == days(2, 1, 0)
