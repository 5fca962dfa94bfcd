"""A run on ClickHouse is killed after each of its writes in turn."""

import itertools

import pytest

GOOD = [(1, "a"), (2, "b")]
BAD = [*GOOD, (3, "c"), (4, "a")]
MENDED = [*GOOD, (3, "c"), (4, "d")]
NEW_ROWS = "select * from raw {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}"
MODELS = [
    pytest.param({}, id="table", marks=pytest.mark.slow),
    pytest.param({"materialized": "incremental"}, id="append"),
    *(
        pytest.param(
            {"materialized": "incremental", "incremental_strategy": name, "unique_key": "id"},
            id=name,
            marks=pytest.mark.slow,
        )
        for name in ("delete+insert", "legacy")
    ),
]


@pytest.mark.parametrize("config", MODELS)
def test_the_run_after_a_kill_publishes_no_untested_row(house, proxy, config):
    house.model(NEW_ROWS, **config)
    house.build()
    house.fill(BAD)
    for nth in itertools.count(1):
        proxy.reset()
        fault = proxy.fault("kill_after", nth)
        with house.project.start("build", "--test-before-publish") as process:
            process.communicate()
        proxy.reset()
        assert house.rows() == GOOD
        house.build(code=1)
        assert house.rows() == GOOD
        assert set(house.project.relations()) == {"raw", "fact"}
        if not fault.reached.is_set():
            break
    assert nth > 2


@pytest.mark.parametrize("config", MODELS)
def test_a_kill_loses_and_doubles_no_row(house, proxy, config):
    house.model(NEW_ROWS, **config)
    for nth in itertools.count(1):
        house.fill(GOOD)
        house.build("--full-refresh")
        house.fill(MENDED)
        killed = proxy.run_killed("build", "--test-before-publish", nth=nth)
        house.build()
        assert house.rows() == MENDED
        assert set(house.project.relations()) == {"raw", "fact"}
        if not killed:
            break
    assert nth > 2
