"""ClickHouse in the process: its library, its folder, threads and signals."""

import signal
import time

import pytest
from support.operations import fetch, operation, send
from support.project import ROOT

TABLE = "{{ config(materialized='table') }} "


def test_a_missing_library_is_not_needed_to_parse_and_says_how_to_get_it(embedded_project):
    missing = {"FLOWSTONE_CHDB_LIBRARY": str(embedded_project.root / "libchdb.so")}
    embedded_project.write({"models/a.sql": "select 1"})
    embedded_project.run("parse", env=missing)
    out = embedded_project.run("run", code=2, env=missing).out
    assert "make chdb" in out and "@chdb/lib-linux-x64-gnu" in out
    assert not embedded_project.folder.exists()


@pytest.mark.parametrize("schema", ["shop", "default"])
def test_threads_build_tables_that_persist(embedded_project, schema):
    embedded_project.profile(path="dev.chdb", schema=schema, threads=4)
    embedded_project.write({f"models/t{n}.sql": TABLE + f"select {n} * {{{{ var('by') }}}} as n" for n in range(8)})
    for by in (1, 2):
        assert embedded_project.run("run", "--vars", f"by: {by}").err == ""
    assert [embedded_project.rows(f"{schema}.t{n}") for n in range(8)] == [[(2 * n,)] for n in range(8)]


def test_a_database_in_memory_leaves_no_folder(embedded_project):
    embedded_project.profile(path=":memory:")
    assert fetch(embedded_project, "create table t engine Memory as select 1; select * from t") == ["[[1]]"]
    assert not (embedded_project.root / ":memory:").exists()


def test_a_path_that_is_a_file_is_refused(embedded_project):
    embedded_project.profile(path="profiles.yml")
    assert "Set `path` to a folder" in send(embedded_project, "select 1", code=1).out


def test_a_folder_that_another_process_holds_is_waited_for(embedded_project, monkeypatch):
    embedded_project.replace_table("t", "n int", [(1,)])
    with monkeypatch.context() as holding:
        holding.setattr(embedded_project, "release", lambda: None)
        embedded_project.profile(lock_timeout=0.1)
        assert "still locked by another process" in send(embedded_project, "select 1", code=1).out
        embedded_project.profile()
        process = embedded_project.start(*operation(embedded_project, "insert into t values (2)"))
    with process:
        next(line for line in process.stdout if "Waiting up to 60 s" in line)
        embedded_project.release()
        assert process.communicate()[1] == ""
    assert process.returncode == 0
    assert embedded_project.rows("t") == [(1,), (2,)]


def test_runs_that_start_together_take_turns(embedded_project):
    embedded_project.replace_table("t", "n int", [])
    arguments = operation(embedded_project, "insert into t select count() from t")
    processes = [embedded_project.start(*arguments) for _ in range(3)]
    assert [(process.communicate()[1], process.returncode) for process in processes] == [("", 0)] * 3
    assert embedded_project.rows("t") == [(0,), (1,), (2,)]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_statement_and_the_old_table_stays(embedded_project, number):
    embedded_project.write({"models/a.sql": TABLE + "select 7 as n"})
    embedded_project.run("run")
    endless = "select sleepEachRow(0.05) as n from numbers(100000) settings max_block_size = 1"
    embedded_project.write({"models/a.sql": TABLE + endless})
    with embedded_project.start("run", "--debug") as process:
        next(line for line in process.stdout if "insert into" in line.lower() or "create " in line.lower())
        time.sleep(0.5)  # Either way the run must stop; this makes it likely that the statement is under way.
        process.send_signal(number)
        process.communicate()
    assert process.returncode > 0
    assert embedded_project.rows("a") == [(7,)]
    assert list(embedded_project.relations()) == ["a"]


def test_opening_the_database_does_not_make_an_appending_view_append_again(embedded_project):
    p = embedded_project

    def view(name, kind):
        table = f"create table {name} (n Int64) engine MergeTree order by n"
        query = "select toUnixTimestamp64Micro(now64(6)) as n"
        made = f"create materialized view {name}_mv refresh every 1 year {kind} to {name} as {query}"
        return f"{table}; {made}; system wait view {name}_mv; select count() from {name}"

    stopped = "select view from system.view_refreshes where status = 'Disabled' order by view"
    assert fetch(p, view("a", "append"), view("b", "")) == ["[[1]]", "[[1]]"]
    assert fetch(p, "select sleep(0.3); select count() from a", stopped) == ["[[1]]", "[['a_mv']]"]
    again = "system refresh view a_mv; system wait view a_mv; select sleep(0.3); select count() from a"
    assert fetch(p, again, view("c", "append"), stopped) == ["[[2]]", "[[1]]", "[]"]
    assert fetch(p, "select sleep(0.3); select (select count() from a), (select count() from c)") == ["[[2, 1]]"]


def test_the_demo_counts_each_event_once(embedded_project):
    example = ROOT / "examples" / "events"
    files = [path for path in example.rglob("*") if path.is_file()]
    embedded_project.write({path.relative_to(example): path.read_bytes() for path in files})
    embedded_project.folder = embedded_project.root / "events.chdb"
    embedded_project.run("build")
    embedded_project.run("run-operation", "record_visit", "--args", "{day: '2026-03-02', amount_cents: 900}")
    embedded_project.run("build", "--exclude", "resource_type:seed")
    report = embedded_project.query("select toString(day), views, orders, revenue_cents from daily_report")
    assert report == [("2026-03-01", 3, 1, 1200), ("2026-03-02", 3, 3, 5900)]
