"""Enforced contracts, on each engine."""

import json

import pytest

KINDS = ["table", "view", "incremental"]
GOOD = "select 'a' as name, cast(1 as integer) as id"
COLUMNS = [{"name": "id", "data_type": "int"}, {"name": "name", "data_type": "string"}]


def run(project, sql, columns=COLUMNS, *, code=0, constraints=(), **config):
    config = {"materialized": "table", "contract": {"enforced": True}, **config}
    model = {"name": "m", "config": config, "columns": columns, "constraints": list(constraints)}
    project.write({"models/m.sql": sql, "models/m.yml": json.dumps({"models": [model]})})
    return project.run("run", code=code).out


@pytest.mark.parametrize("kind", KINDS)
def test_a_broken_contract_names_each_fault_and_keeps_the_relation(any_project, kind):
    run(any_project, GOOD, materialized=kind)
    if kind != "view":
        assert list(any_project.columns("m")) == ["id", "name"]
    out = run(any_project, "select 1.5 as id, 'b' as label", code=1, materialized=kind)
    for words in (
        "enforced contract that failed",
        "id: data type mismatch",
        "label: missing in contract",
        "name: missing in definition",
    ):
        assert words in out
    assert any_project.query("select id, name from m") == [(1, "a")]
    assert list(any_project.relations()) == ["m"]


def test_a_value_is_not_rounded_to_fit_a_declared_type(any_project):
    columns = [{"name": "price", "data_type": "decimal(9,1)"}]
    assert "data type mismatch" in run(any_project, "select cast(1.25 as decimal(9,2)) as price", columns, code=1)


def test_a_column_needs_a_type(any_project):
    assert "data_type" in run(any_project, "select 1 as id", [{"name": "id"}], code=1)


def test_an_incremental_table_follows_its_contract(any_project):
    config = {"materialized": "incremental", "on_schema_change": "append_new_columns"}
    run(any_project, GOOD, **config)
    wider = [{"name": "id", "data_type": "bigint"}, COLUMNS[1], {"name": "n", "data_type": "int"}]
    run(any_project, "select cast(2 as bigint) as id, cast(7 as int) as n, 'b' as name", wider, **config)
    on_duckdb = any_project.engine == "duckdb"
    assert any_project.columns("m")["id"] == ("BIGINT" if on_duckdb else "Int64")
    assert any_project.rows("m") == [(1, "a", None if on_duckdb else 0), (2, "b", 7)]


def test_old_values_are_not_changed_to_fit_a_new_contract(any_project):
    config = {"materialized": "incremental", "on_schema_change": "append_new_columns"}
    run(any_project, "select cast(1.5 as double) as id", [{"name": "id", "data_type": "double"}], **config)
    assert "contract" in run(any_project, "select cast(2 as int) as id", COLUMNS[:1], code=1, **config)
    assert any_project.rows("m") == [(1.5,)]


@pytest.mark.parametrize("kind", ["table", "incremental"])
def test_a_check_on_the_table_is_enforced(any_project, kind):
    check = [{"type": "check", "name": "small", "expression": "id < 5"}]
    run(any_project, GOOD, constraints=check, materialized=kind)
    out = run(any_project, GOOD.replace("1", "9"), code=1, constraints=check, materialized=kind)
    assert "constraint" in out.lower()
    assert any_project.rows("m") == [(1, "a")]


@pytest.mark.parametrize(
    ("constraint", "of_table", "bad"),
    [
        ({"type": "not_null"}, False, "null"),
        ({"type": "unique"}, False, "1"),
        ({"type": "primary_key"}, False, "1"),
        ({"type": "check", "expression": "id > 0"}, False, "0"),
        ({"type": "custom", "expression": "check (id > 0)"}, False, "0"),
        ({"type": "primary_key", "columns": ["id", "name"]}, True, "1"),
        ({"type": "unique", "name": "one", "columns": ["id"]}, True, "1"),
        ({"type": "not_null", "columns": ["id", "name"]}, True, "null"),
    ],
)
def test_duckdb_enforces_constraints(project, constraint, of_table, bad):
    columns = COLUMNS if of_table else [{**COLUMNS[0], "constraints": [constraint]}, COLUMNS[1]]
    for second, code in (("2", 0), ("2", 0), (bad, 1)):
        sql = f"{GOOD} union all select 'a', {second}"
        out = run(project, sql, columns, code=code, constraints=[constraint] * of_table)
    assert "Constraint" in out
    assert project.rows("m") == [(1, "a"), (2, "a")]


def test_the_header_runs_once_and_before_the_check(project):
    run(project, "select one() as id, 'a' as name", sql_header="create temporary macro one() as 1;")
    assert project.rows("m") == [(1, "a")]


def test_clickhouse_warns_of_constraints_that_it_lacks(server_project):
    constraints = [{"type": "not_null"}, {"type": "unique", "warn_unsupported": False}]
    out = run(server_project, GOOD, [{**COLUMNS[0], "constraints": constraints}, COLUMNS[1]])
    assert "`not_null` on column id is not supported" in out
    assert "unique" not in out


def test_clickhouse_checks_types_under_the_query_settings(server_project):
    sql = "select b.n as n from (select 1 as k) as a left join (select 2 as k, 'x' as n) as b using k"
    columns = [{"name": "n", "data_type": "Nullable(String)"}]
    assert "data type mismatch" in run(server_project, sql, columns, code=1)
    run(server_project, sql, columns, query_settings={"join_use_nulls": 1})
    assert server_project.rows("m") == [(None,)]


def test_clickhouse_declares_codecs_and_ttls(server_project):
    columns = [
        {"name": "at", "data_type": "timestamp", "codec": "Delta, ZSTD"},
        {"name": "a `b`", "data_type": "FixedString(2)", "ttl": "at + interval 1 day"},
    ]
    run(server_project, "select now() as at, toFixedString('ab', 2) as `a ``b```", columns)
    described = server_project.query("describe table m")
    assert [(row[0], row[1], row[5], row[6]) for row in described] == [
        ("at", "DateTime", "Delta(4), ZSTD(1)", ""),
        ("a `b`", "FixedString(2)", "", "at + toIntervalDay(1)"),
    ]
