{# DuckDB's part of common/snapshot_steps.sql, and the names that the steps have in dbt-duckdb. #}

{% macro build_snapshot_staging_table(strategy, sql, target_relation) -%}
  {%- set place = duckdb__dispatch_temporary_relation(target_relation) -%}
  {%- set changes = adapter.trim_statement(snapshot_staging_table(strategy, sql, target_relation)) -%}
  {#- Not create_table_as: the snapshot's contract and options do not describe this table. -#}
  {%- call statement('build_snapshot_staging_relation') -%}
create {{ 'temporary ' if place.temporary }}table {{ place.relation.render() }} as (
{{ changes }}
)
  {%- endcall -%}
  {{ return(place.relation) }}
{%- endmacro %}

{% macro duckdb__snapshot_merge_sql(target, source, insert_cols) %}{{ dbt.default__snapshot_merge_sql(target, source, insert_cols) }}{% endmacro %}
{% macro duckdb__post_snapshot(temporary_relation) %}{% do adapter.execute('drop table if exists ' ~ temporary_relation) %}{% endmacro %}
{% macro duckdb__create_columns(relation, columns) %}{{ dbt.default__create_columns(relation, columns) }}{% endmacro %}

{# A condition that is false, or else stops the statement. #}
{% macro _fail_if(condition, message) %}case when {{ condition }} then error({{ _literal(message) }}) else false end{% endmacro %}

{% macro _optional_text_type() %}varchar{% endmacro %}
