{# Data tests. The names of the result columns are those that `store_failures` tables have under dbt. #}

{% test unique(model, column_name) -%}
  {{ adapter.dispatch('test_unique', 'dbt')(model, column_name) }}
{%- endtest %}
{% macro default__test_unique(model, column_name) -%}
select unique_field, count(*) as n_records
from (select {{ column_name }} as unique_field from {{ model }}) as tested
where unique_field is not null
group by unique_field
having count(*) > 1
{%- endmacro %}

{% test not_null(model, column_name) -%}
  {{ adapter.dispatch('test_not_null', 'dbt')(model, column_name) }}
{%- endtest %}
{% macro default__test_not_null(model, column_name) -%}
select {{ '*' if should_store_failures() else column_name }}
from {{ model }}
where {{ column_name }} is null
{%- endmacro %}

{% test accepted_values(model, column_name, values, quote=true) -%}
  {{ adapter.dispatch('test_accepted_values', 'dbt')(model, column_name, values, quote) }}
{%- endtest %}
{% macro default__test_accepted_values(model, column_name, values, quote=true) -%}
select value_field, count(*) as n_records
from (select {{ column_name }} as value_field from {{ model }}) as tested
where value_field is not null and value_field not in (
  {%- for value in values %}{{ ', ' if not loop.first }}{{ _accepted_literal(value) if quote else value }}{% endfor -%}
)
group by value_field
{%- endmacro %}

{# dbt pastes a value between quotes, so projects double the quotes inside it. Both spellings mean one quote. #}
{% macro _accepted_literal(value) -%}
  '{{ adapter.escape_sql_string(value | replace("''", "'")) }}'
{%- endmacro %}

{% test relationships(model, column_name, to, field) -%}
  {{ adapter.dispatch('test_relationships', 'dbt')(model, column_name, to, field) }}
{%- endtest %}
{% macro default__test_relationships(model, column_name, to, field) -%}
select from_field
from (select {{ column_name }} as from_field from {{ model }}) as child
where from_field is not null
  and not exists (select 1 from (select {{ field }} as to_field from {{ to }}) as parent where to_field = from_field)
{%- endmacro %}

{% macro should_store_failures() -%}
  {%- set own = config.get('store_failures') -%}
  {{ return(flags.STORE_FAILURES if own is none else own) }}
{%- endmacro %}

{% macro get_where_subquery(relation) -%}
  {{ return(adapter.dispatch('get_where_subquery', 'dbt')(relation)) }}
{%- endmacro %}
{% macro default__get_where_subquery(relation) -%}
  {%- set condition = config.get('where') -%}
  {{ return('(select * from %s where %s) dbt_subquery' % (relation, condition) if condition else relation) }}
{%- endmacro %}

{% macro get_test_sql(main_sql, fail_calc, warn_if, error_if, limit) -%}
  {{ return(adapter.dispatch('get_test_sql', 'dbt')(main_sql, fail_calc, warn_if, error_if, limit)) }}
{%- endmacro %}
{% macro default__get_test_sql(main_sql, fail_calc, warn_if, error_if, limit) -%}
select {{ fail_calc }} as failures, {{ fail_calc }} {{ warn_if }} as should_warn, {{ fail_calc }} {{ error_if }} as should_error
from (
{{ get_limit_subquery_sql(main_sql, limit) }}
) as dbt_internal_test
{%- endmacro %}
