{# Questions about the database, answered as tables, and the methods of `adapter` that are macros: `_adapter_x` is
   `adapter.x`. #}

{% macro list_schemas(database) -%}
  {{ return(adapter.dispatch('list_schemas', 'dbt')(database)) }}
{%- endmacro %}
{% macro default__list_schemas(database) -%}
  {{ return(adapter.make_result(['schema_name'], (adapter.list_schemas(database) or []) | batch(1))) }}
{%- endmacro %}

{% macro check_schema_exists(information_schema, schema) -%}
  {{ return(adapter.dispatch('check_schema_exists', 'dbt')(information_schema, schema)) }}
{%- endmacro %}
{% macro default__check_schema_exists(information_schema, schema) -%}
  {{ return(adapter.make_result(['count'], [[adapter.check_schema_exists(information_schema.database, schema) | int]])) }}
{%- endmacro %}

{% macro list_relations_without_caching(schema_relation) -%}
  {{ return(adapter.dispatch('list_relations_without_caching', 'dbt')(schema_relation)) }}
{%- endmacro %}
{# An engine with no level above schemas has no column for it. #}
{% macro default__list_relations_without_caching(schema_relation) -%}
  {%- set names = ['database', 'name', 'schema', 'type'][(0 if schema_relation.include_policy.database else 1):] -%}
  {%- set rows = [] -%}
  {%- for relation in adapter.list_relations_without_caching(schema_relation) -%}
    {%- do rows.append([relation.database, relation.name, relation.schema, relation.type][-(names | length):]) -%}
  {%- endfor -%}
  {{ return(adapter.make_result(names, rows)) }}
{%- endmacro %}

{% macro validate_sql(sql) -%}
  {{ return(adapter.dispatch('validate_sql', 'dbt')(sql)) }}
{%- endmacro %}
{% macro default__validate_sql(sql) -%}
  {%- call statement('validate_sql') %}explain {{ sql }}{% endcall -%}
  {{ return(load_result('validate_sql')) }}
{%- endmacro %}

{% macro _adapter_get_columns_in_table(schema, identifier) -%}
  {{ return(adapter.get_columns_in_relation(api.Relation.create(target.database, schema, identifier))) }}
{%- endmacro %}

{% macro _adapter_cache_renamed(from_relation, to_relation) -%}
  {%- do adapter.cache_dropped(from_relation) -%}
  {%- do adapter.cache_added(to_relation.incorporate(type=from_relation.type or to_relation.type)) -%}
{%- endmacro %}

{% macro _adapter_standardize_grants_dict(grants_table) -%}
  {%- set grants = {} -%}
  {%- for row in grants_table %}{% do grants.setdefault(row.privilege_type, []).append(row.grantee) %}{% endfor -%}
  {{ return(grants) }}
{%- endmacro %}
