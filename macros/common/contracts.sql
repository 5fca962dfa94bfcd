{# Enforced contracts. Each engine defines `_empty_value` and the two `adapter.render_raw_*` methods. #}

{% macro _has_contract() %}{{ return((config.get('contract') or {}).get('enforced', false)) }}{% endmacro %}

{% macro _declared_type(column) -%}
  {%- if not column.data_type -%}
    {%- do exceptions.raise_compiler_error('Contracted models require data_type to be defined for each column, but %s has none.' % column.name) -%}
  {%- endif -%}
  {{ api.Column.translate_type(column.data_type) if (config.get('contract') or {}).get('alias_types', true) else column.data_type }}
{%- endmacro %}

{# The name may come in quotes of its own. An engine that defines `_is_bare_name` gets none where it needs none. #}
{% macro _declared_name(column) -%}
  {%- set name = column.name | string -%}
  {%- set is_quoted = name | length > 2 and name[0] == name[-1] and name[0] in '"`' -%}
  {%- set is_bare = not column.quote and _is_bare_name is defined and _is_bare_name(name) -%}
  {{ name if is_quoted or is_bare else adapter.quote(name) }}
{%- endmacro %}

{% macro get_empty_schema_sql(columns) -%}
  {{ return(adapter.dispatch('get_empty_schema_sql', 'dbt')(columns)) }}
{%- endmacro %}
{% macro default__get_empty_schema_sql(columns) -%}
  select {% for column in columns.values() %}{{ ', ' if not loop.first }}{{ _empty_value(_declared_type(column)) }} as {{ _declared_name(column) }}{% endfor %}
{%- endmacro %}

{% macro default__get_column_names() -%}
  {% for column in model.columns.values() %}{{ ', ' if not loop.first }}{{ _declared_name(column) }}{% endfor %}
{%- endmacro %}

{# The query with its columns in the contract's order. #}
{% macro get_select_subquery(sql) -%}
  {{ return(adapter.dispatch('get_select_subquery', 'dbt')(sql)) }}
{%- endmacro %}
{% macro default__get_select_subquery(sql) -%}
select {{ default__get_column_names() }} from (
{{ adapter.trim_statement(sql) }}
) as model_subq
{%- endmacro %}

{% macro get_table_columns_and_constraints() -%}
  {{ return(adapter.dispatch('get_table_columns_and_constraints', 'dbt')()) }}
{%- endmacro %}
{% macro default__get_table_columns_and_constraints() %}{{ table_columns_and_constraints() }}{% endmacro %}

{% macro table_columns_and_constraints() -%}
(
  {{ (adapter.render_raw_columns_constraints(model.columns) + adapter.render_raw_model_constraints(model.constraints)) | join(',\n  ') }}
)
{%- endmacro %}

{# Runs the model's `sql_header`, which the query may need. #}
{% macro get_assert_columns_equivalent(sql) -%}
  {{ return(adapter.dispatch('get_assert_columns_equivalent', 'dbt')(sql)) }}
{%- endmacro %}
{% macro default__get_assert_columns_equivalent(sql) -%}
  {{ assert_columns_equivalent(sql) }}
{%- endmacro %}

{# The database spells both sets of types, so `int` matches `INTEGER`. #}
{% macro assert_columns_equivalent(sql) -%}
  {%- if not model.columns -%}
    {%- do exceptions.raise_compiler_error("This model has an enforced contract, and its 'columns' specification is missing.") -%}
  {%- endif -%}
  {%- set declared = {} -%}
  {%- for column in get_column_schema_from_query(get_empty_schema_sql(model.columns)) -%}
    {%- for leaf in column.flatten() %}{% do declared.update({leaf.name: leaf}) %}{% endfor -%}
  {%- endfor -%}
  {%- set faults = [] -%}
  {%- for column in get_column_schema_from_query(sql, _sql_header()) -%}
    {%- for found in column.flatten() -%}
      {%- set wanted = declared.pop(found.name, none) -%}
      {%- if wanted is none -%}
        {%- do faults.append('%s: missing in contract; the query gives %s' % (found.name, _spelled_type(found))) -%}
      {%- elif found.data_type != wanted.data_type or wanted.char_size not in (none, found.char_size) -%}
        {%- do faults.append('%s: data type mismatch; the query gives %s, and the contract says %s' % (found.name, _spelled_type(found), _spelled_type(wanted))) -%}
      {%- endif -%}
    {%- endfor -%}
  {%- endfor -%}
  {%- for wanted in declared.values() -%}
    {%- do faults.append('%s: missing in definition; the contract says %s' % (wanted.name, _spelled_type(wanted))) -%}
  {%- endfor -%}
  {%- if faults -%}
    {%- do exceptions.raise_compiler_error('This model has an enforced contract that failed.\n  ' ~ faults | sort | join('\n  ')
        ~ '\nGive the query and the contract the same columns, by name and data_type.') -%}
  {%- endif -%}
{%- endmacro %}

{# `data_type` has a name of its own for text. #}
{% macro _spelled_type(column) -%}
  {{ column.dtype if column.is_string() and (column.char_size or not column.is_nullable and not column.is_low_cardinality) else column.data_type }}
{%- endmacro %}
