{# The names that the built-in materializations have in dbt-duckdb. #}

{% macro materialization_view_duckdb() %}{{ return(_materialize('view')) }}{% endmacro %}
{% macro materialization_table_duckdb() %}{{ return(_materialize('table')) }}{% endmacro %}
{% macro materialization_incremental_duckdb() %}{{ return(_materialize('incremental')) }}{% endmacro %}
{% macro materialization_external_duckdb() %}{{ return(_materialize('external')) }}{% endmacro %}
{% macro materialization_table_function_duckdb() %}{{ return(_materialize('table_function')) }}{% endmacro %}
