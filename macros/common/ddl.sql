{# Statements as text, for a project's own materializations. The built-in ones do not come through here. #}

{% macro drop_table(relation) %}{{ return(adapter.dispatch('drop_table', 'dbt')(relation)) }}{% endmacro %}
{% macro default__drop_table(relation) %}{{ get_drop_sql(relation.incorporate(type='table')) }}{% endmacro %}

{% macro drop_view(relation) %}{{ return(adapter.dispatch('drop_view', 'dbt')(relation)) }}{% endmacro %}
{% macro default__drop_view(relation) %}{{ get_drop_sql(relation.incorporate(type='view')) }}{% endmacro %}

{% macro get_rename_sql(relation, new_name) %}{{ return(adapter.dispatch('get_rename_sql', 'dbt')(relation, new_name)) }}{% endmacro %}
{% macro default__get_rename_sql(relation, new_name) -%}
  {{ (get_rename_view_sql if relation.is_view else get_rename_table_sql)(relation, new_name) }}
{%- endmacro %}

{% macro get_rename_table_sql(relation, new_name) -%}
  {{ return(adapter.dispatch('get_rename_table_sql', 'dbt')(relation, new_name)) }}
{%- endmacro %}
{% macro default__get_rename_table_sql(relation, new_name) %}{{ adapter.rename_sql(relation.incorporate(type='table'), new_name) }}{% endmacro %}

{% macro get_rename_view_sql(relation, new_name) -%}
  {{ return(adapter.dispatch('get_rename_view_sql', 'dbt')(relation, new_name)) }}
{%- endmacro %}
{% macro default__get_rename_view_sql(relation, new_name) %}{{ adapter.rename_sql(relation.incorporate(type='view'), new_name) }}{% endmacro %}

{% macro get_replace_sql(existing_relation, target_relation, sql) -%}
  {{ return(adapter.dispatch('get_replace_sql', 'dbt')(existing_relation, target_relation, sql)) }}
{%- endmacro %}
{# The old relation stays until the new one is whole. #}
{% macro default__get_replace_sql(existing_relation, target_relation, sql) -%}
  {{ _script([get_create_intermediate_sql(target_relation, sql), get_drop_sql(existing_relation), get_rename_intermediate_sql(target_relation)]) }}
{%- endmacro %}

{% macro get_replace_table_sql(relation, sql) %}{{ return(adapter.dispatch('get_replace_table_sql', 'dbt')(relation, sql)) }}{% endmacro %}
{% macro default__get_replace_table_sql(relation, sql) -%}
  {%- set table = relation.incorporate(type='table') -%}
  {{ default__get_replace_sql(table, table, sql) }}
{%- endmacro %}

{% macro get_replace_view_sql(relation, sql) %}{{ return(adapter.dispatch('get_replace_view_sql', 'dbt')(relation, sql)) }}{% endmacro %}
{% macro default__get_replace_view_sql(relation, sql) -%}
  {%- set view = relation.incorporate(type='view') -%}
  {{ default__get_replace_sql(view, view, sql) }}
{%- endmacro %}

{% macro get_create_intermediate_sql(relation, sql) -%}
  {{ return(adapter.dispatch('get_create_intermediate_sql', 'dbt')(relation, sql)) }}
{%- endmacro %}
{% macro default__get_create_intermediate_sql(relation, sql) -%}
  {%- set draft = make_intermediate_relation(relation) -%}
  {%- do drop_relation_if_exists(load_cached_relation(draft)) -%}
  {{ get_create_sql(draft, sql) }}
{%- endmacro %}

{% macro get_rename_intermediate_sql(relation) %}{{ return(adapter.dispatch('get_rename_intermediate_sql', 'dbt')(relation)) }}{% endmacro %}
{% macro default__get_rename_intermediate_sql(relation) -%}
  {{ get_rename_sql(make_intermediate_relation(relation), relation.identifier) }}
{%- endmacro %}

{% macro get_create_backup_sql(relation) %}{{ return(adapter.dispatch('get_create_backup_sql', 'dbt')(relation)) }}{% endmacro %}
{% macro default__get_create_backup_sql(relation) -%}
  {{ _script([get_drop_backup_sql(relation), get_rename_sql(relation, make_backup_relation(relation, relation.type).identifier)]) }}
{%- endmacro %}

{% macro get_drop_backup_sql(relation) %}{{ return(adapter.dispatch('get_drop_backup_sql', 'dbt')(relation)) }}{% endmacro %}
{% macro default__get_drop_backup_sql(relation) %}{{ get_drop_sql(make_backup_relation(relation, relation.type)) }}{% endmacro %}

{% macro _script(statements) -%}
  {% for text in statements %}{{ ';\n' if not loop.first }}{{ adapter.trim_statement(text) }}{% endfor %}
{%- endmacro %}
