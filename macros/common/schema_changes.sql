{# `on_schema_change` for a project's own materializations. `adapter.fit_columns` decides, by the rules of the built-in one. #}

{% macro incremental_validate_on_schema_change(on_schema_change, default='ignore') -%}
  {%- set known = ['fail', 'ignore', 'append_new_columns', 'sync_all_columns'] -%}
  {%- if on_schema_change and on_schema_change not in known -%}
    {%- do exceptions.raise_compiler_error("`on_schema_change` is '%s', but must be one of: %s." % (on_schema_change, known | join(', '))) -%}
  {%- endif -%}
  {{ return(on_schema_change or default) }}
{%- endmacro %}

{% macro diff_columns(source_columns, target_columns) -%}
  {{ return(source_columns | rejectattr('name', 'in', target_columns | map(attribute='name') | list) | list) }}
{%- endmacro %}

{% macro diff_column_data_types(source_columns, target_columns) -%}
  {{ return(adapter.dispatch('diff_column_data_types', 'dbt')(source_columns, target_columns)) }}
{%- endmacro %}
{% macro default__diff_column_data_types(source_columns, target_columns) -%}
  {%- set changed = [] -%}
  {%- for new in source_columns -%}
    {%- for old in target_columns if old.name == new.name and old.data_type != new.data_type -%}
      {%- do changed.append({'column_name': new.name, 'new_type': new.data_type}) -%}
    {%- endfor -%}
  {%- endfor -%}
  {{ return(changed) }}
{%- endmacro %}

{% macro check_for_schema_changes(source_relation, target_relation) -%}
  {{ return(adapter.dispatch('check_for_schema_changes', 'dbt')(source_relation, target_relation)) }}
{%- endmacro %}
{# A column gets a new type only if that changes none of the table's values, and holds all of the source's. #}
{% macro default__check_for_schema_changes(source_relation, target_relation) -%}
  {%- set new = adapter.get_columns_in_relation(source_relation) -%}
  {%- set old = adapter.get_columns_in_relation(target_relation) -%}
  {%- set fit = adapter.fit_columns('sync_all_columns', source_relation, target_relation) if execute else dict(add=[], retype=[], drop=[]) -%}
  {%- set changes = dict(source_not_in_target=fit.add, target_not_in_source=fit.drop, new_target_types=diff_column_data_types(fit.retype, old)) -%}
  {{ return(dict(changes, schema_changed=changes.values() | select | list != [], source_columns=new, target_columns=old)) }}
{%- endmacro %}

{% macro sync_column_schemas(on_schema_change, target_relation, schema_changes_dict) -%}
  {{ return(adapter.dispatch('sync_column_schemas', 'dbt')(on_schema_change, target_relation, schema_changes_dict)) }}
{%- endmacro %}
{% macro default__sync_column_schemas(on_schema_change, target_relation, schema_changes_dict) -%}
  {%- set changes = schema_changes_dict -%}
  {%- if on_schema_change == 'append_new_columns' -%}
    {%- do alter_relation_add_remove_columns(target_relation, changes.source_not_in_target) -%}
  {%- elif on_schema_change == 'sync_all_columns' -%}
    {%- do alter_relation_add_remove_columns(target_relation, changes.source_not_in_target, changes.target_not_in_source) -%}
    {%- for change in changes.new_target_types -%}
      {%- do alter_column_type(target_relation, change.column_name, change.new_type) -%}
    {%- endfor -%}
  {%- endif -%}
{%- endmacro %}

{# Gives the columns to write, or nothing under `ignore`, where the caller takes the table's. #}
{% macro process_schema_changes(on_schema_change, source_relation, target_relation) -%}
  {{ return(adapter.dispatch('process_schema_changes', 'dbt')(on_schema_change, source_relation, target_relation)) }}
{%- endmacro %}
{% macro default__process_schema_changes(on_schema_change, source_relation, target_relation) -%}
  {%- set changes = check_for_schema_changes(source_relation, target_relation) if execute and on_schema_change != 'ignore' else {} -%}
  {%- if changes.get('schema_changed') -%}
    {%- do adapter.fit_columns('fail', source_relation, target_relation) if on_schema_change == 'fail' -%}
    {%- do sync_column_schemas(on_schema_change, target_relation, changes) -%}
  {%- endif -%}
  {%- do adapter.expand_target_column_types(source_relation, target_relation) -%}
  {{ return(changes.get('source_columns', {})) }}
{%- endmacro %}
