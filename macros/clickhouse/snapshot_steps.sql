{# ClickHouse's part of common/snapshot_steps.sql, and the names that the steps have in dbt-clickhouse. #}

{% macro build_snapshot_staging_table(strategy, sql, target_relation) -%}
  {%- set staging = make_temp_relation(target_relation) -%}
  {%- set changes = adapter.trim_statement(snapshot_staging_table(strategy, sql, target_relation)) -%}
  {#- Not create_table_as: the snapshot's engine or TTL could merge or delete these rows. -#}
  {%- call statement('build_snapshot_staging_relation') -%}
{{ get_drop_sql(staging) }};
{{ _create_work_table(staging, changes) }}{{ _settings_clause(_dict_config('query_settings')) }}
  {%- endcall -%}
  {{ return(staging) }}
{%- endmacro %}

{# As in dbt-clickhouse, the call itself writes, and what it gives is a statement that does nothing. #}
{% macro clickhouse__snapshot_merge_sql(target, source, insert_cols) -%}
  {%- do adapter.merge_snapshot(target, source, insert_cols) if execute -%}
  select 1;
{%- endmacro %}

{% macro clickhouse__post_snapshot(staging_relation) %}{% do adapter.execute(get_drop_sql(staging_relation)) %}{% endmacro %}

{% macro clickhouse__snapshot_staging_table(strategy, source_sql, target_relation) -%}
  {%- set by_clock = 'now()' in strategy.updated_at -%}
  {%- set stage = clickhouse__snapshot_staging_table_check_strategy if by_clock else clickhouse__snapshot_staging_table_timestamp_strategy -%}
  {{ stage(strategy, source_sql, target_relation) }}
{%- endmacro %}
{% macro clickhouse__snapshot_staging_table_check_strategy(strategy, source_sql, target_relation) -%}
  {{ dbt.default__snapshot_staging_table(strategy, source_sql, target_relation) }}
{%- endmacro %}
{% macro clickhouse__snapshot_staging_table_timestamp_strategy(strategy, source_sql, target_relation) -%}
  {{ dbt.default__snapshot_staging_table(strategy, source_sql, target_relation) }}
{%- endmacro %}

{# A condition that is false, or else stops the statement. #}
{% macro _fail_if(condition, message) %}throwIf({{ condition }}, {{ _literal(message) }}) = 1{% endmacro %}

{% macro _optional_text_type() %}Nullable(String){% endmacro %}
