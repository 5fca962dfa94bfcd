"""Incremental models whose columns or types change."""

from datetime import date, datetime
from decimal import Decimal

import pytest

KEYS = pytest.mark.parametrize("config", [{}, {"unique_key": "id"}], ids=["keyless", "keyed"])


@KEYS
@pytest.mark.parametrize(
    ("policy", "columns", "rows"),
    [
        ("ignore", ["id", "old"], [(1, "o"), (2, None)]),
        ("append_new_columns", ["id", "old", "new"], [(1, "o", None), (2, None, 7)]),
        ("sync_all_columns", ["id", "new"], [(1, None), (2, 7)]),
    ],
)
def test_each_policy_changes_the_columns_as_it_says(every, config, policy, columns, rows):
    every.model(on_schema_change=policy, **config)
    every.load("id int, old text", [(1, "o")])
    every.load("new int, id int", [(7, 2)])
    assert list(every.columns()) == columns
    assert every.rows() == rows


def test_a_column_that_left_the_model_gets_its_default(every):
    every.model(on_schema_change="append_new_columns", unique_key="id")
    every.load("id int, old text", [(1, "o")])
    change = "alter column old set" if every.on_duckdb else "modify column old"
    every.project.query(f"alter table fact {change} default 'unset'")
    every.load("id int", [(2,)])
    assert every.rows() == [(1, "o"), (2, "unset")]


def test_indexes_outlive_a_change_of_columns(duck):
    indexes = [{"columns": ["id"], "unique": True}, {"columns": ["old"]}]
    duck.model(on_schema_change="sync_all_columns", unique_key="id", indexes=indexes)
    duck.load("id int, v int, old text", [(1, 1, "o"), (2, 2, "o")])
    duck.load("id int, v double", [(2, 2.5)])
    assert duck.rows() == [(1, 1.0), (2, 2.5)]
    assert duck.project.query("select is_unique from duckdb_indexes()") == [(True,)]


@pytest.mark.parametrize(
    ("before", "after", "copies"),
    [
        ("id int, v int, old int", "id int, v int", False),
        ("v int, id int", "v bigint, id int", False),
        ("old int, id int, v int", "id int, v int", True),
        ("id int, v int", "id bigint, v int", True),
    ],
)
def test_a_unique_index_guards_the_run_that_changes_the_columns(duck, before, after, copies):
    duck.model(on_schema_change="sync_all_columns", indexes=[{"columns": ["id"], "unique": True}])
    first = (1,) * len(before.split(","))
    duck.load(before, [first])
    assert "duplicate key" in duck.load(after, [(1, 1)], code=1).lower()
    assert duck.rows() == [first]
    assert "duplicate key" in duck.load(before, [first], code=1).lower()

    log = duck.project.root / "logs/dbt.log"
    log.unlink()
    duck.load(after, [(2, 2)])
    assert duck.rows() == [(1, 1), (2, 2)]
    assert ("rename to" in log.read_text()) == copies
    assert "duplicate key" in duck.load(after, [(1, 1)], code=1).lower()


@pytest.mark.parametrize("policy", [{}, {"on_schema_change": "fail"}], ids=["default", "written"])
def test_added_and_removed_columns_fail(every, policy):
    every.model(unique_key="id", **policy)
    every.load("id int, old text", [(1, "o")])
    out = every.load("id int, new text", [(1, "n")], code=1)
    assert "Schema mismatch: column new exists in model but not in target table" in out
    assert "Schema mismatch: column old exists in target table but not in model" in out
    assert all(words in out for words in ("out of sync", "--full-refresh", "append_new_columns"))
    assert every.rows() == [(1, "o")]


def test_columns_are_matched_by_name(every):
    every.model(unique_key="id")
    every.load("id int, a text, b text", [(1, "a", "b")])
    every.load("B text, A text, ID int" if every.on_duckdb else "b text, a text, id int", [("b", "a", 2)])
    assert every.rows() == [(1, "a", "b"), (2, "a", "b")]


def test_a_misspelt_policy_is_refused(duck):
    duck.model(on_schema_change="append_new_column")
    duck.fill("id int", [(1,)])
    assert "append_new_columns" in duck.run(code=None)
    assert "fact" not in duck.project.relations()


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
def test_no_value_is_changed_to_fit(duck, policy, old, new, expected):
    two_values(duck, old, new, on_schema_change=policy)
    assert [row[1] for row in duck.rows()] == expected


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
def test_what_cannot_be_widened_fails_and_is_named(duck, old, new, kept):
    assert "Type mismatch: column v is" in two_values(duck, old, new, code=1)
    assert duck.rows() == [(1, kept)]


def test_values_that_fit_leave_the_column_alone(duck):
    two_values(duck, ("int", "1"), ("double", "2"))
    assert duck.columns()["v"] == "INTEGER"


def test_sync_all_columns_takes_a_new_type_that_loses_nothing(duck):
    two_values(duck, ("int", "1"), ("text", "'abc'"), on_schema_change="sync_all_columns")
    assert duck.rows() == [(1, "1"), (2, "abc")]


def test_a_column_first_built_from_a_bare_null_takes_a_type(duck):
    duck.model("select 1 as id, null as v")
    duck.run()
    duck.model("select 2 as id, 'x' as v")
    duck.run()
    duck.model("select 3 as id, null as v")
    duck.run()
    assert duck.rows() == [(1, None), (2, "x"), (3, None)]


def test_a_key_is_not_rounded_onto_another(keyed):
    keyed.model(unique_key="id")
    keyed.load("id int, v text", [(3, "three")])
    keyed.load("id double, v text", [(2.6, "other")])
    assert keyed.rows() == [(2.6, "other"), (3, "three")]


def test_a_new_column_is_nullable_on_clickhouse(house):
    house.model("select 1 as id")
    house.run()
    house.model("select 2 as id, 'x' as s, toLowCardinality('y') as l, [1] as a", on_schema_change="append_new_columns")
    house.run()
    assert house.rows() == [(1, None, None, []), (2, "x", "y", [1])]


@pytest.mark.parametrize(
    "config",
    [
        {"incremental_strategy": "append"},
        {"incremental_strategy": "legacy", "unique_key": "id", "on_schema_change": "sync_all_columns"},
        {"incremental_strategy": "delete+insert", "unique_key": "id", "order_by": "v"},
    ],
    ids=["append", "legacy", "sorted"],
)
@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (("UInt8", "1"), ("Float64", "2.6"), [1, 2.6]),
        (("UInt8", "1"), ("UInt16", "300"), [1, 300]),
        (("UInt8", "255"), ("Int8", "-1"), [255, -1]),
        (("UInt64", "18446744073709551615"), ("Int8", "-1"), [2**64 - 1, -1]),
        (("Int32", "1"), ("Nullable(Int32)", "null"), [1, None]),
        (("Float64", "2.6"), ("UInt8", "3"), [2.6, 3]),
        (("Float32", "0.5"), ("Float64", "0.1"), [0.5, 0.1]),
        (("Decimal(4, 2)", "'1.25'"), ("Float64", "0.29"), [1.25, 0.29]),
        (("Decimal(4, 1)", "'123.4'"), ("Decimal(4, 3)", "'1.234'"), [Decimal("123.4"), Decimal("1.234")]),
        (("Date", "'2026-01-01'"), ("Date32", "'1950-01-01'"), [date(2026, 1, 1), date(1950, 1, 1)]),
        (
            ("Date", "'2026-01-01'"),
            ("DateTime", "'2026-01-02 03:04:00'"),
            [datetime(2026, 1, 1), datetime(2026, 1, 2, 3, 4)],
        ),
        (("Enum8('a' = 1)", "'a'"), ("String", "'b'"), ["a", "b"]),
        (("FixedString(1)", "'a'"), ("String", "'bb'"), ["a", "bb"]),
        (("Array(UInt8)", "[1]"), ("Array(Int16)", "[-1, 300]"), [[1], [-1, 300]]),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else "",
)
def test_no_value_is_changed_to_fit_on_clickhouse(house, config, old, new, expected):
    two_values(house, old, new, **config)
    assert [row[1] for row in house.rows()] == expected
    assert set(house.project.relations()) == {"fact"}


@pytest.mark.parametrize(
    ("old", "new", "kept"),
    [
        (("Int32", "1"), ("String", "'abc'"), 1),
        (("Int32", "1"), ("String", "'007'"), 1),
        (("Bool", "true"), ("UInt8", "2"), True),
        (("Int64", "9007199254740993"), ("Float64", "1e-30"), 2**53 + 1),
        (("Array(UInt8)", "[1]"), ("Array(String)", "['x']"), [1]),
        (("Tuple(a Int32, b Int32)", "(1, 2)"), ("Tuple(b Int32, a Int32)", "(3, 4)"), (1, 2)),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else "",
)
def test_what_cannot_be_widened_fails_and_is_named_on_clickhouse(house, old, new, kept):
    assert "Type mismatch: column v is" in two_values(house, old, new, code=1)
    assert house.rows() == [(1, kept)]
    assert set(house.project.relations()) == {"fact"}


def test_a_bare_null_stays_null_on_clickhouse(house):
    house.model("select 1 as id, 5 as v, ['a'] as tags")
    house.run()
    house.model("select 2 as id, null as v, [] as tags")
    house.run()
    assert house.rows() == [(1, 5, ["a"]), (2, None, [])]


def test_floats_in_an_array_are_widened_on_clickhouse(house):
    two_values(house, ("Array(Float32)", "[0.1]"), ("Array(Float64)", "[0.1]"))
    assert house.project.query("select v[1] = toFloat32(0.1), v[1] = 0.1 from fact order by id") == [(1, 0), (0, 1)]


@pytest.mark.parametrize(
    ("policy", "old", "new", "rows"),
    [
        ("fail", "null", ("String", "'x'"), [(1, None), (2, "x")]),
        ("sync_all_columns", "5", ("Int64", "6"), [(1, 5), (2, 6)]),
    ],
)
def test_a_column_stays_nullable_when_it_takes_the_batchs_type(house, policy, old, new, rows):
    two_values(house, ("Nullable(Int32)", old), new, on_schema_change=policy)
    assert house.rows() == rows
    assert house.columns()["v"] == f"Nullable({new[0]})"


@pytest.mark.parametrize(("old", "code", "rows"), [("5", 0, [(5,), (6,)]), ("null", 1, [(None,)])])
def test_a_contract_takes_nullable_away_only_if_no_row_is_null(house, old, code, rows):
    house.model(f"select cast({old} as Nullable(Int32)) as v")
    house.run()
    house.model("select toInt32(6) as v", contract={"enforced": True})
    house.project.write({"models/fact.yml": "models: [{name: fact, columns: [{name: v, data_type: Int32}]}]"})
    house.run(code=code)
    assert house.rows() == rows


def test_the_mismatch_message_calls_the_query_the_source_and_the_table_the_target(feed):
    feed.model("select 1 as id, 1 as departed")
    feed.run()
    feed.model("select 1 as id, 1 as arrived")
    out = feed.run(code=1)
    assert "Source columns not in target: ['arrived" in out
    assert "Target columns not in source: ['departed" in out


@pytest.mark.parametrize("wrap", ["{}", "[{}]"])
def test_a_name_that_the_tables_enum_lacks_is_kept_or_refused(house, wrap):
    house.model("select " + wrap.format("cast('a', 'Enum8(''a'' = 1)')") + " as kind")
    house.run()
    house.model("select " + wrap.format("cast('b', 'Enum8(''a'' = 1, ''b'' = 2)')") + " as kind")
    refused = house.project.run("run", code=None).code == 1
    stored = [text.strip("[']") for (text,) in house.project.query("select toString(kind) from fact order by 1")]
    assert stored == (["a"] if refused and wrap != "{}" else ["a", "b"])
