{# Making, finding and changing tables, views and schemas. #}

{% macro create_schema(relation) -%}
  {{ return(adapter.dispatch('create_schema', 'dbt')(relation)) }}
{%- endmacro %}
{% macro default__create_schema(relation) -%}
  {%- do adapter.execute('create schema if not exists ' ~ relation.without_identifier().render()) -%}
{%- endmacro %}

{% macro drop_schema(relation) -%}
  {{ return(adapter.dispatch('drop_schema', 'dbt')(relation)) }}
{%- endmacro %}
{% macro default__drop_schema(relation) -%}
  {%- do adapter.execute('drop schema if exists ' ~ relation.without_identifier().render() ~ ' cascade') -%}
{%- endmacro %}

{% macro drop_schema_named(schema_name) -%}
  {{ return(adapter.dispatch('drop_schema_named', 'dbt')(schema_name)) }}
{%- endmacro %}
{% macro default__drop_schema_named(schema_name) -%}
  {%- do adapter.drop_schema(api.Relation.create(target.database, schema_name)) -%}
{%- endmacro %}

{# The macro that does the work gets only the arguments that it names, since overrides follow many versions of dbt. #}
{% macro create_table_as(temporary, relation, compiled_code, language='sql') -%}
  {%- if language != 'sql' -%}
    {%- do exceptions.raise_compiler_error("Models in the language '" ~ language ~ "' are not supported.") -%}
  {%- endif -%}
  {%- set create = adapter.dispatch('create_table_as', 'dbt') -%}
  {%- set layout = kwargs or (_table_layout(temporary) if _is_own_table(relation) else {}) -%}
  {%- set options = {} -%}
  {%- for name, value in dict(layout, language=language).items() if name in create.arguments %}{% do options.update({name: value}) %}{% endfor -%}
  {{ create(temporary, relation, compiled_code, **options) }}
{%- endmacro %}

{# Whether it is the node's table, or the draft of that. #}
{% macro _is_own_table(relation) -%}
  {{ return(this and relation.schema == this.schema and relation.identifier in (this.identifier, this.identifier ~ '__dbt_tmp', this.identifier ~ '__flowstone__dbt_tmp')) }}
{%- endmacro %}

{% macro get_create_table_as_sql(temporary, relation, sql) -%}
  {{ return(adapter.dispatch('get_create_table_as_sql', 'dbt')(temporary, relation, sql)) }}
{%- endmacro %}
{% macro default__get_create_table_as_sql(temporary, relation, sql) -%}
  {{ create_table_as(temporary, relation, sql) }}
{%- endmacro %}

{% macro create_view_as(relation, sql) -%}
  {{ return(adapter.dispatch('create_view_as', 'dbt')(relation, sql)) }}
{%- endmacro %}
{% macro default__create_view_as(relation, sql) -%}
{{ _preamble(sql) }}create view {{ relation.render() }} as (
{{ adapter.trim_statement(sql) }}
);
{%- endmacro %}

{% macro get_create_view_as_sql(relation, sql) -%}
  {{ return(adapter.dispatch('get_create_view_as_sql', 'dbt')(relation, sql)) }}
{%- endmacro %}
{% macro default__get_create_view_as_sql(relation, sql) -%}
  {{ create_view_as(relation, sql) }}
{%- endmacro %}

{# A header may make something that cannot be made twice. #}
{% macro _sql_header() -%}
  {{ '' if _header_has_run is defined else adapter.trim_statement(config.get('sql_header')) }}
{%- endmacro %}

{# What comes before a statement that holds the model's query: its `sql_header`, unless checking a contract has run that. #}
{% macro _preamble(sql) -%}
  {%- if _has_contract() -%}
    {%- do get_assert_columns_equivalent(sql) -%}
  {%- else -%}
    {%- set header = _sql_header() -%}
    {{ header ~ ';\n' if header }}
  {%- endif -%}
{%- endmacro %}

{% macro get_create_sql(relation, sql) -%}
  {{ return(adapter.dispatch('get_create_sql', 'dbt')(relation, sql)) }}
{%- endmacro %}
{% macro default__get_create_sql(relation, sql) -%}
  {{ get_create_view_as_sql(relation, sql) if relation.is_view else get_create_table_as_sql(false, relation, sql) }}
{%- endmacro %}

{% macro get_drop_sql(relation) -%}
  {{ return(adapter.dispatch('get_drop_sql', 'dbt')(relation)) }}
{%- endmacro %}
{% macro default__get_drop_sql(relation) -%}
  drop {{ relation.type }} if exists {{ relation.render() }} cascade
{%- endmacro %}

{% macro drop_relation(relation) -%}
  {{ return(adapter.dispatch('drop_relation', 'dbt')(relation)) }}
{%- endmacro %}
{% macro default__drop_relation(relation) -%}
  {%- do adapter.execute(get_drop_sql(relation)) -%}
  {%- do adapter.cache_dropped(relation) -%}
{%- endmacro %}

{% macro drop_relation_if_exists(relation) -%}
  {%- do adapter.drop_relation(relation) if relation is not none -%}
{%- endmacro %}

{% macro truncate_relation(relation) -%}
  {{ return(adapter.dispatch('truncate_relation', 'dbt')(relation)) }}
{%- endmacro %}
{% macro default__truncate_relation(relation) -%}
  {%- do adapter.execute('truncate table ' ~ relation.render(), auto_begin=true) -%}
{%- endmacro %}

{% macro rename_relation(from_relation, to_relation) -%}
  {{ return(adapter.dispatch('rename_relation', 'dbt')(from_relation, to_relation)) }}
{%- endmacro %}
{% macro default__rename_relation(from_relation, to_relation) -%}
  {%- do adapter.move_relation(from_relation, to_relation) -%}
{%- endmacro %}

{% macro load_relation(relation) -%}
  {{ return(load_cached_relation(relation)) }}
{%- endmacro %}

{% macro load_cached_relation(relation) -%}
  {{ return(adapter.get_relation(relation.database, relation.schema, relation.identifier)) }}
{%- endmacro %}

{% macro get_or_create_relation(database, schema, identifier, type) -%}
  {{ return(adapter.dispatch('get_or_create_relation', 'dbt')(database, schema, identifier, type)) }}
{%- endmacro %}
{% macro default__get_or_create_relation(database, schema, identifier, type) -%}
  {%- set found = adapter.get_relation(database, schema, identifier) -%}
  {{ return((found is not none, found or api.Relation.create(database, schema, identifier, type))) }}
{%- endmacro %}

{% macro make_intermediate_relation(base_relation, suffix='__dbt_tmp') -%}
  {{ return(adapter.dispatch('make_intermediate_relation', 'dbt')(base_relation, suffix)) }}
{%- endmacro %}
{% macro default__make_intermediate_relation(base_relation, suffix='__dbt_tmp') -%}
  {{ return(base_relation.replace_path(identifier=base_relation.identifier ~ suffix)) }}
{%- endmacro %}

{% macro make_temp_relation(base_relation, suffix='__dbt_tmp') -%}
  {{ return(adapter.dispatch('make_temp_relation', 'dbt')(base_relation, suffix)) }}
{%- endmacro %}
{% macro default__make_temp_relation(base_relation, suffix='__dbt_tmp') -%}
  {{ return(base_relation.replace_path(identifier=base_relation.identifier ~ suffix)) }}
{%- endmacro %}

{% macro make_backup_relation(base_relation, backup_relation_type, suffix='__dbt_backup') -%}
  {{ return(adapter.dispatch('make_backup_relation', 'dbt')(base_relation, backup_relation_type, suffix)) }}
{%- endmacro %}
{% macro default__make_backup_relation(base_relation, backup_relation_type, suffix='__dbt_backup') -%}
  {{ return(base_relation.replace_path(identifier=base_relation.identifier ~ suffix).incorporate(type=backup_relation_type)) }}
{%- endmacro %}

{% macro information_schema_name(database) -%}
  {{ return(adapter.dispatch('information_schema_name', 'dbt')(database)) }}
{%- endmacro %}
{% macro default__information_schema_name(database) -%}
  {{ database ~ '.' if database }}INFORMATION_SCHEMA
{%- endmacro %}
