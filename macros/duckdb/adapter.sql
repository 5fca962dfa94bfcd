{# The methods of `adapter` that only DuckDB has: `_adapter_x` is `adapter.x`. #}

{# The profile's entry for the relation's database: the target itself, or one of its `attach`. #}
{% macro _catalog_of(relation) -%}
  {%- set name = (relation.database or target.database) | lower -%}
  {%- for entry in target.attach or [] -%}
    {%- if (entry.alias or entry.path.split(':')[-1].split('/')[-1].split('.')[0]) | lower | trim('"') == name %}{{ return(entry) }}{% endif -%}
  {%- endfor -%}
  {{ return(target if name == target.database | lower else {}) }}
{%- endmacro %}

{% macro _has_capability(relation, name) %}{{ return(true if (_catalog_of(relation).capabilities or {})[name] else false) }}{% endmacro %}

{% macro _adapter_is_motherduck() %}{{ return(target.path.startswith(('md:', 'motherduck:'))) }}{% endmacro %}

{% macro _adapter_is_ducklake(relation) -%}
  {%- set catalog = _catalog_of(relation) if relation else {} -%}
  {{ return(true if catalog.is_ducklake or catalog.type == 'ducklake' or (catalog.path or '').startswith('ducklake:') else false) }}
{%- endmacro %}

{% macro _adapter_catalog_supports_native_partitioned_by(relation) %}{{ return(_has_capability(relation, 'native_partitioned_by')) }}{% endmacro %}
{% macro _adapter_uses_remote_temp_schema(relation) %}{{ return(_has_capability(relation, 'uses_remote_temp_schema')) }}{% endmacro %}
{% macro _adapter_catalog_supports_drop_cascade(relation) %}{{ return(not adapter.is_ducklake(relation)) }}{% endmacro %}
{% macro _adapter_catalog_supports_rename(relation) %}{{ return(true) }}{% endmacro %}
{% macro _adapter_catalog_supports_transactions(relation) %}{{ return(true) }}{% endmacro %}
{% macro _adapter_use_ducklake_table_workarounds(relation) %}{{ return(false) }}{% endmacro %}
{% macro _adapter_disable_transactions() %}{{ return(false) }}{% endmacro %}
{% macro _adapter_ensure_transaction() %}{% do adapter.execute('select 1', auto_begin=true) %}{% endmacro %}

{% macro _adapter_valid_incremental_strategies() %}{{ return(['append', 'delete+insert', 'merge', 'microbatch']) }}{% endmacro %}
{% macro _adapter_batch_id_for_model(model) %}{{ (model.get('batch') or {}).get('id', '') }}{% endmacro %}

{% macro _adapter_get_temp_relation_path(model, batch_id='') -%}
  {%- set parts = [model.identifier, local_md5(model.schema ~ invocation_id), batch_id] -%}
  {{ return({'database': model.database, 'schema': 'dbt_temp', 'identifier': parts | select | join('__')}) }}
{%- endmacro %}

{% macro _adapter_get_binding_char() %}?{% endmacro %}
{% macro duckdb__get_binding_char() %}?{% endmacro %}
{% macro _adapter_get_seed_file_path(model) %}{{ model.root_path }}/{{ model.original_file_path }}{% endmacro %}

{# A date among the bindings is written as text in any case. #}
{% macro _adapter_convert_datetimes_to_strs(table) %}{{ return(table) }}{% endmacro %}

{% macro duckdb_escape_comment(comment) %}'{{ adapter.escape_sql_string(comment) }}'{% endmacro %}
