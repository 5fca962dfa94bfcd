{# One batch of a microbatch model. `arg_dict.window` is the condition for its rows, and the staged rows all meet it. #}

{% macro get_incremental_microbatch_sql(arg_dict) -%}
  {{ return(adapter.dispatch('get_incremental_microbatch_sql', 'dbt')(arg_dict)) }}
{%- endmacro %}
{% macro duckdb__get_incremental_microbatch_sql(arg_dict) -%}
  {%- set predicates = arg_dict.incremental_predicates or [] -%}
delete from {{ arg_dict.target_relation }}
where {{ arg_dict.window }}
  {%- for predicate in ([predicates] if predicates is string else predicates) %}
  and ({{ predicate }}
  )
  {%- endfor %};
{{ get_insert_into_sql(arg_dict.target_relation, arg_dict.temp_relation, arg_dict.dest_columns) }}
{%- endmacro %}
