"""Changes to materialized views under live inserts, on two releases of the server."""

import contextlib
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.clickhouse_project import ServerProject
from support.clickhouse_server import running_server
from support.live import (
    DOWN,
    FULL,
    HISTORY_INSERT,
    ONCE,
    OPERATIONS,
    Writers,
    assert_exact,
    begin,
    difference,
    doubling,
    is_protocol_write,
    make_sources,
)
from support.project import ROOT
from support.proxy import Proxy
from support.views import definition, deploy, ids, insert, make_source, select, view, work_tables, write_models

SEEDS = int(os.environ.get("FLOWSTONE_SEEDS", "1"))
WHOLE_MATRIX = SEEDS > 1
FAULTS = ["kill_after", "drop_reply", "drop_request"]
SERVERS = ["newest", "older"]


@pytest.fixture(scope="session")
def older_server(tmp_path_factory):
    with running_server(tmp_path_factory.mktemp("older"), library=ROOT / ".deps/libchdb.so") as server:
        yield server


@pytest.fixture
def p(request, tmp_path):
    server = request.getfixturevalue("older_server" if getattr(request, "param", "") == "older" else "server")
    project = ServerProject(tmp_path / "shop", server)
    yield project
    project.drop_databases()


def writing(project, operation, identical=False):
    tables = ["src", "other"] if "other" in str(operation.expected) else ["src"]
    return Writers(project, identical, tables, rest=0.06 if WHOLE_MATRIX else 0.1)


@contextlib.contextmanager
def repeating(action):
    """Gives the list of what the action returns or raises, over and over, in another thread."""
    seen, stopped = [], threading.Event()

    def repeat():
        while not stopped.wait(0.1):
            try:
                seen.append(action())
            except Exception as error:
                seen.append(error)

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield seen
    finally:
        stopped.set()
        thread.join()


def run_operation(project, name, identical):
    operation = begin(project, name)
    source = definition(project, "src")
    least = project.query("select count() from t")[0][0] if operation.before else None
    count = "select count() from t" if operation.before else "select 1"
    with writing(project, operation, identical) as writers, repeating(lambda: project.query(count)[0][0]) as counts:
        deploy(project, *operation.arguments)
    assert_exact(project, operation.expected, writers)
    assert all(isinstance(seen, int) and seen >= (least or 0) for seen in counts), counts
    assert definition(project, "src") == source


@pytest.mark.parametrize(
    ("p", "name", "identical"),
    [(SERVERS[i % 2], name, i % 4 < 2) for i, name in enumerate(n for n in OPERATIONS if "refresh" not in n)],
    indirect=["p"],
)
def test_an_operation_is_exact(p, name, identical):
    run_operation(p, name, identical)


def fault_at_each_write(project, name, actions):
    """Rows arrive all along. The query gives the same rows before and after, so undoing is as right as finishing."""
    operation = begin(project, name)
    original = {model: None for model in operation.after if model not in operation.before}
    with Proxy(project) as proxy:
        for nth in range(1, 200):
            with writing(project, operation) as writers:
                fault = proxy.fault(actions[nth % len(actions)], nth, is_protocol_write)
                with project.start("run", *operation.arguments) as process:
                    process.communicate()
                proxy.reset()
                deploy(project)
            assert_exact(project, operation.expected, writers)
            if not fault.reached.is_set():
                assert nth > 10
                return
            if not operation.arguments:
                write_models(project, **original)
                project.query(f"drop database {project.schema} sync")
                project.server.send(f"create database {project.schema}")
                begin(project, name)


@pytest.mark.slow
def test_a_kill_after_each_write_of_a_full_refresh(p):
    fault_at_each_write(p, "refresh", ["kill_after"])


if WHOLE_MATRIX:

    @pytest.mark.parametrize("p", SERVERS, indirect=True)
    @pytest.mark.parametrize("identical", [False, True])
    @pytest.mark.parametrize("name", OPERATIONS)
    def test_property_matrix_of_operations(p, name, identical):
        run_operation(p, name, identical)

    @pytest.mark.timeout(3600)
    @pytest.mark.parametrize("p", SERVERS, indirect=True)
    @pytest.mark.parametrize("turn", range(min(SEEDS - 1, len(FAULTS))))
    @pytest.mark.parametrize("name", ["refresh", "refresh_in_chain", "creation", "new_view_in_chain", "migration"])
    def test_property_matrix_of_faults(p, name, turn):
        """The kinds of fault take turns. With four seeds, each write meets each kind, which takes an hour."""
        fault_at_each_write(p, name, FAULTS[turn:] + FAULTS[:turn])


@pytest.mark.parametrize(
    ("p", "name", "statement"),
    [
        ("older", "refresh", "attach partition all"),
        ("older", "refresh_in_chain", "modify query.*parallel with"),
        ("newest", "refresh_in_chain", "let finish"),
        ("newest", "new_view", "create materialized view.*parallel with"),
        ("newest", "new_view_in_chain", "let finish"),
        ("newest", "migration", r"drop table if exists \S+t_a"),
    ],
    indirect=["p"],
)
@pytest.mark.slow
def test_a_kill_at_the_turning_point_of_an_operation(p, name, statement):
    operation = begin(p, name)
    with Proxy(p) as proxy, writing(p, operation) as writers:
        assert proxy.run_killed("run", *operation.arguments, nth=1, match=statement)
        deploy(p)
    assert_exact(p, operation.expected, writers)


def test_a_catch_up_that_the_server_refused_is_done_by_the_next_run(p):
    operation = begin(p, "new_view")
    with Proxy(p) as proxy, writing(p, operation) as writers:
        proxy.fault("fail", match="let finish")
        # The target's other view would finish the change, if its turn came later in the same run.
        deploy(p, "--select", "b", code=1)
        assert "Finishing a change" in deploy(p)
    assert_exact(p, operation.expected, writers)


@pytest.mark.parametrize(("name", "statement"), [("refresh", "exchange tables"), ("new_view", r"insert into \S+_fill")])
def test_rows_that_arrive_after_a_kill_are_not_lost_where_there_is_no_tap(p, name, statement):
    operation = begin(p, name)
    write_models(
        p, **{"t": view(cutover="window")} if name == "refresh" else {"b": view(doubling(), "t", cutover="window")}
    )
    with Proxy(p) as proxy:
        assert proxy.run_killed("run", *operation.arguments, nth=1, match=statement)
        insert(p, 5000)
        deploy(p)
    assert_exact(p, operation.expected)


def test_a_target_that_is_known_to_lack_rows_fails_until_it_is_rebuilt(p):
    begin(p, "whole_chain")
    write_models(p, t=view(select("id as key")), down=view("select key as id, 1 as v from {{ ref('t') }}"))
    with Proxy(p) as proxy:
        assert proxy.run_killed("run", *FULL, nth=1, match=r"drop table if exists \S+down_mv")
        insert(p, 5000)
        assert "down may have lost or doubled rows" in deploy(p, code=1)
        deploy(p, *FULL, "-s", "down")
    assert_exact(p, {"down": "select id, 1 as v from src"})


def test_two_runs_at_once_add_a_history_once(p):
    operation = begin(p, "new_view")
    for process in [p.start("run", "--target-path", f"target{i}") for i in range(2)]:
        with process:
            out, _ = process.communicate()
        assert process.returncode == 0, out
    assert_exact(p, operation.expected)


def test_a_database_that_cannot_exchange_tables(p):
    p.server.send(f"drop database {p.schema} sync")
    p.server.send(f"create database {p.schema} engine Ordinary", allow_deprecated_database_ordinary=1)
    operation = begin(p, "changed_query")
    deploy(p, *FULL)
    insert(p, 5000)
    assert_exact(p, operation.expected)


def test_a_gate_that_reaches_the_server_late_is_set_again(p):
    operation = begin(p, "new_view")
    with Proxy(p) as proxy, writing(p, operation) as writers:
        fault = proxy.fault("hold", match="create materialized view.*parallel with")
        with p.start("run") as process:
            fault.wait()
            due = fault.statement.sql.split("toDateTime(")[1].split(")")[0]
            while p.query(f"select now() <= {due}")[0][0]:
                time.sleep(0.1)
            fault.release()
            out, _ = process.communicate()
        assert process.returncode == 0, out
    assert_exact(p, operation.expected, writers)


def test_a_row_that_ends_the_quiet_is_not_lost(p):
    operation = begin(p, "refresh")
    with Proxy(p) as proxy:
        deploy(p, *FULL)
        assert not was_gated(proxy)
        proxy.run_held("run", *FULL, match=r"create materialized view \S+t_mv", meanwhile=lambda: insert(p, 5000))
    assert_exact(p, operation.expected)


ONE_ROW = "insert into src values (5000, 1)"


def was_gated(proxy):
    return any("initialQueryStartTime() >=" in statement.sql for statement in proxy.statements)


@pytest.mark.parametrize("statement", [r"drop table if exists \S+t_mv", r"create materialized view \S+t_mv"])
def test_a_row_that_ends_the_quiet_reaches_the_whole_chain(p, statement):
    operation = begin(p, "refresh_in_chain")
    with Proxy(p) as proxy:
        deploy(p, *operation.arguments)
        assert not was_gated(proxy)
        proxy.run_held("run", *operation.arguments, match=statement, meanwhile=lambda: p.query(ONE_ROW))
    assert_exact(p, operation.expected)


def test_a_chain_that_was_killed_with_no_gate_is_exact_whichever_model_runs_first(p):
    operation = begin(p, "refresh_in_chain")
    with Proxy(p) as proxy:
        assert proxy.run_killed("run", *operation.arguments, nth=1, match="exchange tables")
        p.query(ONE_ROW)
        deploy(p, "-s", "down")
        deploy(p, "-s", "t")
    assert_exact(p, operation.expected)


def test_an_idle_chain_has_gates_where_a_table_below_could_not_be_refilled(p):
    operation = begin(p, "refresh_in_chain")
    p.query("create materialized view theirs engine MergeTree order by id as select id, v from down")
    with Proxy(p) as proxy:
        match = r"create materialized view \S+t_mv"
        proxy.run_held("run", *operation.arguments, match=match, meanwhile=lambda: p.query(ONE_ROW))
        assert was_gated(proxy)
    assert_exact(p, {**operation.expected, "theirs": f"{ONCE} where id >= 2000"})


def slow(query):
    """Takes far longer over the 2,000 rows than any test waits."""
    return f"{query} where not ignore(sleepEachRow(0.5)) settings function_sleep_max_microseconds_per_block = 0"


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_long_backfill_shows_its_progress_and_can_be_stopped(p, stop):
    operation = begin(p, "refresh")
    write_models(p, t=view(slow(select())))
    with p.start("run", *FULL) as process:
        assert any("Backfilling" in line and "rows read" in line for line in process.stdout)
        process.send_signal(stop)
        process.communicate()
    insert(p, 5000)
    deploy(p, t=view())
    assert_exact(p, operation.expected)
    assert p.query(f"select query from system.processes where query like '/*%create%{p.schema}%'") == []


def test_a_long_select_on_the_source_stops_neither_the_change_nor_the_writers(p):
    operation = begin(p, "changed_query")
    running = f"select 1 from system.processes where query_id = '{p.schema}'"
    with ThreadPoolExecutor() as pool:
        pool.submit(p.server.send, slow(ONCE), database=p.schema, query_id=p.schema)
        while not p.query(running):
            time.sleep(0.05)
        try:
            with writing(p, operation) as writers:
                deploy(p, *FULL)
            assert p.query(running)
        finally:
            p.server.send(f"kill query where query_id = '{p.schema}' async")
    assert_exact(p, operation.expected, writers)


@pytest.mark.parametrize("p", ["older"], indirect=True)
def test_a_view_with_joins_fails_no_insert_while_it_is_changed(p):
    make_sources(p, 2000)
    p.query("create view pairs as select a.id as id, b.v as v from other as a join other as b on a.id = b.id")
    joins = " left join {0}.pairs as y on x.id = y.id left join {0}.pairs as z on y.v = z.v and x.id = z.id"
    deploy(p, t=view(select("x.id as id, x.v as v", "src as x") + joins.format(p.schema)), down=DOWN)
    with Writers(p, tables=["src"], rest=0.1) as writers:
        deploy(p, *FULL, "-s", "t")
    assert_exact(p, {"t": ONCE, "down": ONCE}, writers)


def test_a_source_that_merges_rows_away_is_exact(p):
    make_sources(p, 2000, "SummingMergeTree order by id")
    deploy(p, t=view())
    with Writers(p, identical=True, tables=["src"]) as writers:
        deploy(p, *FULL)
    assert writers.failures == []
    assert p.query("select sum(v) from t") == p.query("select sum(v) from src")


@pytest.mark.parametrize("p", ["older"], indirect=True)
def test_a_busy_source_with_no_snapshot_is_refused_and_the_pipeline_left_alone(p):
    operation = begin(p, "refresh", "Log")
    with Proxy(p) as proxy:
        out = proxy.run_held("run", *FULL, match=HISTORY_INSERT, meanwhile=lambda: insert(p, 5000), code=1)
    assert "no exact snapshot" in out and "cutover='window'" in out
    assert_exact(p, operation.expected)


def test_a_source_behind_a_buffer_is_exact_while_it_is_idle_and_else_refused(server_project, proxy):
    p = server_project
    make_source(p)
    p.query(f"create table buffered as src engine Buffer('{p.schema}', 'src', 1, 600, 600, 99, 99, 9999, 9999)")
    insert(p, 3, into="buffered")
    deploy(p, t=view())
    p.query("optimize table buffered")
    assert ids(p, "t") == [1, 2, 3]

    fault = proxy.fault("hold", match=r"insert into \S+_flowstone_fill")
    with p.start("run", *FULL) as process:
        fault.wait()
        insert(p, 4, into="buffered")
        p.query("optimize table buffered")
        fault.release()
        out, _ = process.communicate()
    assert process.returncode == 1 and "Buffer table" in out and "cutover_column" in out
    assert_exact(p, {"t": ONCE})


def test_a_query_that_fails_on_arriving_rows_fails_the_change_and_no_insert(p):
    begin(p, "refresh")
    write_models(p, t=view(select("id, intDiv(1, v) as v")))
    with Proxy(p) as proxy:
        out = proxy.run_held(
            "run", *FULL, match=HISTORY_INSERT, meanwhile=lambda: p.query("insert into src values (5000, 0)"), code=1
        )
    assert "ILLEGAL_DIVISION" in out
    assert_exact(p, {"t": ONCE})


def test_a_journal_of_a_later_release_is_left_alone(p):
    begin(p, "refresh")
    p.query("create table _flowstone_journal_t (a UInt8) engine Log comment 'Format 3.'")
    assert "newer release" in deploy(p, code=1)
    assert work_tables(p) == ["_flowstone_journal_t"]
    assert difference(p, "t", ONCE) == (0, 0)
