{# The methods of `adapter` that only ClickHouse has: `_adapter_x` is `adapter.x`. #}

{% macro _cluster() %}{{ return((target.cluster or '') | trim) }}{% endmacro %}
{% macro _adapter_get_clickhouse_cluster_name() %}{{ return('"%s"' % _cluster() if _cluster() else none) }}{% endmacro %}

{% macro _adapter_should_on_cluster(materialized='', engine='') -%}
  {{ return(_cluster() != '' and not (target.database_engine or '').startswith(('Replicated', 'Shared'))) }}
{%- endmacro %}

{% macro _adapter_get_clickhouse_local_suffix() -%}
  {%- set suffix = target.get('local_suffix', 'local') or '' -%}
  {{ '_' if suffix and not suffix.startswith('_') }}{{ suffix }}
{%- endmacro %}

{% macro _adapter_get_clickhouse_local_db_prefix() -%}
  {%- set prefix = target.get('local_db_prefix') or '' -%}
  {{ prefix }}{{ '_' if prefix and not prefix.endswith('_') }}
{%- endmacro %}

{% macro _adapter_clickhouse_db_engine_clause() -%}
  {{ 'engine = ' ~ target.database_engine if target.database_engine }}
{%- endmacro %}

{% macro _adapter_is_before_version(version) %}{{ return(execute and not _server_has_reached(version)) }}{% endmacro %}
{% macro _adapter_is_at_or_after_version(version) %}{{ return(execute and _server_has_reached(version)) }}{% endmacro %}

{% macro _server_has_reached(version) -%}
  {%- set own = run_query('select version()').rows[0][0] -%}
  {{ return(own.split('.') | map('int') | list >= (version | string).split('.') | map('int') | list) }}
{%- endmacro %}

{% macro _adapter_supports_atomic_exchange() %}{{ return(adapter.can_exchange(target.schema, 'table')) }}{% endmacro %}

{% macro _adapter_can_exchange(schema, rel_type) -%}
  {%- set query = "select 1 from system.databases where engine in ('Atomic', 'Replicated', 'Shared') and name = " ~ _literal(schema) -%}
  {{ return(execute and rel_type == 'table' and run_query(query) | length > 0) }}
{%- endmacro %}

{% macro _adapter_calculate_incremental_strategy(strategy) -%}
  {%- set usual = 'delete_insert' if target.use_lw_deletes else 'legacy' -%}
  {{ strategy | replace('+', '_') if strategy and strategy != 'default' else usual }}
{%- endmacro %}

{% macro _adapter_get_model_settings(model, engine='MergeTree') -%}
  {{ _settings_clause(_table_settings(model.config, engine)) ~ '\n' }}
{%- endmacro %}

{% macro _adapter_get_model_query_settings(model) -%}
  {%- set clause = _settings_clause(model.config.get('query_settings')) -%}
  {{ clause ~ '\n' if clause }}
{%- endmacro %}

{% macro _adapter_filter_settings_by_engine(settings, engine) %}{{ return(_table_settings({'settings': settings}, engine)) }}{% endmacro %}

{% macro _adapter_format_columns(columns) -%}
  {%- set described = [] -%}
  {%- for column in columns %}{% do described.append(dict(name=column.name, data_type=column.data_type)) %}{% endfor -%}
  {{ return(described) }}
{%- endmacro %}

{% macro _adapter_get_ch_database(schema) -%}
  {{ return(dict(clickhouse__get_database(schema).rows | first or {}) or none if execute else none) }}
{%- endmacro %}

{% macro clickhouse__get_database(database) -%}
  {{ return(run_query('select name, engine, comment from system.databases where name = ' ~ _literal(database))) }}
{%- endmacro %}
