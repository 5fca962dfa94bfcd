"""On DuckDB the quick batches of a backfill share transactions. Each must still stand alone."""

import signal
import time

import pytest
from support.batches import QUERY, Batches, at, between, day, same_day  # noqa: F401

DAYS = 30


@pytest.fixture
def backfill(project):
    batches = Batches(project)
    batches.fill([(ago, at(ago)) for ago in range(1, DAYS + 1)])
    return batches


def test_each_batch_is_loaded_and_reported_once_and_the_hooks_run_once(backfill):
    backfill.project.query("create table hooks (name text)")
    hooks = {f"{name}_hook": f"insert into hooks values ('{name}')" for name in ("pre", "post")}
    backfill.model(begin=str(day(DAYS)), **hooks)
    assert backfill.run(*between(day(DAYS), day(0))) == [str(day(ago)) for ago in range(DAYS, 0, -1)]
    assert backfill.out.count("OK created batch") == DAYS
    assert backfill.ids() == list(range(1, DAYS + 1))
    assert backfill.project.rows("hooks") == [("post",), ("pre",)]
    assert backfill.result()["adapter_response"]["rows_affected"] == DAYS


def test_a_batch_that_fails_takes_no_other_with_it(backfill):
    backfill.model(backfill.fail_on(15), begin=str(day(DAYS)))
    assert len(backfill.run(code=1)) == DAYS + 1
    assert backfill.ids() == [ago for ago in range(1, DAYS + 1) if ago != 15]
    backfill.model(begin=str(day(DAYS)))
    assert backfill.run() == [str(day(ago)) for ago in (15, 1, 0)]
    assert backfill.ids() == list(range(1, DAYS + 1))


def test_a_batch_reads_those_before_it(backfill):
    earlier = "{% if is_incremental() %}(select count(*) from {{ this }}){% else %}0{% endif %}"
    backfill.model(QUERY.replace("id,", f"id, {earlier} as earlier,"), begin=str(day(DAYS)))
    backfill.run()
    assert backfill.project.query("select distinct id + earlier from fact") == [(DAYS,)]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_run_that_is_stopped_keeps_what_it_has_reported_and_the_next_loads_the_rest(backfill, how):
    stall = (
        f"{{% if model.batch and model.batch.id == '{day(15):%Y%m%d}' %}}{{% do log('stalling', true) %}}"
        " where (select sum(hash(range)) from range(100000000000)) > 0{% endif %}"
    )
    backfill.model(QUERY + stall, begin=str(day(DAYS)))
    with backfill.project.start("run") as process:
        lines = []
        while "stalling" not in "".join(lines[-1:]):
            lines.append(process.stdout.readline() or pytest.fail("".join(lines)))
        time.sleep(0.1)
        process.send_signal(how)
        out = "".join(lines) + process.stdout.read()
    assert backfill.ids() == list(range(DAYS + 1 - out.count("OK created batch"), DAYS + 1))
    backfill.model(begin=str(day(DAYS)))
    backfill.run()
    assert backfill.ids() == list(range(1, DAYS + 1))
