"""A project's own macros for unit tests, and fixtures that are large or untidy."""

import json

OVERRIDES = {
    "format_row": """
        {% macro format_row(row, types) %}
          {{ return(dbt.format_row(dict(row, n=5) if row.n == 'five' else row, types)) }}
        {% endmacro %}""",
    "safe_cast": """
        {% macro safe_cast(field, type) %}{{ dbt.safe_cast(field | replace('five', '5'), type) }}{% endmacro %}""",
    "get_fixture_sql": """
        {% macro get_fixture_sql(rows, types) %}
          {{ dbt.get_fixture_sql([{'n': 5 if model.name == this.identifier == 'raw' else 0}], types) }}
        {% endmacro %}
        {% macro get_expected_sql(rows, types, quoted) %}select 5 as {{ quoted.n }}{% endmacro %}""",
}


def write_test(project, given, expect, query="select * from {{ ref('raw') }}"):
    test = {"name": "u", "model": "m", "given": [{"input": "ref('raw')", **given}], "expect": expect}
    project.write(
        {
            "models/raw.sql": "{{ config(materialized='ephemeral') }} select 1000000 as n, 'a' as v",
            "models/m.sql": query,
            "models/u.yml": json.dumps({"unit_tests": [test]}),
        }
    )


def test_fixtures_go_through_overrides(any_project):
    query = "select n from {{ ref('raw') }} where n = 5"
    write_test(any_project, {"rows": [{"n": "five"}]}, {"rows": [{"n": "five"}]}, query)
    any_project.run("test", code=1)
    for macros in OVERRIDES.values():
        any_project.write({"macros/own.sql": macros})
        assert "PASS=1" in any_project.run("test").out


def test_the_comparison_and_the_materialization_can_be_replaced(any_project):
    write_test(any_project, {"rows": [{"n": 1, "v": "x"}, {"n": 2}]}, {"rows": [{"n": 1, "v": "x"}]})
    comparison = """
        {% macro default__get_unit_test_sql(main, expected, names) %}
          {{ dbt.default__get_unit_test_sql('select * from (%s) as q where n < 2' % main, expected, names) }}
        {% endmacro %}"""
    any_project.write({"macros/own.sql": comparison})
    assert "PASS=1" in any_project.run("test").out
    materialization = """
        {% materialization unit, default %}
          {% do log('expecting ' ~ config.get('expected_rows') | length, true) %}
          {{ return(dbt.materialization_unit_default()) }}
        {% endmaterialization %}"""
    any_project.write({"macros/own.sql": materialization})
    out = any_project.run("test", code=1).out
    assert "expecting 1" in out and "1 row matched, 0 missing (---) and 1 not expected" in out


def test_fixtures_may_pass_the_servers_limit_on_a_query(clickhouse_project):
    rows = {"format": "csv", "rows": "n,v\n" + "".join(f"{n},{'x' * 150}\n" for n in range(2000))}
    write_test(clickhouse_project, rows, rows)
    assert "PASS=1" in clickhouse_project.run("test").out


def test_a_csv_fixture_loses_no_row_or_value_in_silence(project):
    expected = {"rows": [{"n": 1}, {"n": None}, {"n": None}]}
    write_test(project, {"format": "csv", "rows": 'n\r1\r\r""\r"1,234"\r'}, expected)
    out = project.run("test", "--warn-error").out
    assert "PASS=1" in out and "are NULL: '1,234' in n (INTEGER)." in out
    write_test(project, {"format": "csv", "rows": "n;v\n1;a\n"}, expected)
    assert "with commas alone" in project.run("test", code=1).out


def test_a_materialization_finds_the_temporary_table_that_it_asks_for(server_project):
    write_test(server_project, {"rows": []}, {"rows": []})
    materialization = """
        {% materialization unit, adapter='clickhouse' %}
          {% set shape = make_temp_relation(this.incorporate(type='table')) %}
          {% do get_create_table_as_sql(true, shape, get_empty_subquery_sql(sql)) %}
          {% do log(adapter.get_columns_in_relation(shape) | map(attribute='name') | list, true) %}
          {% do adapter.drop_relation(shape) %}
          {{ return(dbt.materialization_unit_clickhouse()) }}
        {% endmaterialization %}"""
    server_project.write({"macros/own.sql": materialization})
    assert "['n', 'v']" in server_project.run("test").out
    assert not server_project.relations()
