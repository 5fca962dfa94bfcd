{# Databases, views, and changes to relations that exist. A schema of dbt's is a database here. #}

{% macro clickhouse__generate_database_name(custom_database_name=none, node=none) %}{{ return('') }}{% endmacro %}

{# For a project's own SQL. The statements that build a node get their clause as they are sent. #}
{% macro on_cluster_clause(relation=none, force_sync=false) -%}
  {%- set disabled = model and model.config and model.config.get('disable_on_cluster') | string | lower == 'true' -%}
  {%- if adapter.should_on_cluster() and not disabled -%}
    {{ ' on cluster %s %s' % (adapter.get_clickhouse_cluster_name(), 'sync ' if force_sync else '') }}
  {%- endif -%}
{%- endmacro %}

{# A database is on every host, whatever its engine and its models say. Only Cloud sees to that by itself. #}
{% macro _database_on_cluster(relation) -%}
  {%- set everywhere = _cluster() and not (target.database_engine or '').startswith('Shared') -%}
  {{ relation.without_identifier().render() }}{{ ' on cluster ' ~ adapter.quote(_cluster()) if everywhere }}
{%- endmacro %}

{% macro clickhouse__create_schema(relation) -%}
  {%- do adapter.execute('create database if not exists %s %s' % (_database_on_cluster(relation), adapter.clickhouse_db_engine_clause())) -%}
{%- endmacro %}

{% macro clickhouse__drop_schema(relation) -%}
  {%- do adapter.execute('drop database if exists ' ~ _database_on_cluster(relation)) -%}
{%- endmacro %}

{# A view keeps only the settings that are inside its query, and the query may have a `settings` clause already. #}
{% macro clickhouse__create_view_as(relation, sql) -%}
  {%- set own = _dict_config('settings') if config.get('materialized') == 'view' else {} -%}
  {%- set settings = _settings_clause(dict(own, **_dict_config('query_settings'))) -%}
{{ _preamble(sql) }}create or replace view {{ relation.render() }}{{ get_sql_security_clause(relation) }} as {{ 'select * from ' if settings }}(
{{ adapter.trim_statement(sql) }}
){{ settings }};
{%- endmacro %}

{# A view's `sql security` clause with a space in front, or nothing if the model sets none. #}
{% macro get_sql_security_clause(relation=none) -%}
  {%- set security = config.get('sql_security') -%}
  {%- if security == 'definer' -%}
    {%- if not config.require('definer') -%}
      {%- do exceptions.raise_compiler_error('Invalid config parameter `definer`. No value was provided.') -%}
    {%- endif -%}
    {{ ' definer = %s sql security definer' % config.get('definer') }}
  {%- elif security == 'invoker' -%}
    {{ ' sql security invoker' }}
  {%- elif security -%}
    {%- do exceptions.raise_compiler_error('Invalid config parameter `sql_security`. Got: `%s`, but only definer | invoker allowed.' % (security,)) -%}
  {%- endif -%}
{%- endmacro %}

{% macro clickhouse__get_drop_sql(relation) -%}
  drop {{ 'dictionary' if relation.type == 'dictionary' else 'table' }} if exists {{ relation.render() }}
{%- endmacro %}

{# As in dbt, what has the new name is dropped. #}
{% macro clickhouse__rename_relation(from_relation, to_relation, obj_type='table') -%}
  {%- do drop_relation_if_exists(load_cached_relation(to_relation)) -%}
  {%- do adapter.move_relation(from_relation, to_relation) -%}
{%- endmacro %}

{% macro exchange_tables_atomic(old_relation, target_relation, obj_types='TABLES') -%}
  {%- do adapter.execute('exchange %s %s and %s%s' % (obj_types, old_relation, target_relation, on_cluster_clause(target_relation))) -%}
{%- endmacro %}
