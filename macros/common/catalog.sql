{# What `docs generate` asks of one database: a row for each column of each table and view. #}

{% macro get_catalog(information_schema, schemas) -%}
  {{ return(adapter.dispatch('get_catalog', 'dbt')(information_schema, schemas)) }}
{%- endmacro %}

{% macro get_catalog_relations(information_schema, relations) -%}
  {{ return(adapter.dispatch('get_catalog_relations', 'dbt')(information_schema, relations)) }}
{%- endmacro %}

{% macro default__get_catalog(information_schema, schemas) -%}
  {%- set relations = [] -%}
  {%- for schema in schemas %}{% do relations.append(api.Relation.create(schema=schema)) %}{% endfor -%}
  {{ return(get_catalog_relations(information_schema, relations)) }}
{%- endmacro %}

{# A condition on two columns. A relation with no identifier stands for its whole schema. #}
{% macro _is_among(relations, schema_column, name_column, fold='') -%}
  {%- set equals = fold ~ "(%s) = " ~ fold ~ "('%s')" -%}
  (false
  {%- for relation in relations %}
    or {{ equals % (schema_column, adapter.escape_sql_string(relation.schema)) }}
    {%- if relation.identifier %} and {{ equals % (name_column, adapter.escape_sql_string(relation.identifier)) }}{% endif %}
  {%- endfor %})
{%- endmacro %}
