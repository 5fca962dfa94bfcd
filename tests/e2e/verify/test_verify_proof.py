"""MATCH is a proof, and DRIFT is true."""

import pytest
from support.verdicts import incremental, outcomes, summary, verify
from support.views import config, deploy, make_source, select, view, write_models

DUCKDB_PAIRS = [
    ("'INV-0000-SKU-00C'", "'INV-0009-SKU-00F'"),
    ("'INV-0000-SKU-00C'::blob", "'INV-0009-SKU-00F'::blob"),
    ("0::decimal(38, 2)", "-0.01::decimal(38, 2)"),
    ("1::hugeint", "18446744073709551616::hugeint"),
    ("1::uhugeint", "18446744073709551616::uhugeint"),
    ("interval 1 day", "interval 1 month"),
    ("[]::int[]", "null::int[]"),
    ("[[1], [2]]", "[[1, 2], []]"),
    ("['a', null]", "['a', 'NULL']"),
    ("{'a': null::int}", "null::struct(a int)"),
    ("[1, 2]::int[2]", "[2, 1]::int[2]"),
    ("map {'a': 1, 'b': 2}", "map {'a': 2, 'b': 1}"),
    ("1::union(n int, t text)", "'1'::text::union(n int, t text)"),
    ("'0.0'::double", "'-0.0'::double"),
    ("0.1::double", "nextafter(0.1::double, 1)"),
    ("[0.1::double]", "[nextafter(0.1::double, 1)]"),
    ("'00000000-0000-0001-0000-000000000002'::uuid", "'00000000-0000-0002-0000-000000000001'::uuid"),
    ("'a'::enum('a', 'b')", "'b'::enum('a', 'b')"),
    ("'01'::bit", "'001'::bit"),
    ("1::bignum", "2::bignum"),
    ("'{}'::json", "'[]'::json"),
    ("'01:00:00+01'::timetz", "'00:00:00+00'::timetz"),
]
CLICKHOUSE_PAIRS = [
    ("toNullable(0)", "cast(null, 'Nullable(UInt8)')"),
    ("toNullable('')", "cast(null, 'Nullable(String)')"),
    ("[[1], [2]]", "[[1, 2], []]"),
    ("['a', null]", "[toNullable('a'), 'NULL']"),
    ("[1, null]", "[null, 1]"),
    ("('a', 'bc')", "('ab', 'c')"),
    ("map('a', 1, 'b', 2)", "map('a', 2, 'b', 1)"),
    ("cast(toInt64(1), 'Dynamic')", "cast('1', 'Dynamic')"),
    ("[toDateTime(1698539400, 'Europe/Berlin')]", "[toDateTime(1698543000, 'Europe/Berlin')]"),
    ("toFloat64(0)", "-0.0"),
    ("0.1", "0.10000000000000002"),
    ("toInt128(1)", "toInt128('18446744073709551616')"),
    ("toDecimal128(0, 2)", "toDecimal128('-0.01', 2)"),
]


def load(project, query):
    engine = "" if project.engine == "duckdb" else "engine MergeTree order by tuple()"
    project.query(f"create or replace table raw {engine} as {query}")


def test_values_that_look_alike_are_told_apart(either):
    pairs = DUCKDB_PAIRS if either.engine == "duckdb" else CLICKHOUSE_PAIRS

    def row(side):
        return "select 1 as id, " + ", ".join(f"{pair[side]} as c{n}" for n, pair in enumerate(pairs))

    load(either, row(0))
    write_models(either, fact=incremental("select * from raw", "id", unique_key="id"))
    either.run("run")
    assert outcomes(either, code=0) == {"fact": "match"}
    load(either, row(1))
    results, _ = verify(either, "--repair", code=0)
    expected = {f"c{n}": 1 for n in range(len(pairs))}
    # ClickHouse 25.8 stores a column of -0.0 as zeros, so there a rebuild would change nothing.
    if either.engine != "duckdb" and either.query("select toString(c9) from raw") == [("0",)]:
        del expected["c9"]
    assert results["fact"]["different_columns"] == expected


def test_a_map_matches_in_any_order_and_a_row_that_is_there_thrice_does_not(either):
    maps = ["map {'a': 1, 'b': 2}", "map {'b': 2, 'a': 1}"]
    if either.engine != "duckdb":
        maps = ["map('a', 1, 'b', 2)", "map('b', 2, 'a', 1)"]
    load(either, f"select 1 as id, {maps[0]} as m")
    write_models(either, once=incremental("select * from raw", "id"), thrice=incremental("select * from raw", "id"))
    either.run("run")
    either.query("insert into thrice select * from raw union all select * from raw")
    load(either, f"select 1 as id, {maps[1]} as m")
    assert outcomes(either, code=1) == {"once": "match", "thrice": "drift extra=2"}


def test_only_values_that_were_added_up_may_differ_by_rounding(either):
    either.replace_table("raw", "id int, x double", [(1, 0.1), (1, 0.2)])
    totals = "select id, sum(x) as total, max(x) as top from {{ target.schema }}.raw group by id"
    read = "select id, total / 2 as half, top from {}"
    write_models(
        either,
        viewed=config(materialized="view") + totals,
        stored=config(materialized="table") + totals,
        by_cte=incremental(f"with a as ({totals}), b as (select * from a) " + read.format("b"), "id", unique_key="id"),
        by_view=incremental(read.format("{{ ref('viewed') }} as v"), "id", unique_key="id"),
        by_table=incremental(read.format("{{ ref('stored') }}"), "id", unique_key="id"),
    )
    either.run("run")
    names = ["by_cte", "by_view", "by_table"]
    update = "update {} set {} where true" if either.engine == "duckdb" else "alter table {} update {} where true"
    for name in names:
        either.query(update.format(name, "half = half * (1 + 1e-13)"))
    assert outcomes(either, code=0) == dict.fromkeys([*names, "stored"], "match")
    for name in names:
        either.query(update.format(name, "top = top * (1 + 1e-13)"))
    results, _ = verify(either, code=1)
    assert [results[name]["different_columns"] for name in names] == [{"top": 1}] * 3


def test_a_float_does_not_stand_for_a_whole_number_that_it_cannot_hold(project):
    project.replace_table("raw", "id int, n double", [(1, 2.0**53)])
    write_models(project, fact=incremental("select * from raw", "id"))
    project.run("run")
    project.replace_table("raw", "id int, n bigint", [(1, 2**53)])
    assert outcomes(project, code=0) == {"fact": "match"}
    project.replace_table("raw", "id int, n bigint", [(1, 2**53 + 1)])
    assert outcomes(project, code=1) == {"fact": "unverifiable"}


def test_only_the_cells_that_read_the_clock_or_draw_are_left_out(either):
    duck = either.engine == "duckdb"
    columns = "id int, team int, closed date, code text"
    either.replace_table("raw", columns, [(1, 1, "2024-01-01", "a"), (2, 1, None, None)])
    cells = f"coalesce(closed, {'current_date' if duck else 'today()'}) as until, "
    cells += f"coalesce(code, {'cast(random() < 0.5 as text)' if duck else 'toString(rand() % 2)'}) as token"
    write_models(
        either,
        staged=config(materialized="view") + f"select id, {cells} from {{{{ target.schema }}}}.raw",
        keyed=incremental(f"select id, {cells} from raw", "id", unique_key="id"),
        keyless=incremental(f"select team, {cells} from raw", "team"),
        through=incremental("select * from {{ ref('staged') }}", "id", unique_key="id"),
    )
    either.run("run")
    for name in ("keyed", "keyless", "through"):
        update = "update {} set" if duck else "alter table {} update"
        either.query(update.format(name) + " until = until - 3, token = 'drawn' where token != 'a'")
    results, out = verify(either, code=0)
    assert set(summary(results).values()) == {"match"}
    assert "The column until is left out of the rows in which it changes on each evaluation." in out

    either.replace_table("raw", columns, [(1, 1, "2024-06-30", "b"), (2, 1, None, None)])
    results, _ = verify(either, "--repair", "--delete-extra", code=0)
    assert summary(results) == {
        "keyed": "repaired different=1",
        "keyless": "repaired missing=1 extra=1",
        "through": "repaired different=1",
    }
    assert results["through"]["different_columns"] == {"until": 1, "token": 1}


def test_a_view_target_is_compared_in_the_cells_that_do_not_read_the_clock(server_project):
    project = server_project
    make_source(project)
    deploy(project, seen=view(select("id, if(id = 1, toDateTime(v), now()) as until")))
    project.query("alter table seen update until = until - 100 where id = 2")
    assert outcomes(project, code=0) == {"seen": "match"}
    project.query("alter table src update v = 5 where id = 1")
    assert outcomes(project, code=1) == {"seen": "drift missing=1 extra=1"}


GATHERING = {
    "duckdb": [
        "list(item)",
        "array_agg(distinct item)",
        "string_agg(item, ' AND ')",
        "array_to_string(list(item), ';')",
    ],
    "clickhouse": [
        "groupArray(item)",
        "groupUniqArray(item)",
        "arrayStringConcat(groupArray(item), ', ')",
        "groupConcat(';')(item)",
    ],
}
PICKING = {
    "duckdb": ["any_value(item)", "first(item)", "mode(item)", "arg_max(item, n)", "list(item order by n)"],
    "clickhouse": ["any(item)", "anyLast(item)", "argMax(item, n)", "argMinIf(item, n, n > 0)", "groupArray(item)[1]"],
}
ITEMS = "id int, n int, item text"


def grouped(aggregates, source="raw", watermark="id"):
    cells = ", ".join(f"{call} as c{n}" for n, call in enumerate(aggregates))
    query = f"select id, {cells} from {source} group by id"
    return incremental(f"select * from ({query})", watermark, unique_key="id") if watermark else query


def test_a_list_with_no_order_is_compared_by_its_elements(either):
    calls = GATHERING[either.engine]
    either.replace_table("raw", ITEMS, [(1, 1, "a"), (1, 2, "b")])
    ordered = "list(item order by n)" if either.engine == "duckdb" else "arraySort(groupArray((n, item)))"
    write_models(
        either,
        staged=config(materialized="view") + grouped(calls, "{{ target.schema }}.raw", None),
        direct=grouped(calls),
        through=incremental("select * from {{ ref('staged') }}", "id", unique_key="id"),
        ordered=grouped([ordered]),
        presorted=grouped(calls, "(select * from raw order by n)"),
    )
    either.run("run")
    either.replace_table("raw", ITEMS, [(1, 1, "b"), (1, 2, "a")])
    found = outcomes(either, code=1)
    assert (found["direct"], found["through"], found["ordered"]) == ("match", "match", "drift different=1")
    assert found["presorted"] != "match"
    either.replace_table("raw", ITEMS, [(1, 1, "b"), (1, 2, "c")])
    results, _ = verify(either, code=1)
    for name in ("direct", "through", "presorted"):
        assert (results[name]["status"], len(results[name]["different_columns"])) == ("drift", len(calls))


def test_a_pick_among_ties_is_neither_drift_nor_a_match(either):
    calls = PICKING[either.engine]
    either.replace_table("raw", ITEMS, [(1, 1, "a"), (1, 1, "b"), (2, 1, "x")])
    write_models(either, fact=grouped(calls))
    either.run("run")
    before = either.rows("fact")
    for first, second in ("ba", "cd"):
        either.replace_table("raw", ITEMS, [(1, 1, first), (1, 1, second), (2, 1, "x")])
        results, _ = verify(either, "--repair", code=1)
        assert results["fact"]["status"] == "unverifiable"
        assert "goes by the order of its rows" in results["fact"]["reason"]
    assert either.rows("fact") == before

    # A group with one value has no tie.
    either.replace_table("raw", ITEMS, [(1, 1, "b"), (1, 1, "a"), (2, 1, "y")])
    results, _ = verify(either, code=1)
    assert (summary(results), results["fact"]["samples"]["different"]) == ({"fact": "drift different=1"}, ["id = 2"])


@pytest.mark.slow
def test_a_table_of_2000_columns_is_compared_and_repaired(either):
    either.replace_table("raw", "id int, x double, y double", [(1, 0.5, 1), (2, 1.5, 1)])
    cells = ", ".join(f"{'sum' if n % 2 else 'max'}(x * {n}) as column_{n}" for n in range(1998))
    query = f"select * from (select id, {cells}, sum(y) as total from raw group by id)"
    write_models(either, wide=incremental(query, "id", unique_key="id"))
    either.run("run")
    either.replace_table("raw", "id int, x double, y double", [(1, 0.5, 2), (2, 1.5, 1)])
    results, _ = verify(either, "--repair", code=0)
    assert results["wide"]["different_columns"] == {"total": 1}
    assert either.query("select id, total from wide order by id") == [(1, 2), (2, 1)]


def test_a_view_whose_names_hold_only_in_its_own_schema_is_read_as_it_is(project):
    project.query("create schema other; use other; create table inner_ as select 1 as id, 'a' as v")
    project.query("use other; create view seen as select id, any_value(v) as v from inner_ group by id")
    write_models(project, fact=incremental("select * from other.seen", "id", unique_key="id"))
    project.run("run")
    project.query("update other.inner_ set v = 'b'")
    assert outcomes(project, "--repair", code=0) == {"fact": "repaired different=1"}
