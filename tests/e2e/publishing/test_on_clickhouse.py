"""Testing before publishing, with what only ClickHouse has."""

GOOD = [(1, "a"), (2, "b")]
BAD = [*GOOD, (3, "c"), (4, "a")]
MENDED = [*GOOD, (3, "c"), (4, "d")]
NEW_ROWS = "select * from raw {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}"


def test_tests_see_the_rows_that_an_optimize_hook_leaves(house):
    config = {"engine": "ReplacingMergeTree", "order_by": "assumeNotNull(id)"}
    house.model(materialized="incremental", post_hook="optimize table {{ this }} final", **config)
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
