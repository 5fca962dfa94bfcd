"""Testing before publishing, with what only ClickHouse has."""

import signal

import pytest

GOOD = [(1, "a"), (2, "b")]
BAD = [*GOOD, (3, "c"), (4, "a")]
MENDED = [*GOOD, (3, "c"), (4, "d")]
NEW_ROWS = "select * from raw {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}"


@pytest.mark.parametrize("hook", ["{}", "{{%- if is_incremental() %}} {}; {{% endif -%}}"])
def test_tests_see_the_rows_that_an_optimize_hook_leaves(house, hook):
    config = {"engine": "ReplacingMergeTree", "order_by": "assumeNotNull(id)"}
    house.model(materialized="incremental", post_hook=hook.format("optimize table {{ this }} final"), **config)
    house.build()
    house.fill(MENDED)
    house.build()
    assert house.rows() == MENDED


def test_the_target_of_a_materialized_view_is_named_and_tested_afterwards(house):
    house.model("select * from raw where 0")
    query = f"{{{{ materialization_target_table(ref('fact')) }}}} select * from {house.project.schema}.raw"
    house.model(query, name="feeder", materialized="materialized_view")
    assert "cannot hold back the model fact (models/fact.sql)" in house.build()
    assert house.statuses()["unique_fact_v"] == "pass"


def test_a_view_over_a_table_that_is_held_back_gets_none_of_its_rows(house):
    house.model(NEW_ROWS, materialized="incremental")
    house.model("select * from {{ ref('fact') }}", name="copy", materialized="materialized_view")
    house.build()
    house.fill(BAD)
    house.build(code=1)
    assert house.rows("copy") == GOOD
    house.fill(MENDED)
    house.build()
    assert house.rows("copy") == MENDED


def test_each_test_has_a_session_of_its_own(house):
    house.model(
        pre_hook="set max_block_size = 77", post_hook="insert into seen select getSetting('max_block_size'), ''"
    )
    house.fill([], "seen")
    for name in ("first", "second"):
        house.test(
            name,
            """
            {% do run_query("create temporary table size as select getSetting('max_block_size') as n") %}
            {% do run_query("set max_block_size = 88") %}
            select * from size, {{ ref('fact') }} where n in (77, 88)""",
        )
    house.build()
    assert house.rows("seen") == [(77, "")]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_draft_of_a_view_outlasts_an_interrupt_or_the_run_after_a_kill(house, how):
    house.model("select * from {{ ref('fact') }}", name="near", materialized="view")
    house.build()
    house.test("slow", "select * from {{ ref('near') }} where sleep(2)")
    with house.project.start("build", "--test-before-publish") as process:
        next(line for line in process.stdout if "START test slow" in line)
        process.send_signal(how)
        process.communicate()
    if how == signal.SIGKILL:
        house.project.run("run")
    assert set(house.project.relations()) == {"raw", "fact", "near"}


@pytest.mark.parametrize("user", ["blind", "plain"])
def test_a_user_with_few_privileges_is_held_back_and_loses_nothing(guarded, shop_in, user):
    house = shop_in(guarded)
    house.project.profile(user=user)
    house.model(NEW_ROWS, materialized="incremental", unique_key="id", incremental_strategy="delete+insert")
    house.build()
    house.fill(BAD)
    house.build(code=1)
    assert (house.rows(), house.statuses()["unique_fact_v"]) == (GOOD, "fail")
    house.fill(MENDED)
    house.build()
    assert house.rows() == MENDED
