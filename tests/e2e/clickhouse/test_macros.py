"""What templates written for dbt-clickhouse see and call."""

import pytest

COLUMN = "api.Column('c', 'LowCardinality(Nullable(FixedString(3)))')"
# Each value is the one that dbt-clickhouse gives.
EXPRESSIONS = {
    "dbt.type_string(), dbt.type_int(), dbt.type_float()": ("String", "Int32", "Float32"),
    "dbt.type_timestamp(), dbt.type_numeric(), dbt.type_bigint()": ("DateTime", "Decimal(28, 6)", "bigint"),
    f"{COLUMN}.dtype, {COLUMN}.data_type": ("FixedString(3)", "LowCardinality(Nullable(String))"),
    f"{COLUMN}.is_nullable, {COLUMN}.is_low_cardinality, {COLUMN}.string_size()": (True, True, 3),
    "columns | map(attribute='data_type') | list": ["UInt8", "Nullable(Decimal(9, 2))", "Array(Nullable(String))"],
    "columns | map(attribute='is_nullable') | list": [False, True, False],
    "columns[0].is_integer(), columns[0].quoted, columns[2].is_string()": (True, "`id`", False),
    "columns[1].is_numeric(), columns[1].numeric_precision, columns[1].numeric_scale": (True, 9, 2),
    "table.database, table.can_exchange, table.can_on_cluster": ("", True, False),
    "table.derivative('_x').identifier, on_cluster_clause(table) | trim": ("t_x", ""),
    "adapter.is_before_version('22.1'), adapter.is_before_version('999.1')": (False, True),
    "adapter.get_clickhouse_cluster_name(), adapter.get_clickhouse_local_suffix()": (None, "_local"),
    "adapter.can_exchange(target.schema, 'table'), adapter.can_exchange(target.schema, 'view')": (True, False),
    "adapter.calculate_incremental_strategy(none), adapter.should_on_cluster()": ("legacy", False),
    "adapter.calculate_incremental_strategy('delete+insert')": "delete_insert",
    "run_query('select ' ~ dbt.replace(\"'a-b'\", '-', '+')).rows[0][0]": "a+b",
    "run_query('select ' ~ dbt.safe_cast('null', 'Int32')).rows[0][0]": 0,
}


def test_columns_relations_and_adapter_methods(clickhouse_project):
    clickhouse_project.query(
        "create table t (id UInt8, d Nullable(Decimal(9, 2)), a Array(Nullable(String))) engine Log"
    )
    lines = "\n".join(f"{{% do print('=' ~ ({expression})) %}}" for expression in EXPRESSIONS)
    macro = (
        "{% macro look() %}{% set table = adapter.get_relation(none, target.schema, 't') %}"
        f"{{% set columns = adapter.get_columns_in_relation(table) %}}{lines}{{% endmacro %}}"
    )
    clickhouse_project.write({"macros/look.sql": macro})
    printed = [line[1:] for line in clickhouse_project.run("run-operation", "look").out.splitlines() if line[:1] == "="]
    assert dict(zip(EXPRESSIONS, printed, strict=True)) == {key: str(value) for key, value in EXPRESSIONS.items()}


def test_a_projects_own_materialization_can_use_the_clauses(server_project):
    macro = """
        {% materialization own, adapter='clickhouse' %}
          {% set key = config.get('order_by', validator=validation.any[list, basestring]) %}
          {% call statement('main') %}
            create table {{ this }} {{ on_cluster_clause(this) }} {{ engine_clause() }}
            {{ order_cols(label='order by') }} {{ partition_cols(label='partition by') }}
            {{ adapter.get_model_settings(model, 'MergeTree') }}
            as ({{ sql }}) {{ adapter.get_model_query_settings(model) }}
          {% endcall %}
          {{ return({'relations': [this]}) }}
        {% endmaterialization %}
    """
    config = "materialized='own', order_by='n', settings={'index_granularity': 32}, query_settings={'max_threads': 1}"
    server_project.write({"macros/own.sql": macro, "models/m.sql": f"{{{{ config({config}) }}}} select 1 as n"})
    server_project.run("run")
    assert "ORDER BY (n)\nSETTINGS index_granularity = 32" in server_project.query("show create table m")[0][0]


@pytest.mark.parametrize(
    ("arguments", "code", "text"),
    [
        ("'lake_s3', path='a.csv'", 0, "s3('https://lake.invalid/a.csv', 'TSV', 'id UInt8,t DateTime(\\'UTC\\')')"),
        (
            "bucket='b.invalid', fmt='CSV', aws_access_key_id='k', aws_secret_access_key='s', role_arn='r'",
            0,
            "s3('https://b.invalid', 'k', 's', 'CSV', extra_credentials(role_arn='r'))",
        ),
        ("'lake_s3', aws_access_key_id='k'", 2, "aws_access_key_id specified without aws_secret_access_key"),
        ("'lake'", 2, "should end with 's3'"),
    ],
)
def test_an_s3_source_is_compiled(server_project, arguments, code, text):
    lake = "{bucket: 'https://lake.invalid/', fmt: CSV, structure: {id: UInt8, t: \"DateTime('UTC')\"}}"
    sql = f"{{{{ config(lake_s3={{'fmt': 'TSV'}}) }}}} select * from {{{{ clickhouse_s3source({arguments}) }}}}"
    server_project.write({"models/m.sql": sql})
    assert text in server_project.run("compile", "-s", "m", "--vars", f"lake_s3: {lake}", code=code).out
