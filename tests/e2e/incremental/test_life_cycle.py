"""An incremental model's first run, later runs and full refresh."""

import re

import pytest

ID_V = "id int, v text"
PROBE = "select {{ is_incremental() }} as incremental"


def test_is_incremental_needs_a_table_and_no_full_refresh(feed):
    feed.model(PROBE)
    feed.run()
    assert feed.rows() == [(False,)]
    feed.run()
    assert feed.rows() == [(False,), (True,)]
    feed.run("--full-refresh")
    assert feed.rows() == [(False,)]


def test_is_incremental_is_false_for_other_materializations(feed):
    feed.project.write({"models/fact.sql": "{{ config(materialized='table') }}" + PROBE})
    feed.run()
    feed.run()
    assert feed.rows() == [(False,)]


def test_a_view_in_the_way_is_replaced_as_on_a_first_run(feed):
    feed.project.write({"models/fact.sql": PROBE})
    feed.run()
    feed.model(PROBE)
    feed.run()
    assert feed.rows() == [(False,)]
    assert feed.project.relations() == {"fact": "BASE TABLE"}


@pytest.mark.parametrize("strategy", ["append", "delete+insert", "merge"])
def test_the_query_is_evaluated_once(duck, strategy):
    duck.project.query("create sequence calls")
    duck.model("select nextval('calls') as id", unique_key="id", incremental_strategy=strategy)
    for _ in range(3):
        duck.run()
    assert duck.rows() == [(1,), (2,), (3,)]


@pytest.mark.parametrize("strategy", ["append", "legacy", "delete+insert"])
def test_one_statement_holds_the_query(house, proxy, strategy):
    house.model("select *, 'marker' as m from raw", unique_key="id", incremental_strategy=strategy)
    house.load(ID_V, [(1, "a")])
    proxy.reset()
    house.run()
    assert sum("marker" in statement.sql for statement in proxy.statements) == 1


@pytest.mark.parametrize("ending", ["-- why", ";\n/* why; */\n", "where v != ';--';;"])
def test_a_query_may_end_in_a_comment_or_a_semicolon(feed, ending):
    feed.model(f"select * from raw {ending}", unique_key="id")
    feed.load(ID_V, [(1, "a")])
    feed.load(ID_V, [(1, "b"), (2, "c")])
    assert feed.rows() == [(1, "b"), (2, "c")]


def test_the_log_counts_the_rows_written(every):
    every.watermarked(unique_key="id")
    rows = [(i, "x") for i in range(12)]
    out = every.load(ID_V, rows)
    assert re.search(r"1 of 1 OK created sql incremental model \S+fact\S* \.* ?\[INSERT 12 in", out)
    assert every.written(out) == 12
    assert every.written(every.run()) == 0
    assert every.written(every.load(ID_V, [*rows, (12, "y")])) == 1
    assert every.written(every.run("--full-refresh")) == 13


def test_a_replaced_row_counts_once(keyed):
    keyed.model(unique_key="id")
    keyed.load(ID_V, [(1, "a"), (2, "a"), (3, "a")])
    assert keyed.written(keyed.load(ID_V, [(1, "b"), (4, "b")])) == 2


def test_a_full_refresh_takes_the_new_schema(feed):
    feed.model()
    feed.load(ID_V, [(1, "a")])
    feed.load("id bigint, w double", [(2, 0.5)], "--full-refresh")
    assert list(feed.columns()) == ["id", "w"]
    assert feed.rows() == [(2, 0.5)]


def test_the_old_table_outlives_a_failed_full_refresh(feed):
    feed.model("select id, cast(coalesce(v, '') as int) as v from raw")
    feed.load(ID_V, [(1, "7")])
    feed.load(ID_V, [(2, "seven")], "--full-refresh", code=1)
    assert feed.rows() == [(1, 7)]
    assert set(feed.project.relations()) == {"fact", "raw"}


@pytest.mark.parametrize(("config", "flags", "expected"), [(False, ["--full-refresh"], [1, 2]), (True, [], [2])])
def test_the_config_overrules_the_flag(feed, config, flags, expected):
    feed.model(full_refresh=config)
    feed.load("id int", [(1,)])
    feed.load("id int", [(2,)], *flags)
    assert feed.rows() == [(i,) for i in expected]


def test_target_holds_the_query_and_the_statements(feed):
    feed.watermarked(unique_key="id")
    feed.load(ID_V, [(1, "a")])
    feed.load(ID_V, [(1, "a"), (2, "b")])
    compiled = feed.project.read("target/compiled/shop/models/fact.sql")
    table = feed.project.manifest()["nodes"]["model.shop.fact"]["relation_name"]
    assert " ".join(compiled.split()) == f"select * from raw where id > (select max(id) from {table})"

    # They are the statements really sent if replaying them does the same again.
    feed.project.query("delete from fact where id = 2")
    feed.project.query(feed.project.read("target/run/shop/models/fact.sql"))
    assert feed.rows() == [(1, "a"), (2, "b")]


@pytest.mark.parametrize(
    "key",
    [
        ["a", "order"],
        "a, order",
        '(a, "order")',
        "a || '-' || \"order\"",
        "concat_ws(',', a, \"order\")",
        ["upper(a)", '"order" + 0'],
    ],
)
def test_every_spelling_of_a_key(keyed, key):
    columns = 'a text, "order" int, v text'
    keyed.model(unique_key=key)
    keyed.load(columns, [("x", 1, "old"), ("x", 2, "old"), ("y", 1, "old")])
    keyed.load(columns, [("x", 2, "new"), ("y", 2, "new")])
    assert keyed.rows() == [("x", 1, "old"), ("x", 2, "new"), ("y", 1, "old"), ("y", 2, "new")]


def test_a_misspelt_key_is_named(feed):
    feed.model(unique_key="order_di")
    assert "order_di" in feed.load("order_id int", [(1,)])
    assert "Did you mean 'order_id'?" in feed.run(code=1)
    assert feed.rows() == [(1,)]


@pytest.mark.parametrize("key", ["id", "id + 0"])
def test_a_key_that_left_the_model_deletes_nothing(feed, key):
    feed.model(unique_key=key, on_schema_change="ignore")
    feed.load(ID_V, [(1, "a"), (2, "b")])
    assert "unique_key" in feed.load("v text", [("c",)], code=1)
    assert feed.rows() == [(1, "a"), (2, "b")]
