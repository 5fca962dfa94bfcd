"""Changes to materialized views whose rows come from Kafka."""

import signal
import time

import pytest
from support.kafka import await_rows, consume, make_topic, producing, sent
from support.live import FULL, ONCE, assert_exact, begin, is_protocol_write
from support.proxy import Proxy
from support.rig_project import OWN_DATABASE, WATCHING
from support.views import config, deploy, ids, insert, sections, select, view, work_tables, write_models

HISTORY = 2000


def fed_by_kafka(project, name, queue="queue", **options):
    operation = begin(project, name)
    make_topic(project, queue, **options)
    consume(project, queue, **options)
    project.query(f"insert into outbox values ({HISTORY}, 1)")
    await_rows(project, "src", HISTORY + 1)
    return operation


def assert_all_arrived(project, expected, rows):
    """Each message is in the source once, and the targets agree with the source."""
    for table in ["src", *expected]:
        await_rows(project, table, HISTORY + 1 + rows)
    assert project.query("select count() from src") == [(HISTORY + 1 + rows,)]
    project.assert_exact(expected)


def test_a_full_refresh_in_a_chain_is_exact_behind_kafka(any_layout):
    operation = fed_by_kafka(any_layout, "chain")
    with producing(any_layout) as writers:
        assert "Pausing the Kafka table" in deploy(any_layout, *operation.arguments)
    assert_all_arrived(any_layout, operation.expected, sent(writers))


def test_a_consumer_on_one_replica_is_paused_there_alone(replicas):
    operation = fed_by_kafka(replicas, "changed_query", everywhere="")
    with producing(replicas) as writers:
        deploy(replicas, *operation.arguments)
    assert_all_arrived(replicas, operation.expected, sent(writers))


def test_new_views_on_a_kafka_table_each_get_its_backlog_and_lose_nothing_when_renamed(single):
    p = single
    make_topic(p)
    insert(p, 1, 2, 3, 4, into="outbox")
    odd, even = (select("id, v, _offset as at", "queue") + f" where id % 2 = {rest}" for rest in (1, 0))
    deploy(p, t=view(sections(a=odd, b=even)))
    await_rows(p, "t", 4)
    with producing(p) as writers:
        deploy(p, t=view(sections(a=odd, c=even)))
    await_rows(p, "t", 4 + sent(writers))
    assert p.query("select count(), uniqExact(at) from t") == [(4 + sent(writers),) * 2]
    assert work_tables(p) == []


def test_a_run_of_any_table_starts_the_consumer_that_a_killed_run_had_paused(single):
    p = single
    operation = fed_by_kafka(p, "changed_query")
    with Proxy(p) as proxy, producing(p) as writers:
        assert proxy.run_killed("run", *FULL, nth=2, match="^detach table")
        assert "queue" not in p.relations()
        deploy(p, "-s", "unrelated", unrelated=config(materialized="table") + "select 1 as a")
    assert_all_arrived(p, operation.expected, sent(writers))


@pytest.mark.parametrize("mishap", ["failure", "interrupt"])
def test_a_run_that_ends_early_starts_the_consumer_itself(single, mishap):
    p = single
    operation = fed_by_kafka(p, "refresh")
    with Proxy(p) as proxy, producing(p) as writers:
        if mishap == "failure":
            proxy.fault("fail", match="exchange tables")
            deploy(p, *FULL, code=1)
        else:
            fault = proxy.fault("hold", match="attach partition all")
            with p.start("run", *FULL) as process:
                fault.wait()
                process.send_signal(signal.SIGINT)
                fault.release()
                process.communicate()
        assert "queue" in p.relations()
        time.sleep(2)  # So that messages arrive while the change is half done.
        deploy(p)
    assert_all_arrived(p, operation.expected, sent(writers))


def test_a_consumer_that_the_grants_hide_or_protect_is_refused_with_the_grant(single):
    p = single
    p.query(f"create database {p.schema}_landing")
    operation = fed_by_kafka(p, "changed_query", f"{p.schema}_landing.queue")
    p.limit_user(OWN_DATABASE, *WATCHING)
    assert "SHOW TABLES on *.*" in deploy(p, *FULL, code=1)
    seeing = (OWN_DATABASE, *WATCHING, "show tables on *.*")
    pausing = ("drop table, create table on {schema}_landing.queue", "kafka on *.*")
    for grant in pausing:
        p.limit_user(*seeing, grant)
        out = deploy(p, *FULL, code=1)
        assert "DROP TABLE and CREATE TABLE" in out and "KAFKA on *.*" in out and "Pausing" not in out
    assert_exact(p, {"t": ONCE})
    p.limit_user(*seeing, *pausing)
    with producing(p) as writers:
        deploy(p, *FULL)
    assert_all_arrived(p, operation.expected, sent(writers))


def test_a_user_who_cannot_see_inserts_keeps_the_consumer_paused_for_the_whole_change(single):
    operation = fed_by_kafka(single, "changed_query")
    single.limit_user(OWN_DATABASE, "kafka on *.*")
    with producing(single) as writers:
        assert deploy(single, *operation.arguments).count("Resumed the Kafka table") == 1
    assert_all_arrived(single, operation.expected, sent(writers))


def test_a_faulty_view_on_a_kafka_table_takes_no_message(single):
    make_topic(single)
    insert(single, 1, into="outbox")
    deploy(single, code=1, t=view(select(source="queue"), engine="NoSuchEngine"))
    write_models(single, t=view(select(source="queue")))
    deploy(single)
    await_rows(single, "t", 1)
    assert ids(single, "t") == [1]


@pytest.mark.slow
@pytest.mark.timeout(3600)
def test_a_kill_after_each_write_behind_kafka(single):
    p = single
    operation = fed_by_kafka(p, "refresh_in_chain")
    rows = 0
    with Proxy(p) as proxy:
        for nth in range(1, 200):
            with producing(p) as writers:
                was_killed = proxy.run_killed("run", *operation.arguments, nth=nth, match=is_protocol_write)
                deploy(p)
            rows += sent(writers)
            assert_all_arrived(p, operation.expected, rows)
            if not was_killed:
                break
    assert 10 < nth < 199
