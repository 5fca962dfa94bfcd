"""Statements, sessions, results and errors, on both of ClickHouse's transports."""

import datetime
import json
import uuid
from decimal import Decimal

import pytest
import pytz
from support.operations import fetch, results, send

OSLO = pytz.timezone("Europe/Oslo")
CELLS = {
    "toInt8(-128)": -128,
    "toUInt64(18446744073709551615)": 2**64 - 1,
    f"toInt256('{-(2**255)}')": -(2**255),
    "toFloat32(0.1)": 13421773 / 2**27,
    "1e300": 1e300,
    "nan": float("nan"),
    "-inf": float("-inf"),
    "toDecimal64(1.5, 3)": Decimal("1.500"),
    "toDecimal128(-2, 2)": Decimal("-2.00"),
    "true": True,
    "NULL": None,
    "''": "",
    r"'a\tb\n\\N \'é\0'": "a\tb\n\\N 'é\0",
    r"'\\N'": "\\N",
    "unhex('61ff')": "61ff",
    "toLowCardinality(toNullable('x'))": "x",
    "cast('a,b', 'Enum8(\\'a,b\\' = 1)')": "a,b",
    "toDate('2026-02-28')": datetime.date(2026, 2, 28),
    "toDate32('1901-01-01')": datetime.date(1901, 1, 1),
    "toDateTime('2026-02-28 01:02:03', 'UTC')": datetime.datetime(2026, 2, 28, 1, 2, 3),
    "toDateTime64('1960-01-01 00:00:00.123456789', 9, 'UTC')": datetime.datetime(1960, 1, 1, 0, 0, 0, 123456),
    "toDateTime('2026-07-01 12:00:00', 'Europe/Oslo')": OSLO.localize(datetime.datetime(2026, 7, 1, 12)),
    "[]": [],
    "[[1, NULL], []]": [[1, None], []],
    r"['NULL', 'a,\']', '']": ["NULL", "a,']", ""],
    "(1, 'x', [toDate('2026-01-01')])": (1, "x", [datetime.date(2026, 1, 1)]),
    "cast((1, 'x'), 'Tuple(a Int8, `b c` String)')": {"a": 1, "b c": "x"},
    "map('k:', (1, 2.5))": {"k:": (1, 2.5)},
    "cast((1, 2), 'Point')": (1.0, 2.0),
    "cast(3, 'SimpleAggregateFunction(sum, UInt64)')": 3,
    "cast('{\"a\": \"b\"}', 'JSON')": {"a": "b"},
}


def in_a_table(value):
    """As dbt puts a driver's value in an agate table."""
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, default=str)
    return Decimal(repr(value)) if isinstance(value, float) else value


def test_cells_have_pythons_types(clickhouse_project):
    found = fetch(clickhouse_project, *(f"select {sql}" for sql in CELLS))
    assert dict(zip(CELLS, found, strict=True)) == {sql: repr([[in_a_table(value)]]) for sql, value in CELLS.items()}


def test_statements_are_sent_one_by_one(clickhouse_project):
    sent = results(
        send(
            clickhouse_project,
            "-- nothing; at all\n/* ; */ ;",
            "create table t (v String) engine MergeTree order by v; insert into t values ('a;\\''), ('b'); -- done",
            "insert into t format CSV\nit's;\n",
            "select 0; select v as `the\tname` from t order by v;",
            "select v from t where 0",
            "select 1 as a format JSONEachRow",
            "select 'x' as format order by format desc",
            "select number as n, count() from numbers(1) group by n with totals",
            "select toString(number) as n from numbers(1) group by n with totals",
        )
    )
    assert [result["rows_affected"] for result in sent[1:3]] == [2, 1]
    assert [result["names"] for result in sent[3:5]] == [["the\tname"], ["v"]]
    rows = [[], [], [], [["a;'"], ["b"], ["it's;"]], [], [['{"a":1}']], [["x"]], [[0, 1]], [["0"]]]
    assert [result["rows"] for result in sent] == list(map(repr, rows))


def test_a_connection_is_one_session(clickhouse_project):
    clickhouse_project.profile(custom_settings={"max_block_size": 7, "join_use_nulls": True, "mutations_sync": 1})
    ask = "select getSetting('max_block_size'), getSetting('join_use_nulls'), getSetting('mutations_sync')"
    found = fetch(
        clickhouse_project,
        ask,
        f"set max_block_size = 9; {ask}",
        "create temporary table t (n Int8); insert into t values (4); select n, currentDatabase() from t",
        "use system; select currentDatabase()",
        "set session_timezone = 'Europe/Oslo'; select toDateTime(0)",
    )
    epoch = datetime.datetime.fromtimestamp(0, OSLO)
    rows = [[7, True, 1], [9, True, 1], [4, clickhouse_project.schema], ["system"], [epoch]]
    assert found == [repr([row]) for row in rows]


def test_each_node_has_its_own_session(clickhouse_project):
    model = "{{{{ config(materialized='table', pre_hook={!r}) }}}} select getSetting('max_block_size') = 9 as changed"
    clickhouse_project.write(
        {
            "models/a.sql": model.format("set max_block_size = 9"),
            "models/b.sql": model.format("select 1") + " from {{ ref('a') }}",
        }
    )
    clickhouse_project.run("run", "--threads", 1)
    assert clickhouse_project.rows("a") + clickhouse_project.rows("b") == [(1,), (0,)]


def test_writes_are_synchronous(clickhouse_project):
    names = "mutations_sync lightweight_deletes_sync alter_sync async_insert allow_nondeterministic_mutations".split()  # noqa: SIM905
    sql = "select " + ", ".join(f"getSetting('{name}')" for name in names)
    assert fetch(clickhouse_project, sql) == [repr([[2, 2, 2, False, True]])]


def test_the_schema_is_made_if_it_is_missing_and_may_be_dropped(clickhouse_project):
    name = clickhouse_project.schema + "_n`ew"
    quoted = "`" + name.replace("`", "``") + "`"
    engine = "select name, engine from system.databases where name = currentDatabase()"
    clickhouse_project.profile(schema=name)
    found = fetch(
        clickhouse_project, engine, f"drop database {quoted}; select 1", f"create database {quoted}; {engine}"
    )
    assert found == [repr([[name, "Atomic"]]), "[[1]]", repr([[name, "Atomic"]])]

    clickhouse_project.profile(schema=clickhouse_project.schema + "_memory", database_engine="Memory")
    assert "'Memory'" in fetch(clickhouse_project, engine)[0]


def test_a_syntax_error_has_its_line_and_no_cut_excerpt(clickhouse_project):
    secret = "hunter" + "2" * 300
    sql = f"select 1;\nselect 2\nfrm x '{secret}'"
    out = send(clickhouse_project, sql, code=1, env={"DBT_ENV_SECRET_X": secret}).out
    assert "Code: 62. Syntax error" in out
    assert "line 3 of the statement: frm x '*****'" in out
    assert "hunter" not in out + clickhouse_project.read("logs/dbt.log")
    assert "DB::Exception" not in out and "(version" not in out


@pytest.mark.parametrize("sql", ["select '{}", "select ('{}'", "insert into function null('a Int8') values ('{}', 2)"])
def test_no_other_error_of_syntax_shows_a_cut_secret(server_project, sql):
    secret = "hunter" + "2" * 300
    out = send(server_project, sql.format(secret), code=1, env={"DBT_ENV_SECRET_X": secret}).out
    assert "(SYNTAX_ERROR)" in out and "hunter" not in out


def test_an_error_after_some_rows_fails_that_node_alone(clickhouse_project):
    failing = "select number from numbers(3) where not throwIf(number = 2) settings max_block_size = 1"
    clickhouse_project.write(
        {
            "tests/a.sql": failing,
            "tests/b.sql": "select 1 from numbers(0)",
        }
    )
    assert "Code: 395." in clickhouse_project.run("test", "--threads", 1, code=1).out
    assert [result["status"] for result in clickhouse_project.results()["results"]] == ["error", "pass"]


def test_appended_cells_stay_data(clickhouse_project):
    cells = ["v", "it's", "back\\slash", "\\N\\N", "tab\there", "two\nlines", "'); drop table t; --", "é" * 200]
    lines = [f'{number},"{cell}"' for number, cell in enumerate(cells)]
    clickhouse_project.write({"seeds/t.csv": "\n".join(["id,v", *lines, f"{len(cells)},"]).encode()})
    clickhouse_project.write({"seeds/t.yml": "seeds: [{name: t, config: {column_types: {v: Nullable(String)}}}]"})
    clickhouse_project.run("seed")
    assert clickhouse_project.rows("t") == list(enumerate([*cells, None]))


def test_query_ids_are_uuids_that_start_with_the_connections_tag(server_project, proxy):
    send(server_project, "select 101", "select 102")
    ids = [statement.parameters["query_id"] for statement in proxy.statements]
    assert all(str(uuid.UUID(id)) == id and uuid.UUID(id).version == 4 for id in ids)
    assert len(set(ids)) == len(ids)
    assert ids[-1][:24] == ids[-2][:24] != ids[0][:24]


@pytest.mark.parametrize("reuse", [True, False])
def test_nodes_share_sockets_and_one_probe(server_project, proxy, reuse):
    server_project.profile(reuse_connections=reuse, compression="lz4")
    server_project.write({f"tests/t{number}.sql": "select 1 where 0" for number in range(8)})
    server_project.run("test", "--threads", 1)
    assert (proxy.connections < 8) == reuse
    assert sum("system.settings" in statement.sql for statement in proxy.statements) == 1


def test_a_session_is_closed_with_its_connection(server_project, proxy):
    send(server_project, "set max_block_size = 9")
    session = proxy.statements[-1].parameters["session_id"]
    with pytest.raises(Exception, match="SESSION_NOT_FOUND"):
        server_project.server.send("select 1", session_id=session, session_check=1)
