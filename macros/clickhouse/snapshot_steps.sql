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

{# Readers see all of the changes or none: the next state of the table is built beside it. #}
{% macro clickhouse__snapshot_merge_sql(target, source, insert_cols) -%}
  {%- set names = _configured_meta_names() -%}
  {%- set draft = target.derivative('__flowstone__dbt_new_data', 'table') -%}
  {%- set end = 'kept.' ~ names.dbt_valid_to -%}
  {%- set columns = adapter.get_columns_in_relation(target) | map(attribute='name') | list -%}
{{ get_drop_sql(draft) }};
create table {{ draft.render() }} as {{ target.render() }};
insert into {{ draft.render() }} ({{ get_quoted_csv(columns) }})
select {% for name in columns -%}
  {{ ', ' if not loop.first }}
  {%- if name == names.dbt_valid_to | trim('"`') -%}
    if(coalesce(_flowstone_ends, 0) = 1 and {{ _is_current_version(end) }}, _flowstone_end, {{ end }})
  {%- else -%}
    kept.{{ adapter.quote(name) }}
  {%- endif -%}
{%- endfor %}
from {{ target.render() }} as kept left join {{ _staged_endings(source) }} on kept.{{ names.dbt_scd_id }} = _flowstone_id
settings max_partitions_per_insert_block = 0;
{{ _insert_staged(draft, source, insert_cols) }} settings max_partitions_per_insert_block = 0;
exchange tables {{ draft.render() }} and {{ target.render() }};
{{ get_drop_sql(draft) }};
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
