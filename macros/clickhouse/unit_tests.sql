{# ClickHouse's part of common/unit_tests.sql. #}

{% macro materialization_unit_clickhouse() %}{{ return(dbt.materialization_unit_default()) }}{% endmacro %}

{# A query has fewer elements than characters, and a short one fits the server's defaults. No limit is lowered. #}
{% macro clickhouse___allow_query_size(size) -%}
  {%- if size > 50000 -%}
    {%- set limits = "select name from system.settings where name in ('max_query_size', 'max_ast_elements', 'max_expanded_ast_elements')" -%}
    {%- for row in run_query('%s and not readonly and toUInt64OrZero(value) between 1 and %d' % (limits, 4 * size)) -%}
      {%- do adapter.execute('set %s = %d' % (row[0], 4 * size)) -%}
    {%- endfor -%}
  {%- endif -%}
{%- endmacro %}

{# A `unit` materialization learns the model's types from a table that it looks for under this name. dbt-clickhouse's
   also counts on this macro to make it. #}
{% macro clickhouse__get_create_table_as_sql(temporary, relation, sql) -%}
  {%- if not temporary or model.resource_type != 'unit_test' -%}
    {{ return(dbt.default__get_create_table_as_sql(temporary, relation, sql)) }}
  {%- endif -%}
  {%- do adapter.execute('%s;\n%s' % (get_drop_sql(relation), _create_work_table(relation, adapter.trim_statement(sql)))) -%}
  select 1
{%- endmacro %}
