"""Rows I9, I10 and S4 of docs/incremental.md."""

from datetime import date, datetime
from decimal import Decimal

import pytest

EVERY_STRATEGY = pytest.mark.parametrize(
    "config",
    [
        {"incremental_strategy": "append"},
        {"incremental_strategy": "delete+insert"},
        {"incremental_strategy": "delete+insert", "unique_key": "id"},
        {"incremental_strategy": "merge", "unique_key": "id"},
    ],
    ids=str,
)


@EVERY_STRATEGY
@pytest.mark.parametrize(
    ("policy", "columns", "rows"),
    [
        ("ignore", ["id", "old"], [(1, "o"), (2, None)]),
        ("append_new_columns", ["id", "old", "new"], [(1, "o", None), (2, None, 7)]),
        ("sync_all_columns", ["id", "new"], [(1, None), (2, 7)]),
    ],
)
def test_i9_policies(feed, config, policy, columns, rows):
    feed.model(on_schema_change=policy, **config)
    feed.load("id int, old text", [(1, "o")])
    feed.load("new int, id int", [(7, 2)])
    assert list(feed.columns()) == columns
    assert feed.rows() == rows


@EVERY_STRATEGY
def test_i9_a_column_that_left_the_model_gets_its_default(feed, config):
    feed.model(on_schema_change="append_new_columns", **config)
    feed.load("id int, old text", [(1, "o")])
    feed.project.query("alter table fact alter column old set default 'unset'")
    feed.load("id int", [(2,)])
    assert feed.rows() == [(1, "o"), (2, "unset")]


def test_i9_indexes_outlive_a_change_of_columns(feed):
    indexes = [{"columns": ["id"], "unique": True}, {"columns": ["old"]}]
    feed.model(on_schema_change="sync_all_columns", unique_key="id", indexes=indexes)
    feed.load("id int, v int, old text", [(1, 1, "o"), (2, 2, "o")])
    feed.load("id int, v double", [(2, 2.5)])
    assert feed.rows() == [(1, 1.0), (2, 2.5)]
    assert feed.project.query("select is_unique from duckdb_indexes()") == [(True,)]


@EVERY_STRATEGY
@pytest.mark.parametrize("policy", [{}, {"on_schema_change": "fail"}], ids=["default", "written"])
def test_i10_added_and_removed_columns_fail(feed, config, policy):
    feed.model(**config, **policy)
    feed.load("id int, old text", [(1, "o")])
    out = feed.load("id int, new text", [(1, "n")], code=1)
    assert "Schema mismatch: column new exists in model but not in target table" in out
    assert "Schema mismatch: column old exists in target table but not in model" in out
    assert all(words in out for words in ("out of sync", "--full-refresh", "append_new_columns"))
    assert feed.rows() == [(1, "o")]


@EVERY_STRATEGY
def test_i10_order_and_letter_case_are_no_change(feed, config):
    feed.model(**config)
    feed.load("id int, a text, b text", [(1, "a", "b")])
    feed.load("B text, A text, ID int", [("b", "a", 2)])
    assert feed.rows() == [(1, "a", "b"), (2, "a", "b")]


def test_a_misspelt_policy_is_refused(feed):
    feed.model(on_schema_change="append_new_column")
    feed.fill("id int", [(1,)])
    assert "append_new_columns" in feed.run(code=None)
    assert "fact" not in feed.project.relations()


def two_values(feed, old, new, code=0, **config):
    """Each is a type and a literal."""
    feed.model(f"select 1 as id, cast({old[1]} as {old[0]}) as v", **config)
    feed.run()
    feed.model(f"select 2 as id, cast({new[1]} as {new[0]}) as v", **config)
    return feed.run(code=code)


@pytest.mark.parametrize("policy", ["fail", "ignore", "append_new_columns", "sync_all_columns"])
@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (("int", "1"), ("decimal(2,1)", "2.6"), [1, Decimal("2.6")]),
        (("int", "16777217"), ("float", "0.5"), [16777217, 0.5]),
        (("int", "1"), ("bigint", "5000000000"), [1, 5000000000]),
        (("uinteger", "4000000000"), ("int", "-1"), [4000000000, -1]),
        (("decimal(4,1)", "123.4"), ("decimal(4,3)", "1.234"), [Decimal("123.4"), Decimal("1.234")]),
        (("double", "2.6"), ("int", "3"), [2.6, 3]),
        (("double", "2.6"), ("decimal(38,30)", "0.1"), [2.6, 0.1]),
        (
            ("date", "'2026-01-01'"),
            ("timestamp", "'2026-01-02 03:04'"),
            [datetime(2026, 1, 1), datetime(2026, 1, 2, 3, 4)],
        ),
        (
            ("timestamp", "'2026-01-01 03:04'"),
            ("date", "'2026-01-02'"),
            [datetime(2026, 1, 1, 3, 4), datetime(2026, 1, 2)],
        ),
        (("text", "'007'"), ("int", "8"), ["007", "8"]),
        (("enum('a')", "'a'"), ("text", "'b'"), ["a", "b"]),
        (("int", "null"), ("text", "'b'"), [None, "b"]),
        (("int[]", "[1]"), ("double[]", "[2.5]"), [[1], [2.5]]),
        (
            ("struct(a int)", "{'a': 1}"),
            ("struct(a int, b int)", "{'a': 2, 'b': 3}"),
            [{"a": 1, "b": None}, {"a": 2, "b": 3}],
        ),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else "",
)
def test_s4_no_value_is_changed_to_fit(feed, policy, old, new, expected):
    two_values(feed, old, new, on_schema_change=policy)
    assert [row[1] for row in feed.rows()] == expected


@pytest.mark.parametrize(
    ("old", "new", "kept"),
    [
        (("int", "1"), ("text", "'abc'"), 1),
        (("int", "1"), ("text", "'007'"), 1),
        (("bigint", "9007199254740993"), ("double", "0.5"), 9007199254740993),
        (("double", "0.5"), ("bigint", "9007199254740993"), 0.5),
        (("boolean", "true"), ("int", "2"), True),
        (("date", "'2026-01-01'"), ("int", "2"), date(2026, 1, 1)),
        (("int[]", "[1]"), ("text[]", "['x']"), [1]),
        (("struct(a int)", "{'a': 1}"), ("struct(b int)", "{'b': 1}"), {"a": 1}),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else "",
)
def test_s4_what_cannot_be_widened_fails_and_is_named(feed, old, new, kept):
    assert "Type mismatch: column v is" in two_values(feed, old, new, code=1)
    assert feed.rows() == [(1, kept)]


def test_s4_values_that_fit_leave_the_column_alone(feed):
    two_values(feed, ("int", "1"), ("double", "2"))
    assert feed.columns()["v"] == "INTEGER"


def test_s4_sync_all_columns_takes_a_new_type_that_loses_nothing(feed):
    two_values(feed, ("int", "1"), ("text", "'abc'"), on_schema_change="sync_all_columns")
    assert feed.rows() == [(1, "1"), (2, "abc")]


def test_s4_a_column_first_built_from_a_bare_null_takes_a_type(feed):
    feed.model("select 1 as id, null as v")
    feed.run()
    feed.model("select 2 as id, 'x' as v")
    feed.run()
    feed.model("select 3 as id, null as v")
    feed.run()
    assert feed.rows() == [(1, None), (2, "x"), (3, None)]


@pytest.mark.parametrize("strategy", ["delete+insert", "merge"])
def test_s4_a_key_is_not_rounded_onto_another(feed, strategy):
    feed.model(unique_key="id", incremental_strategy=strategy)
    feed.load("id int, v text", [(3, "three")])
    feed.load("id double, v text", [(2.6, "other")])
    assert feed.rows() == [(2.6, "other"), (3, "three")]
