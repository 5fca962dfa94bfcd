"""Rows I1 to I6 of docs/incremental.md."""

import re

import pytest

ID_V = "id int, v text"
PROBE = "select {{ is_incremental() }} as incremental"


def test_i1_is_incremental_needs_a_table_and_no_full_refresh(feed):
    feed.model(PROBE)
    feed.run()
    assert feed.rows() == [(False,)]
    feed.run()
    assert feed.rows() == [(False,), (True,)]
    feed.run("--full-refresh")
    assert feed.rows() == [(False,)]


def test_i1_is_incremental_is_false_for_other_materializations(feed):
    feed.project.write({"models/fact.sql": "{{ config(materialized='table') }}" + PROBE})
    feed.run()
    feed.run()
    assert feed.rows() == [(False,)]


def test_i1_a_view_in_the_way_is_replaced_as_on_a_first_run(feed):
    feed.project.write({"models/fact.sql": PROBE})
    feed.run()
    feed.model(PROBE)
    feed.run()
    assert feed.rows() == [(False,)]
    assert feed.project.relations() == {"fact": "BASE TABLE"}


@pytest.mark.parametrize("strategy", ["append", "delete+insert", "merge"])
def test_i2_the_query_is_evaluated_once(feed, strategy):
    feed.project.query("create sequence calls")
    feed.model("select nextval('calls') as id", unique_key="id", incremental_strategy=strategy)
    for _ in range(3):
        feed.run()
    assert feed.rows() == [(1,), (2,), (3,)]


@pytest.mark.parametrize("ending", ["-- why", ";", "; -- why", ";\n/* why; */\n", "-- a;\n;;", "where v != ';--'"])
def test_i2_a_query_may_end_in_a_comment_or_a_semicolon(feed, ending):
    feed.model(f"select * from raw {ending}", unique_key="id")
    feed.load(ID_V, [(1, "a")])
    feed.load(ID_V, [(1, "b"), (2, "c")])
    assert feed.rows() == [(1, "b"), (2, "c")]


@pytest.mark.parametrize("strategy", ["append", "delete+insert", "merge"])
def test_i3_the_log_counts_the_rows_written(feed, strategy):
    feed.watermarked(unique_key="id", incremental_strategy=strategy)
    rows = [(i, "x") for i in range(12)]
    out = feed.load(ID_V, rows)
    assert re.search(r"1 of 1 OK created sql incremental model main\.fact \.* ?\[INSERT 12 in", out)
    assert feed.written(out) == 12
    assert feed.written(feed.run()) == 0
    assert feed.written(feed.load(ID_V, [*rows, (12, "y")])) == 1
    assert feed.written(feed.run("--full-refresh")) == 13


@pytest.mark.parametrize("strategy", ["delete+insert", "merge"])
def test_i3_a_replaced_row_counts_once(feed, strategy):
    feed.model(unique_key="id", incremental_strategy=strategy)
    feed.load(ID_V, [(1, "a"), (2, "a"), (3, "a")])
    assert feed.written(feed.load(ID_V, [(1, "b"), (4, "b")])) == 2


def test_i4_a_full_refresh_takes_the_new_schema(feed):
    feed.model()
    feed.load(ID_V, [(1, "a")])
    feed.load("id bigint, w double", [(2, 0.5)], "--full-refresh")
    assert feed.columns() == {"id": "BIGINT", "w": "DOUBLE"}
    assert feed.rows() == [(2, 0.5)]


def test_i4_the_old_table_outlives_a_failed_full_refresh(feed):
    feed.model("select id, v::int as v from raw")
    feed.load(ID_V, [(1, "7")])
    feed.load(ID_V, [(2, "seven")], "--full-refresh", code=1)
    assert feed.rows() == [(1, 7)]
    assert set(feed.project.relations()) == {"fact", "raw"}


@pytest.mark.parametrize(("config", "flags", "expected"), [(False, ["--full-refresh"], [1, 2]), (True, [], [2])])
def test_i4_the_config_overrules_the_flag(feed, config, flags, expected):
    feed.model(full_refresh=config)
    feed.load("id int", [(1,)])
    feed.load("id int", [(2,)], *flags)
    assert feed.rows() == [(i,) for i in expected]


def test_i5_target_holds_the_query_and_the_statements(feed):
    feed.watermarked(unique_key="id")
    feed.load(ID_V, [(1, "a")])
    feed.load(ID_V, [(1, "a"), (2, "b")])
    compiled = feed.project.read("target/compiled/shop/models/fact.sql")
    assert " ".join(compiled.split()) == 'select * from raw where id > (select max(id) from "dev"."main"."fact")'

    # They are the statements really sent if replaying them does the same again.
    feed.project.query("delete from fact where id = 2")
    feed.project.query(feed.project.read("target/run/shop/models/fact.sql"))
    assert feed.rows() == [(1, "a"), (2, "b")]


@pytest.mark.parametrize("strategy", ["delete+insert", "merge"])
@pytest.mark.parametrize(
    "key",
    [
        ["a", "order"],
        "a, order",
        '(A, "order")',
        "a || '-' || \"order\"",
        "concat_ws(',', a, \"order\")",
        ["upper(a)", '"order" + 0'],
    ],
)
def test_i6_every_spelling_of_a_key(feed, strategy, key):
    columns = 'a text, "order" int, v text'
    feed.model(unique_key=key, incremental_strategy=strategy)
    feed.load(columns, [("x", 1, "old"), ("x", 2, "old"), ("y", 1, "old")])
    feed.load(columns, [("x", 2, "new"), ("y", 2, "new")])
    assert feed.rows() == [("x", 1, "old"), ("x", 2, "new"), ("y", 1, "old"), ("y", 2, "new")]


def test_i6_a_misspelt_key_is_named(feed):
    feed.model(unique_key="order_di")
    assert "order_di" in feed.load("order_id int", [(1,)])
    assert "Did you mean 'order_id'?" in feed.run(code=1)
    assert feed.rows() == [(1,)]


@pytest.mark.parametrize("key", ["id", "id + 0"])
def test_i6_a_key_that_left_the_model_deletes_nothing(feed, key):
    feed.model(unique_key=key, on_schema_change="ignore")
    feed.load(ID_V, [(1, "a"), (2, "b")])
    assert "unique_key" in feed.load("v text", [("c",)], code=1)
    assert feed.rows() == [(1, "a"), (2, "b")]
