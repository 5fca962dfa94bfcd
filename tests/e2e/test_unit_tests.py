"""Unit tests: fixtures, overrides, the comparison and what a failure says."""

import json

import pytest


def unit(name, model, given, expect, **more):
    """A list of rows stands for `{rows: ...}`."""
    inputs = [{"input": key, **(rows if isinstance(rows, dict) else {"rows": rows})} for key, rows in given.items()]
    expected = expect if isinstance(expect, dict) else {"rows": expect}
    return {"name": name, "model": model, "given": inputs, "expect": expected, **more}


def declare(project, *tests, **more):
    project.write({"models/units.yml": json.dumps({"unit_tests": tests, **more}, indent=1)})


def outcomes(project):
    rows = project.results()["results"]
    return {row["unique_id"].split(".")[-1]: row for row in rows if row["unique_id"].startswith("unit_test.")}


def unpassed(project):
    return {name: row["message"] for name, row in outcomes(project).items() if row["status"] != "pass"}


def sql(text):
    return {"format": "sql", "rows": text}


ORDERS = "ref('orders')"


def test_every_kind_of_input(any_project):
    project = any_project
    project.replace_table("raw", "id integer", [(99,)])
    project.write(
        {
            "seeds/rates.csv": "id;rate\n1;2\n",
            "seeds/rates.yml": "seeds: [{name: rates, config: {delimiter: ';'}}]",
            "models/orders.sql": "select cast(1 as integer) as id, 'a' as \"Group\", cast('2026-01-01' as date) as day",
            "models/slim.sql": "{{ config(materialized='ephemeral') }} select id from {{ ref('orders') }}",
            "models/copy.sql": "with o as (select * from {{ ref('orders') }}) select * from o; -- the end",
            "models/joined.sql": """
                select s.id as id, r.rate as rate from {{ ref('slim') }} s
                join {{ ref('rates') }} r on r.id = s.id join {{ source('app', 'raw') }} w on w.id = s.id""",
            "tests/fixtures/some.csv": 'ID,group\n2,"x, y"\n1,z\n',
            "tests/fixtures/one.sql": "select 7 as id, '{{ target.name }}' as \"Group\"",
        }
    )
    texts = [{"group": text} for text in ("it's", "back\\slash", "", "null", "é\n")]
    both = [{"id": 1, "GROUP": "z"}, {"group": "x, y", "id": 2}]
    inputs = {"ref('slim')": [{"id": 1}, {"id": 5}], "ref('rates')": {}, "source('app', 'raw')": [{"id": 1}]}
    tests = [
        unit("texts", "copy", {ORDERS: texts}, texts[::-1]),
        unit("csv_file", "copy", {ORDERS: {"format": "csv", "fixture": "some"}}, both),
        unit("csv_inline", "copy", {ORDERS: [{"day": "2026-02-03"}]}, {"format": "csv", "rows": "day\n2026-02-03\n"}),
        unit(
            "sql_file", "copy", {ORDERS: {"format": "sql", "fixture": "one"}}, sql("select 'dev' as \"group\", 7 as id")
        ),
        unit("nothing", "copy", {ORDERS: []}, []),
        unit("ephemeral_seed_source", "joined", inputs, [{"id": 1, "rate": 2}]),
    ]
    declare(project, *tests, sources=[{"name": "app", "schema": project.schema, "tables": [{"name": "raw"}]}])
    out = project.run("build", "--empty", code=None).out
    assert (unpassed(project), len(outcomes(project))) == ({}, len(tests)), out
    assert "PASS copy::texts" in out
    assert set(project.relations()) == {"raw", "rates", "orders", "copy", "joined"}
    row = outcomes(project)["texts"]
    assert (row["failures"], row["compiled"], row["message"]) == (0, True, None)
    assert row["compiled_code"] == project.read("target/compiled/shop/models/units.yml/models/texts.sql")


@pytest.mark.parametrize("fixture", ["project", "server_project"])
def test_nested_types(request, fixture):
    project = request.getfixturevalue(fixture)
    columns = {
        "duckdb": "['a'] as l, map {'k': 1} as m, {'x': 1, 'y': 'b'} as s, 1.50 as d, true as b, null as n",
        "clickhouse": "cast(['a'] as Array(Nullable(String))) as l, map('k', 1) as m, "
        "cast((1, 'b') as Tuple(x Int32, y String)) as s, toDecimal32(1.5, 2) as d, true as b, null as n",
    }[project.engine]
    project.write({"models/orders.sql": f"select {columns}", "models/copy.sql": "select * from {{ ref('orders') }}"})
    row = {"l": ["it's", None], "m": {"j": 2}, "s": {"y": "c", "x": 3}, "d": 2.25, "b": False, "n": None}
    changes = {"l": ["it's"], "m": {"j": 3}, "s": {"x": 3, "y": "d"}, "d": 2.26, "b": True}
    wrong = [unit(name, "copy", {ORDERS: [row]}, [{**row, name: value}]) for name, value in changes.items()]
    declare(project, unit("same", "copy", {ORDERS: [row]}, [row]), *wrong)
    project.run("run")
    project.run("test", code=1)
    statuses = {name: result["status"] for name, result in outcomes(project).items()}
    assert statuses == {"same": "pass", **dict.fromkeys(changes, "fail")}, unpassed(project)


def test_failures_and_errors_say_what_is_wrong(project):
    project.write(
        {
            "models/orders.sql": "select 1 as id, 'a' as name",
            "models/copy.sql": "select * from {{ ref('orders') }}",
            "models/broken.sql": "select id,\n  nope\nfrom {{ ref('orders') }}",
        }
    )
    given = [{"id": 1, "name": "a"}, {"id": 2, "name": "b"}, {"id": 3, "name": ""}]
    declare(
        project,
        unit("rows", "copy", {ORDERS: given}, [given[0], {"id": 2, "name": "c"}, {"id": 4}]),
        unit("repeats", "copy", {ORDERS: [given[0]] * 2}, [given[0]]),
        unit("none_expected", "copy", {ORDERS: given}, []),
        unit("input_column", "copy", {ORDERS: [{"nmae": "a"}]}, []),
        unit("expected_column", "copy", {ORDERS: []}, [{"age": 1}]),
        unit("long_row", "copy", {ORDERS: {"format": "csv", "rows": "id\n1,2"}}, []),
        unit("not_given", "copy", {}, []),
        unit("unknown_input", "copy", {"ref('nope')": []}, []),
        unit("no_call", "copy", {"orders": []}, []),
        unit("few_columns", "copy", {ORDERS: []}, sql("select 1 as id")),
        unit("bad_query", "broken", {ORDERS: []}, []),
    )
    project.run("test", "--select", "rows", code=1)
    assert "because the relation doesn't exist" in unpassed(project)["rows"]

    project.run("build", code=1)
    statuses = [row["status"] for name, row in outcomes(project).items() if name != "bad_query"]
    assert sorted(statuses) == ["fail"] + ["skipped"] * 9

    project.run("test", code=1)
    said = unpassed(project)
    table = [[cell.strip() for cell in line.split(",")] for line in said["rows"].split("\n\n")[2].splitlines()]
    assert table == [["@@", "id", "name"], ["→", "2", "c→b"], ["---", "4", "null"], ["+++", "3", "''"]]
    assert "actual differs from expected" in said["repeats"]
    assert "Invalid column name: 'nmae' in unit test fixture for 'orders'." in said["input_column"]
    assert "Invalid column name: 'age' in unit test fixture for expected output." in said["expected_column"]
    assert "more cells than the header" in said["long_row"]
    assert "- input: ref('orders')" in said["not_given"]
    assert "was not found in the manifest" in said["unknown_input"]
    assert "must be either a 'ref', 'source' or 'this' call" in said["no_call"]
    assert "lacks the column 'name'" in said["few_columns"]
    assert "models/broken.sql:2" in said["bad_query"]
    failed = {name for name, row in outcomes(project).items() if (row["status"], row["failures"]) == ("fail", 1)}
    assert failed == {"rows", "repeats", "none_expected"}
    assert set(project.relations()) == {"orders"}


def test_overrides_and_versions(project):
    project.write(
        {
            "macros/m.sql": "{% macro mine() %}0{% endmacro %}{% macro outer() %}{{ mine() }}{% endmacro %}",
            "models/m.sql": """
                select {{ outer() }} as a, {{ shop.mine() }} as b, {{ var('v', 0) }} as c, {{ var.has_var('v') }} as d,
                  '{{ env_var("UNSET", "0") }}' as e, '{{ dbt.current_timestamp() }}' as f,
                  '{{ invocation_id }}' as g, {{ var('other', 9) }} as h""",
            "models/w_v1.sql": "select 1 as n",
            "models/w_v2.sql": "select 2 as n",
        }
    )
    overrides = {
        "macros": {"mine": 1, "shop.mine": 2, "current_timestamp": "then", "invocation_id": "id", "absent": 0},
        "vars": {"v": 3},
        "env_vars": {"UNSET": "4"},
    }
    row = {"a": 1, "b": 2, "c": 3, "d": True, "e": "4", "f": "then", "g": "id", "h": 9}
    declare(
        project,
        unit("overridden", "m", {}, [row], overrides=overrides),
        unit("plain", "m", {}, [{"a": 0, "b": 0, "c": 0, "d": False, "e": "0"}]),
        unit("each", "w", {}, [{"n": 1}]),
        unit("second", "w", {}, [{"n": 2}], versions={"exclude": [1]}),
        models=[{"name": "w", "versions": [{"v": 1}, {"v": 2}]}],
    )
    assert "The override of 'absent'" in project.run("test", code=1).out
    assert set(outcomes(project)) == {"overridden", "plain", "each_v1", "each_v2", "second_v2"}
    assert set(unpassed(project)) == {"each_v2"}


def test_a_unit_test_is_incremental_only_if_it_says_so(any_project):
    any_project.write(
        {
            "models/orders.sql": "select 1 as id",
            "models/log.sql": """
                {{ config(materialized='incremental') }}
                select id from {{ ref('orders') }}
                {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}""",
        }
    )
    rows = [{"id": 1}, {"id": 2}, {"id": 3}]
    declare(
        any_project,
        unit("whole", "log", {ORDERS: rows}, rows),
        unit(
            "batch", "log", {ORDERS: rows, "this": rows[:2]}, rows[2:], overrides={"macros": {"is_incremental": True}}
        ),
    )
    for _ in ("with no table", "with one"):
        any_project.run("build")
        assert (unpassed(any_project), len(outcomes(any_project))) == ({}, 2)
    assert any_project.rows("log") == [(1,)]


def test_a_materialized_view_needs_no_fixture_for_its_target(server_project):
    view = "{{ config(materialized='materialized_view') }}"
    into = view + "{{ materialization_target_table(ref('sink')) }}"
    server_project.write(
        {
            "models/orders.sql": "{{ config(materialized='table') }} select toInt32(1) as id",
            "models/sink.sql": "{{ config(materialized='table') }} select toInt64(0) as id where 0",
            "models/feed.sql": into + "select id * 2 as id from {{ ref('orders') }}",
            "models/reader.sql": into
            + "select id from {{ ref('orders') }} where id not in (select id from {{ ref('sink') }})",
            "models/parts.sql": view
            + """
                --a:begin
                select id, 'a' as part from {{ ref('orders') }}
                --a:end
                --b:begin
                select 'b' as part, id from {{ ref('orders') }}
                --b:end
                """,
        }
    )
    given = {ORDERS: [{"id": 4}]}
    declare(
        server_project,
        unit("explicit", "feed", given, [{"id": 8}]),
        unit("sections", "parts", given, [{"id": 4, "part": "a"}, {"id": 4, "part": "b"}]),
        unit("reads_target", "reader", given, [{"id": 4}]),
        unit("given_target", "reader", {**given, "ref('sink')": [{"id": 4}]}, []),
    )
    server_project.run("run", "--select", "orders", "sink")
    server_project.run("test", code=1)
    assert (set(unpassed(server_project)), len(outcomes(server_project))) == ({"reads_target"}, 4)
    assert "- input: ref('sink')" in unpassed(server_project)["reads_target"]
