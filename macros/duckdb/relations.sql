{# What DuckDB does in its own way to tables and views. #}

{# A temporary table has no database or schema of the user's. #}
{% macro duckdb__make_temp_relation(base_relation, suffix) -%}
  {{ return(base_relation.replace_path(database=none, schema=none, identifier=base_relation.identifier ~ suffix ~ py_current_timestring())) }}
{%- endmacro %}

{% macro duckdb__get_create_index_sql(relation, index_dict) -%}
  {%- if index_dict is not mapping or index_dict.columns is string or not index_dict.columns -%}
    {%- do exceptions.raise_compiler_error("Each entry of `indexes` must be a dictionary with a list of `columns`, but one is " ~ index_dict ~ ".") -%}
  {%- endif -%}
  {%- set name = local_md5(relation.render() ~ index_dict ~ invocation_id ~ py_current_timestring()) -%}
  create {{ 'unique ' if index_dict.unique }}index if not exists "{{ name }}" on {{ relation.render() }} ({{ index_dict.columns | join(', ') }})
{%- endmacro %}

{% macro duckdb__apply_grants(relation, grant_config, should_revoke=true) -%}
  {%- if grant_config -%}
    {%- do log('DuckDB has no grants, so those configured for ' ~ relation.render() ~ ' are not applied.', info=true) -%}
  {%- endif -%}
{%- endmacro %}

{% macro duckdb__alter_relation_comment(relation, relation_comment) -%}
  comment on {{ relation.type }} {{ relation.render() }} is '{{ adapter.escape_sql_string(relation_comment) }}'
{%- endmacro %}

{% macro duckdb__alter_column_comment(relation, column_dict) -%}
  {%- set present = adapter.get_columns_in_relation(relation) | map(attribute='name') | list -%}
  {%- for name, column in validate_doc_columns(relation, column_dict, present).items() -%}
    {%- if column.description %}
      comment on column {{ relation.render() }}.{{ adapter.quote(name) }} is '{{ adapter.escape_sql_string(column.description) }}';
    {%- endif -%}
  {%- endfor -%}
{%- endmacro %}
