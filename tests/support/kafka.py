"""Kafka tables for a RigProject. Rows inserted into `outbox` go to a topic of their own, which `queue` consumes."""

import time

from support.live import ROWS_PER_INSERT, Writers


def make_topic(project, queue="queue", everywhere=None):
    engine = (
        f"Kafka('{project.rig.broker()}', '{project.schema}', '{project.schema}', 'JSONEachRow')"
        " settings kafka_flush_interval_ms = 200, kafka_poll_timeout_ms = 100"
    )
    project.query(f"create table outbox (id UInt64, v Int64) engine {engine}")
    clause = project.everywhere if everywhere is None else everywhere
    project.query(f"create table {queue}{clause} (id UInt64, v Int64) engine {engine}")


def consume(project, queue="queue", everywhere=None):
    """Feeds `src` by a view that is not of the project."""
    clause = project.everywhere if everywhere is None else everywhere
    project.query(f"create materialized view {queue}_consumer{clause} to {project.schema}.src as select * from {queue}")


def producing(project, rest=0.1):
    return Writers(project, tables=["outbox"], rest=rest, modes=[0])


def await_rows(project, table, count):
    deadline = time.monotonic() + 60
    while (found := project.on_each(f"select count() from {table}")[0][0][0]) < count:
        assert time.monotonic() < deadline, f"{table} has {found} of {count} rows"
        time.sleep(0.2)


def sent(writers):
    return writers.inserts * ROWS_PER_INSERT
