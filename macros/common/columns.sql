{# The columns of relations and queries. #}

{% macro get_columns_in_relation(relation) -%}
  {{ return(adapter.dispatch('get_columns_in_relation', 'dbt')(relation)) }}
{%- endmacro %}
{% macro default__get_columns_in_relation(relation) -%}
  {{ return(adapter.describe_relation(relation)) }}
{%- endmacro %}

{% macro get_column_schema_from_query(select_sql, select_sql_header=none) -%}
  {%- do adapter.execute(select_sql_header) if select_sql_header -%}
  {{ return(adapter.get_column_schema_from_query(select_sql)) }}
{%- endmacro %}

{% macro get_columns_in_query(select_sql) -%}
  {{ return(adapter.dispatch('get_columns_in_query', 'dbt')(select_sql)) }}
{%- endmacro %}
{% macro default__get_columns_in_query(select_sql) -%}
  {{ return(get_column_schema_from_query(select_sql) | map(attribute='name') | list) }}
{%- endmacro %}

{% macro get_empty_subquery_sql(select_sql, select_sql_header=none) -%}
  {{ return(adapter.dispatch('get_empty_subquery_sql', 'dbt')(select_sql, select_sql_header)) }}
{%- endmacro %}
{% macro default__get_empty_subquery_sql(select_sql, select_sql_header=none) -%}
  {{ select_sql_header or '' }}
  select * from (
  {{ adapter.trim_statement(select_sql) }}
  ) as no_rows limit 0
{%- endmacro %}

{% macro get_quoted_csv(column_names) -%}
  {% for name in column_names %}{{ ', ' if not loop.first }}{{ adapter.quote(name) }}{% endfor %}
{%- endmacro %}

{% macro get_seed_column_quoted_csv(model, column_names) -%}
  {% for name in column_names %}{{ ', ' if not loop.first }}{{ adapter.quote_seed_column(name, model.config.get('quote_columns')) }}{% endfor %}
{%- endmacro %}

{% macro alter_column_type(relation, column_name, new_column_type) -%}
  {{ return(adapter.dispatch('alter_column_type', 'dbt')(relation, column_name, new_column_type)) }}
{%- endmacro %}
{% macro default__alter_column_type(relation, column_name, new_column_type) -%}
  {%- do adapter.alter_columns(relation, retype=[api.Column(column_name, new_column_type)]) -%}
{%- endmacro %}

{% macro alter_relation_add_remove_columns(relation, add_columns=none, remove_columns=none) -%}
  {{ return(adapter.dispatch('alter_relation_add_remove_columns', 'dbt')(relation, add_columns, remove_columns)) }}
{%- endmacro %}
{% macro default__alter_relation_add_remove_columns(relation, add_columns=none, remove_columns=none) -%}
  {%- do adapter.alter_columns(relation, add=add_columns, drop=remove_columns) -%}
{%- endmacro %}

{# Each row holds the arguments of `api.Column`. #}
{% macro sql_convert_columns_in_relation(table) -%}
  {%- set described = [] -%}
  {%- for cells in table %}{% do described.append(api.Column(*cells)) %}{% endfor -%}
  {{ return(described) }}
{%- endmacro %}

{% macro get_list_of_column_names(columns) %}{{ return(columns | map(attribute='name') | list) }}{% endmacro %}

{% macro format_columns(columns) -%}
  {%- set described = [] -%}
  {%- for column in columns %}{% do described.append(adapter.dispatch('format_column', 'dbt')(column)) %}{% endfor -%}
  {{ return(described) }}
{%- endmacro %}
{% macro default__format_column(column) -%}
  {{ return(dict(name=column.name, data_type=column.dtype, formatted='%s %s' % (column.name | lower, column.dtype))) }}
{%- endmacro %}
