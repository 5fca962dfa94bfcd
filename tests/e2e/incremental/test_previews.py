"""What the tests of an incremental model see on ClickHouse before its batch is published."""

import pytest

COLUMNS = "id int, day int, v text"
OLD = [(1, 1, "old"), (2, 1, "old"), (3, 2, "old")]
NEW = [(2, 1, "new"), (4, 3, "new")]
KEYED = [OLD[0], NEW[0], OLD[2], NEW[1]]
BY_DAY = {"partition_by": "ifNull(day, 0)"}
PROJECTIONS = [{"name": "by_day", "query": "select day, count() group by day"}]
# It keeps what it sees, and fails while the table `veto` has a row.
SPY = """
    {%% if execute %%}
    {%% do run_query("create or replace table seen engine Log as select * from " ~ ref('fact') ~ " %s") %%}
    {%% endif %%}
    select * from veto where (select count() from {{ ref('fact') }}) >= 0
"""


def build(house, code=0):
    return house.project.run("build", "--test-before-publish", code=code).out


def hold_back_then_publish(house, expected, modifier=""):
    """The test must see `expected` while readers keep the old table, and the next build must publish just that."""
    house.project.write({"tests/spy.sql": SPY % modifier})
    house.project.query("create table veto engine Log as select 1 as n")
    before = house.rows(), house.columns()
    build(house, code=1)
    assert house.project.rows("seen") == expected
    assert (house.rows(), house.columns()) == before
    assert set(house.project.relations()) == {"raw", "fact", "seen", "veto"}
    house.project.query("truncate table veto")
    build(house)
    assert house.project.rows("fact " + modifier) == expected
    assert set(house.project.relations()) == {"raw", "fact", "seen", "veto"}


def prepare(house, **config):
    house.model(**config)
    house.load(COLUMNS, OLD)
    house.fill(COLUMNS, NEW)


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (dict(unique_key="id", **BY_DAY), KEYED),
        (dict(unique_key="id", projections=PROJECTIONS), KEYED),
        (dict(unique_key="id", incremental_strategy="delete+insert", **BY_DAY), KEYED),
        (dict(incremental_strategy="insert_overwrite", **BY_DAY), KEYED[1:]),
        (dict(incremental_strategy="append"), [*OLD[:1], NEW[0], *OLD[1:], NEW[1]]),
        (dict(unique_key="id", engine="Log"), KEYED),
        (dict(unique_key="id", engine="Join(ANY, LEFT, id)"), KEYED),
        (dict(unique_key="id", incremental_predicates=["fact.day = 1"]), KEYED),
    ],
)
def test_tests_see_the_table_as_it_would_be(house, config, expected):
    prepare(house, **config)
    hold_back_then_publish(house, expected)


def test_final_works_on_the_preview_and_no_row_is_copied_for_it(house, proxy):
    prepare(house, engine="ReplacingMergeTree", order_by="ifNull(id, 0)")
    hold_back_then_publish(house, KEYED, "final")
    inserts = [sent.sql for sent in proxy.statements if sent.sql.startswith("insert") and "dbt_tmp" in sent.sql]
    assert inserts and not any("`fact`" in sql for sql in inserts)


def test_the_preview_itself_is_published(house, proxy):
    prepare(house, unique_key="id", incremental_strategy="delete+insert")
    house.project.write({"tests/passes.sql": "select * from {{ ref('fact') }} where id is null"})
    build(house)
    assert house.rows() == KEYED
    assert sum(sent.sql.startswith("delete from") for sent in proxy.statements) == 1


@pytest.mark.parametrize("engine", ["MergeTree", "Memory"])
def test_only_the_preview_has_the_new_columns(house, engine):
    config = dict(unique_key="id", on_schema_change="sync_all_columns", engine=engine)
    prepare(house, **config)
    house.model("select id + 5000000000 * (id = 4) as id, v, 7 as n from raw", **config)
    hold_back_then_publish(house, [(1, "old", None), (2, "new", 7), (3, "old", None), (5_000_000_004, "new", 7)])


def test_a_view_is_the_preview_where_parts_cannot_be_linked(house, proxy):
    prepare(house, unique_key="id", incremental_strategy="delete+insert")
    proxy.rewrites["attach partition"] = "no such command"
    hold_back_then_publish(house, KEYED)


def test_a_row_that_arrives_while_the_tests_run_is_kept(house, proxy):
    prepare(house, unique_key="id", incremental_strategy="delete+insert")
    house.project.write({"tests/passes.sql": "select * from {{ ref('fact') }} where v = 'never'"})

    def insert(statement):
        if "'never'" in statement.sql:
            house.project.query("insert into fact values (7, 1, 'late')")

    proxy.fault("hold", match=insert)
    build(house)
    assert house.rows() == [*KEYED, (7, 1, "late")]
