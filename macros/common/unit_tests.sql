{# The SQL of a unit test, under dbt's names. Fixtures go through these only if the project overrides one, since that is slower. #}

{# `this` is the relation that the rows stand in for, and `_fixture_columns` its columns, if they are known. #}
{% macro get_fixture_sql(rows, column_name_to_data_types) -%}
  {%- set types, quoted = {}, {} -%}
  {%- for column in _fixture_columns or adapter.get_columns_in_relation(this) -%}
    {%- do types.update({column.name | lower: column.data_type}) -%}
    {%- do quoted.update({column.name | lower: adapter.quote(column.name)}) -%}
  {%- endfor -%}
  {%- set types = column_name_to_data_types or types -%}
  {%- if not types -%}
    {%- do exceptions.raise_compiler_error("Not able to get columns for unit test '%s' from relation %s because the relation doesn't exist" % (model.name, this)) -%}
  {%- endif -%}
  {%- do validate_fixture_rows(rows, none) -%}
  {{ _formatted_rows_query(rows, types, quoted, types | list) }}
{%- endmacro %}

{% macro get_expected_sql(rows, column_name_to_data_types, column_name_to_quoted) -%}
  {{ _formatted_rows_query(rows, column_name_to_data_types, column_name_to_quoted, _compared_columns(rows, column_name_to_data_types)) }}
{%- endmacro %}

{# The columns that any of the rows names, or all columns if none does. #}
{% macro _compared_columns(rows, types) -%}
  {%- set named = {} -%}
  {%- for row in rows %}{% for name in row %}{% do named.update({name | lower: true}) %}{% endfor %}{% endfor -%}
  {{ return(types | select('in', named) | list or types | list) }}
{%- endmacro %}

{% macro _formatted_rows_query(rows, types, quoted, columns) -%}
  {%- set blanks, names, lines = {}, [], [] -%}
  {%- for name in columns -%}
    {%- do blanks.update({name: safe_cast('null', types[name]) | trim}) -%}
    {%- do names.append(quoted.get(name) or adapter.quote(name)) -%}
  {%- endfor -%}
  {%- for row in rows or [{}] -%}
    {%- set formatted, cells = format_row(row, types), [] -%}
    {%- for name in columns %}{% do cells.append(formatted.get(name, blanks[name])) %}{% endfor -%}
    {%- do lines.append(cells) -%}
  {%- endfor -%}
  {{ _rows_query(names, lines) }}{{ ' limit 0' if not rows }}
{%- endmacro %}

{# The row's cells as SQL, under their names in lower case. #}
{% macro format_row(row, column_name_to_data_types) -%}
  {%- set cells = {} -%}
  {%- for name, value in row.items() -%}
    {%- set type = column_name_to_data_types.get(name | lower) -%}
    {%- if type is none -%}
      {%- set owner = 'expected output' if model.resource_type == 'unit_test' else "'%s'" % model.name -%}
      {%- do exceptions.raise_compiler_error("Invalid column name: '{0}' in unit test fixture for {1}.\nAccepted columns for {1} are: {2}".format(name | lower, owner, column_name_to_data_types | list)) -%}
    {%- endif -%}
    {%- do cells.update({name | lower: safe_cast(_value_literal(value, '' if value is string else type), type)}) -%}
  {%- endfor -%}
  {{ return(cells) }}
{%- endmacro %}

{% macro validate_fixture_rows(rows, row_number) -%}
  {{ return(adapter.dispatch('validate_fixture_rows', 'dbt')(rows, row_number)) }}
{%- endmacro %}
{% macro default__validate_fixture_rows(rows, row_number) %}{% endmacro %}

{% macro get_unit_test_sql(main_sql, expected_fixture_sql, expected_column_names) -%}
  {{ return(adapter.dispatch('get_unit_test_sql', 'dbt')(main_sql, expected_fixture_sql, expected_column_names)) }}
{%- endmacro %}

{# One union brings both sides to the same types, so that 1 equals 1.0. A project's get_expected_sql may read the CTE. #}
{% macro default__get_unit_test_sql(main_sql, expected_fixture_sql, expected_column_names) -%}
with dbt_internal_unit_test_actual as (
{{ main_sql }}
)
select {{ expected_column_names | join(', ') }}, 'actual' as actual_or_expected from dbt_internal_unit_test_actual
union all
select {{ expected_column_names | join(', ') }}, 'expected' as actual_or_expected from (
{{ expected_fixture_sql }}
) as _flowstone_expected
{%- endmacro %}

{# For a project's own `unit` materialization to call. #}
{% macro materialization_unit_default() -%}
  {%- set rows, types, quoted, names = config.get('expected_rows'), {}, {}, [] -%}
  {%- for column in adapter.get_column_schema_from_query(sql) -%}
    {%- do types.update({column.name | lower: column.data_type}) -%}
    {%- do quoted.update({column.name | lower: adapter.quote(column.name)}) -%}
  {%- endfor -%}
  {%- for name in _compared_columns(rows, types) %}{% do names.append(quoted[name]) %}{% endfor -%}
  {%- set query = get_unit_test_sql(sql, config.get('expected_sql') or get_expected_sql(rows, types, quoted), names) -%}
  {%- do _allow_query_size(query | length) -%}
  {%- call statement('main', fetch_result=true) %}{{ query }}{% endcall -%}
  {{ return({'relations': []}) }}
{%- endmacro %}

{# Fixtures are part of the query, and an engine may limit its length. #}
{% macro _allow_query_size(size) %}{% do adapter.dispatch('_allow_query_size', 'dbt')(size) %}{% endmacro %}
{% macro default___allow_query_size(size) %}{% endmacro %}
