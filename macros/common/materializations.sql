{# The built-in materializations, for a project's own to call. #}

{% macro _materialize(name) -%}
  {%- if _builtin_materialization is undefined -%}
    {%- do exceptions.raise_compiler_error("The built-in materialization '%s' can only be called from a materialization." % name) -%}
  {%- endif -%}
  {{ return(_builtin_materialization(name)) }}
{%- endmacro %}

{% macro materialization_view_default() %}{{ return(_materialize('view')) }}{% endmacro %}
{% macro materialization_table_default() %}{{ return(_materialize('table')) }}{% endmacro %}
{% macro materialization_incremental_default() %}{{ return(_materialize('incremental')) }}{% endmacro %}
{% macro materialization_materialized_view_default() %}{{ return(_materialize('materialized_view')) }}{% endmacro %}
{% macro materialization_seed_default() %}{{ return(_materialize('seed')) }}{% endmacro %}
{% macro materialization_snapshot_default() %}{{ return(_materialize('snapshot')) }}{% endmacro %}
{% macro materialization_test_default() %}{{ return(_materialize('test')) }}{% endmacro %}

{% macro create_or_replace_view() %}{{ return(_materialize('view')) }}{% endmacro %}

{% macro handle_existing_table(full_refresh, old_relation) -%}
  {{ return(adapter.dispatch('handle_existing_table', 'dbt')(full_refresh, old_relation)) }}
{%- endmacro %}
{% macro default__handle_existing_table(full_refresh, old_relation) %}{% do adapter.drop_relation(old_relation) %}{% endmacro %}

{% macro is_core_v2() %}{{ return(false) }}{% endmacro %}
