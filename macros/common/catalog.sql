{# What `docs generate` asks of one database: a row for each column of each table and view. #}

{% macro get_catalog(information_schema, schemas) -%}
  {{ return(adapter.dispatch('get_catalog', 'dbt')(information_schema, schemas)) }}
{%- endmacro %}

{% macro get_catalog_relations(information_schema, relations) -%}
  {{ return(adapter.dispatch('get_catalog_relations', 'dbt')(information_schema, relations)) }}
{%- endmacro %}

{# Rows of other relations are passed over, so a project that replaces only `get_catalog` is always heard. #}
{% macro default__get_catalog_relations(information_schema, relations) -%}
  {{ return(get_catalog(information_schema, relations | map(attribute='schema') | unique(case_sensitive=true) | list)) }}
{%- endmacro %}

{% macro _text_list(texts) -%}
  {%- for text in texts %}'{{ adapter.escape_sql_string(text) }}'{{ ', ' if not loop.last }}{% else %}null{% endfor -%}
{%- endmacro %}
