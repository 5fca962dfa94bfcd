{# The steps of a snapshot under dbt's names, for a project's own materialization and for overrides. The built-in
   materialization takes them only if the project overrides one. #}

{% macro snapshot_staging_table(strategy, source_sql, target_relation) -%}
  {{ return(adapter.dispatch('snapshot_staging_table', 'dbt')(strategy, source_sql, target_relation)) }}
{%- endmacro %}

{# A row for each version to begin ('insert'), and one with the id of each to end ('update' or 'delete'). #}
{% macro default__snapshot_staging_table(strategy, source_sql, target_relation) -%}
  {%- set first_versions = dbt.default__build_snapshot_table(strategy, adapter.trim_statement(source_sql)) -%}
  {{ adapter.snapshot_changes_sql(strategy, first_versions, target_relation) if execute }}
{%- endmacro %}

{% macro snapshot_merge_sql(target, source, insert_cols) -%}
  {{ return(adapter.dispatch('snapshot_merge_sql', 'dbt')(target, source, insert_cols)) }}
{%- endmacro %}
{% macro default__snapshot_merge_sql(target, source, insert_cols) -%}
  {{ adapter.snapshot_merge_sql(target, source, insert_cols) if execute }}
{%- endmacro %}

{# dbt passes the arguments of snapshot_merge_sql by name, so an override may declare them in any order. #}
{% macro _merge_staged(target, source, insert_cols) -%}
  {{ return(snapshot_merge_sql(target=target, source=source, insert_cols=insert_cols)) }}
{%- endmacro %}

{% macro _key_aliases(unique_key) -%}
  {%- if unique_key is string %}{{ return(['dbt_unique_key']) }}{% endif -%}
  {%- set aliases = [] -%}
  {%- for part in unique_key %}{% do aliases.append('dbt_unique_key_%d' % loop.index) %}{% endfor -%}
  {{ return(aliases) }}
{%- endmacro %}

{# Gives one column for each entry of the unique_key. An entry that lists several parts is joined into one text. #}
{% macro unique_key_fields(unique_key) -%}
  {%- for entry, alias in zip([unique_key] if unique_key is string else unique_key, _key_aliases(unique_key)) -%}
    {%- set parts = adapter.split_sql_list(entry) -%}
    {{ ', ' if not loop.first }}{{ parts[0] if parts | length == 1 else _joined_as_text(parts, _optional_text_type()) }} as {{ alias }}
  {%- endfor -%}
{%- endmacro %}

{% macro unique_key_join_on(unique_key, identifier, from_identifier) -%}
  {%- for alias in _key_aliases(unique_key) -%}
    {{ ' and ' if not loop.first }}{{ identifier }}.{{ alias }} is not distinct from {{ from_identifier }}.{{ alias }}
  {%- endfor -%}
{%- endmacro %}

{% macro unique_key_is_null(unique_key, identifier) %}{{ identifier }}.{{ _key_aliases(unique_key)[0] }} is null{% endmacro %}
{% macro unique_key_is_not_null(unique_key, identifier) %}{{ identifier }}.{{ _key_aliases(unique_key)[0] }} is not null{% endmacro %}

{% macro _adapter_valid_snapshot_target(relation, column_names=none) -%}
  {%- do adapter.assert_valid_snapshot_target_given_strategy(relation, column_names, {}) -%}
{%- endmacro %}

{% macro _adapter_assert_valid_snapshot_target_given_strategy(relation, column_names, strategy) -%}
  {%- do adapter.check_snapshot_table(relation, column_names or {}, strategy.get('hard_deletes') == 'new_record') if execute -%}
{%- endmacro %}

{% macro get_snapshot_get_time_data_type() -%}
  {{ return(_snapshot_columns(snapshot_get_time() ~ ' as _time', 'select 1')[0].dtype) }}
{%- endmacro %}

{% macro get_updated_at_column_data_type(snapshot_sql) -%}
  {%- set columns = adapter.get_column_schema_from_query(snapshot_sql) -%}
  {%- for column in columns if column.name | lower == 'dbt_updated_at' %}{{ return(column.dtype) }}{% endfor -%}
  {{ return(none) }}
{%- endmacro %}

{% macro check_time_data_types(sql) -%}
  {%- set clock, own = get_snapshot_get_time_data_type(), get_updated_at_column_data_type(sql) -%}
  {%- do exceptions.warn_snapshot_timestamp_data_types(clock, own) if own and own != clock -%}
{%- endmacro %}
