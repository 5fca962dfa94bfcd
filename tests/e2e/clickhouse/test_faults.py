"""Errors in mid-reply, lost connections, long statements and Ctrl-C."""

import signal
import time

import pytest
from support.clickhouse_project import ServerProject
from support.clickhouse_server import running_server
from support.operations import fetch, operation, results, send
from support.proxy import ImpatientProxy, Proxy

INSERT = "insert into t values (1), (2)"
ENDLESS = "insert into t select sleepEachRow(0.05) from numbers(100000) settings max_block_size = 1"


def slow_rows(count, failing=False):
    """Takes 0.1 s for each row. If it is `failing`, the last one throws."""
    check = f"throwIf(number = {count - 1})" if failing else "0"
    return f"select number + sleepEachRow(0.1) + {check} as n from numbers({count}) settings max_block_size = 1"


def wait_for(condition):
    while not condition():
        time.sleep(0.02)


def running(project, sql):
    return project.query(
        "select 1 from system.processes where current_database = ? and endsWith(query, ?)", [project.schema, sql]
    )


@pytest.fixture
def target(server_project):
    server_project.replace_table("t", "n int", [])
    return server_project


@pytest.mark.parametrize(
    "settings",
    [{}, {"wait_end_of_query": 0}, {"wait_end_of_query": 0, "enable_http_compression": 1}],
    ids=["buffered", "among_rows", "compressed"],
)
def test_an_error_after_the_200_header_fails_a_read(server_project, settings):
    server_project.profile(
        send_receive_timeout=0.3, compression="gzip" if len(settings) > 1 else "", custom_settings=settings
    )
    outcome = send(server_project, slow_rows(5, failing=True), code=1)
    assert "Code: 395." in outcome.out and "__exception__" not in outcome.out
    assert results(outcome) == []


def test_an_error_after_the_200_header_fails_the_model_and_keeps_its_table(server_project):
    server_project.profile(send_receive_timeout=0.3)
    server_project.write({"models/a.sql": "{{ config(materialized='table') }} select 7 as n"})
    server_project.run("run")
    server_project.write({"models/a.sql": "{{ config(materialized='table') }} " + slow_rows(5, failing=True)})
    assert "Code: 395." in server_project.run("run", code=1).out
    assert server_project.rows("a") == [(7,)]
    assert list(server_project.relations()) == ["a"]


def test_a_row_that_reads_like_an_error_is_a_row(server_project):
    text = "Code: 60. DB::Exception: no.\r\n__exception__\r\n"
    assert fetch(server_project, f"select {text!r}") == [repr([[text]])]


@pytest.mark.parametrize("action", ["drop_reply", "disconnect", "cut_headers", "gateway_timeout"])
def test_a_write_whose_reply_is_lost_is_found_to_have_finished(target, proxy, action):
    proxy.fault(action)
    sent = results(send(target, "set max_threads = 1", "insert into t " + slow_rows(3), "select count() from t"))
    assert sent[1]["rows_affected"] == 3 and sent[2]["rows"] == "[[3]]"
    assert len(proxy.writes) == 1


def test_a_write_whose_reply_is_lost_is_found_to_have_failed(target, proxy):
    proxy.fault("disconnect")
    assert "Code: 395." in send(target, "insert into t " + slow_rows(3, failing=True), code=1).out
    assert len(proxy.writes) == 1


def test_a_write_with_no_trace_is_not_sent_again(target, proxy):
    """It goes out on a socket that has served before, which is when HTTP clients try again by themselves."""
    target.profile(retries=5)
    fault = proxy.fault("drop_request")
    out = send(target, "select 1", INSERT, code=1).out
    assert f"outcome of query {fault.statement.parameters['query_id']} is unknown" in out
    assert len(proxy.writes) == 1 and target.rows("t") == []


def test_the_outcome_is_unknown_on_a_server_with_no_query_log(tmp_path):
    with running_server(tmp_path, logs=()) as server:
        project = ServerProject(tmp_path / "shop", server)
        project.replace_table("t", "n int", [])
        with Proxy(project) as proxy:
            proxy.fault("drop_reply")
            out = send(project, INSERT, code=1).out
        assert "is unknown" in out and "system.query_log" in out
        assert project.rows("t") == [(1,), (2,)]


def test_a_write_that_could_not_connect_is_sent_when_the_server_is_back(target):
    with Proxy(target) as first:
        target.profile(retries=20)
        held = first.fault("hold_reply", match="select 1001")
        process = target.start(*operation(target, "select 1001", INSERT), "--debug")
        held.wait()
        first.stop_listening()
        held.release()
        with process:
            next(line for line in process.stdout if "Trying again: Failed to connect" in line)
            with Proxy(target, port=first.server_port) as second:
                process.communicate()
    assert process.returncode == 0
    assert len(second.writes) == 1 and target.rows("t") == [(1,), (2,)]


@pytest.mark.parametrize(("retries", "code"), [(0, 1), (1, 0)])
@pytest.mark.parametrize("action", ["drop_reply", "cut_body"])
def test_a_read_is_retried(server_project, proxy, action, retries, code):
    server_project.profile(retries=retries)
    proxy.fault(action, match="select 1001")
    send(server_project, "select 1001", code=code)
    assert [statement.sql for statement in proxy.statements].count("select 1001") == 1 + retries


def test_a_statement_outlasts_the_idle_timeout(target, proxy):
    """The proxy passes on no byte before the statement ends."""
    target.profile(send_receive_timeout=0.2, retries=0)
    outcome = send(target, "insert into t " + slow_rows(10), f"select count() from ({slow_rows(10)}) where n >= 0")
    assert results(outcome)[1]["rows"] == "[[10]]" and len(target.rows("t")) == 10
    assert len(proxy.writes) == 1


def test_a_statement_outlasts_the_idle_timeout_for_a_user_who_may_not_see_it_running(guarded):
    guarded.replace_table("t", "n int", [])
    guarded.profile(user="blind", send_receive_timeout=0.05, retries=0)
    slow = "insert into t select sleep(1)"
    assert "Lost the reply" not in send(guarded, slow).out
    assert guarded.rows("t") == [(0,)]


def test_a_write_outlasts_a_proxys_idle_timeout_with_no_progress_headers(target):
    with ImpatientProxy(target) as proxy:
        target.profile(retries=0, custom_settings={"send_progress_in_http_headers": 1})
        assert results(send(target, "insert into t " + slow_rows(15)))[0]["rows_affected"] == 15
    assert len(target.rows("t")) == 15
    assert [write.parameters["send_progress_in_http_headers"] for write in proxy.writes] == ["0"]


def test_a_read_outlasts_a_proxys_idle_timeout_and_keeps_its_cells(server_project):
    cells = r"sum(n) as `a\tb`, NULL, 'a\tb\\N\n', ['x\t', NULL], toDate('2026-02-28'), unhex('61ff'), 0.5, ''"
    (quick,) = results(send(server_project, f"select {cells} from (select number as n from numbers(15))"))
    with ImpatientProxy(server_project):
        server_project.profile(retries=0, custom_settings={"readonly": 1, "max_block_size": 1})
        assert results(send(server_project, f"select {cells} from ({slow_rows(15)})")) == [quick]
        assert "Code: 395." in send(server_project, slow_rows(15, failing=True), code=1).out
    assert quick["rows"].startswith("[[105, None, ")


@pytest.mark.parametrize("action", ["too_many_requests", "busy"])
def test_a_statement_that_was_turned_away_is_sent_until_it_runs(target, proxy, action):
    for nth in 1, 2:
        proxy.fault(action, nth)
        proxy.fault(action, nth, match=r"count\(\) from t")
    assert fetch(target, INSERT, "select count() from t") == ["[]", "[[2]]"]


@pytest.mark.parametrize("action", ["unavailable", "busy_view"])
def test_after_a_busy_reply_that_leaves_doubt_only_a_read_is_sent_again(target, proxy, action):
    proxy.fault(action, match="select 1001")
    proxy.fault(action)
    assert [result["rows"] for result in results(send(target, "select 1001", INSERT, code=1))] == ["[[1001]]"]
    assert len(proxy.writes) == 1


def test_a_wait_longer_than_the_lock_timeout_is_not_begun(target, proxy):
    proxy.busy_headers = {"Retry-After": 3600}
    proxy.fault("too_many_requests")
    assert "429, and the statement did not run" in send(target, INSERT, code=1).out
    assert len(proxy.writes) == 1


def test_a_lost_write_is_followed_through_busy_replies(target, proxy):
    proxy.fault("drop_reply")
    proxy.fault("too_many_requests", match="system.processes")
    proxy.fault("busy", match="system.query_log")
    assert results(send(target, INSERT))[0]["rows_affected"] == 2


def test_silence_after_a_statement_has_ended_is_a_lost_reply(target, proxy):
    target.profile(send_receive_timeout=0.2)
    proxy.fault("hold_reply")
    assert "Lost the reply" in send(target, INSERT).out
    assert target.rows("t") == [(1,), (2,)]


@pytest.mark.parametrize("lost", [False, True], ids=["connected", "reply_lost"])
def test_ctrl_c_kills_the_statement(target, proxy, lost):
    if lost:
        proxy.fault("disconnect")
    with target.start(*operation(target, ENDLESS)) as process:
        wait_for(lambda: running(target, ENDLESS))
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode > 0
    assert any(statement.sql.startswith("kill query") for statement in proxy.statements)
    wait_for(lambda: not running(target, ENDLESS))


def test_ctrl_c_kills_a_statement_that_arrives_while_it_is_looked_for(target, proxy):
    late = proxy.fault("arrive_late")
    looking = proxy.fault("hold", match="system flush logs")
    with target.start(*operation(target, ENDLESS)) as process:
        looking.wait()
        late.release()
        wait_for(lambda: running(target, ENDLESS))
        process.send_signal(signal.SIGINT)
        time.sleep(0.5)  # For the signal to reach the statement's thread. If it is slower, the test is only weaker.
        looking.release()
        process.communicate()
    assert process.returncode > 0
    assert any(statement.sql.startswith("kill query") for statement in proxy.statements)
    wait_for(lambda: not running(target, ENDLESS))


def test_ctrl_c_ends_the_run_when_the_server_does_not_answer(target, proxy):
    held = proxy.fault("hold")
    proxy.fault("hold", match="kill query")
    with target.start(*operation(target, INSERT)) as process:
        held.wait()
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode > 0
    assert target.rows("t") == []
