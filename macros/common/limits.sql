{# The first rows of a query, for `show` and a test's `limit`. #}

{% macro get_limit_subquery_sql(sql, limit) -%}
  {{ return(adapter.dispatch('get_limit_subquery_sql', 'dbt')(sql, limit)) }}
{%- endmacro %}
{% macro default__get_limit_subquery_sql(sql, limit) -%}
  {{ sql if limit is none else 'select * from (\n%s\n) as limited limit %s' % (sql, limit) }}
{%- endmacro %}

{% macro get_show_sql(compiled_code, sql_header, limit) -%}
  {{ sql_header ~ '\n' if sql_header }}{{ get_limit_subquery_sql(compiled_code, limit) }}
{%- endmacro %}
