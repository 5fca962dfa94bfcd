"""Microbatch models whose tests run before their batches are published."""

import itertools

import pytest

QUERY = """
    {% set day = model.batch.event_time_start.day if model.batch else 1 %}
    select cast('2026-01-0{{ day }}' as date) as day, cast(n as int) as n COLUMNS from raw where id = {{ day }}
"""
RUNNING = ", cast(n {% if is_incremental() %} + (select sum(n) from {{ this }}) {% endif %} as int) as total"
CONFIG = dict(incremental_strategy="microbatch", event_time="day", batch_size="day", begin="2026-01-01")


def days(first, last):
    return "--event-time-start", f"2026-01-0{first}", "--event-time-end", f"2026-01-0{last + 1}"


def define(feed, columns="", **config):
    feed.model(QUERY.replace("COLUMNS", columns), **CONFIG, **config)
    feed.project.write({"tests/positive.sql": "select * from {{ ref('fact') }} where n < 0"})


def build(feed, values, first, code=0):
    """Builds one day for each value, from the day `first` on."""
    feed.fill("id int, n int", list(enumerate(values, first)))
    return feed.project.run("build", "--test-before-publish", *days(first, first + len(values) - 1), code=code).out


def values(feed):
    return [row[1:] for row in feed.rows()]


def ledger(feed):
    return feed.project.rows("_flowstone._flowstone_ledger" if feed.on_duckdb else "_flowstone_ledger final")


def test_one_bad_batch_holds_back_all_batches_and_the_ledger(feed):
    define(feed, partition_by="day")
    build(feed, [1, -2], 1, code=1)
    assert "fact" not in feed.project.relations()
    build(feed, [1, 2], 1)
    before = ledger(feed)
    build(feed, [20, 30, -40], 2, code=1)
    assert (values(feed), ledger(feed)) == ([(1,), (2,)], before)
    assert set(feed.project.relations()) == {"raw", "fact"}
    assert build(feed, [20, 30, 40], 2).count("PASS positive") == 1
    assert values(feed) == [(1,), (20,), (30,), (40,)]
    assert set(feed.project.relations()) == {"raw", "fact"}


def test_a_batch_reads_the_earlier_batches_of_its_run(feed):
    define(feed, RUNNING)
    build(feed, [1, 2], 1)
    build(feed, [4, 8], 3)
    assert values(feed) == [(1, 1), (2, 3), (4, 7), (8, 15)]


def test_a_new_column_arrives_with_the_batches(feed):
    define(feed)
    build(feed, [1, 2], 1)
    define(feed, ", 7 as extra", on_schema_change="append_new_columns")
    build(feed, [20, -30], 2, code=1)
    assert values(feed) == [(1,), (2,)]
    build(feed, [20, 30], 2)
    assert values(feed) == [(1, None), (20, 7), (30, 7)]


def test_a_batch_that_fails_holds_back_the_others(feed):
    define(feed)
    build(feed, [1], 1)
    define(feed, "{% if day == 3 %}, no_such_column {% endif %}")
    build(feed, [2, 3, 4], 2, code=1)
    assert values(feed) == [(1,)]
    assert set(feed.project.relations()) == {"raw", "fact"}


def test_a_view_gets_each_new_row_once_and_no_row_that_a_predicate_spares(house):
    define(house, incremental_predicates=["n > 1"])
    build(house, [1, 2], 1)
    house.project.query("create materialized view watcher engine Log as select n from fact")
    build(house, [10, 20, 30], 1)
    assert values(house) == [(1,), (10,), (20,), (30,)]
    assert house.project.rows("watcher") == [(10,), (20,), (30,)]


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"non_replicated_deduplication_window": 1}])
def test_a_kill_after_any_write_loses_and_doubles_no_batch(house, proxy, settings):
    define(house, settings=settings)
    for nth in itertools.count(1):
        house.project.query("drop table if exists fact")
        build(house, [1, 2], 1)
        house.fill("id int, n int", [(2, 20), (3, 30)])
        killed = proxy.run_killed("build", "--test-before-publish", *days(2, 3), nth=nth)
        assert settings or values(house) in ([(1,), (2,)], [(1,), (20,), (30,)]), nth
        build(house, [20, 30], 2)
        assert values(house) == [(1,), (20,), (30,)], nth
        assert set(house.project.relations()) == {"raw", "fact"}, nth
        if not killed:
            break
