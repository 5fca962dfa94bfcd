{# The columns and constraints of a contract. ClickHouse has one kind of constraint: a named check on the table. #}

{% macro _empty_value(type) %}defaultValueOfTypeName({{ _literal(type) }}){% endmacro %}

{# Settings such as `join_use_nulls` change the query's types. #}
{% macro clickhouse__get_assert_columns_equivalent(sql) -%}
  {{ assert_columns_equivalent(_with_settings(sql, _dict_config('query_settings'))) }}
{%- endmacro %}

{% macro _with_settings(sql, settings) %}{{ 'select * from (\n%s\n)%s' % (adapter.trim_statement(sql), _settings_clause(settings)) }}{% endmacro %}

{% macro _adapter_render_raw_columns_constraints(raw_columns) -%}
  {%- set lines = [] -%}
  {%- for column in raw_columns.values() -%}
    {%- do lines.append([_declared_name(column), _declared_type(column), codec_clause(column.codec), column.ttl and 'ttl ' ~ column.ttl] | select | join(' ')) -%}
    {%- for constraint in column.constraints or [] %}{% do _warn_of_constraint(constraint, 'on column ' ~ column.name) %}{% endfor -%}
  {%- endfor -%}
  {{ return(lines) }}
{%- endmacro %}

{% macro codec_clause(codec_name) %}{{ 'codec(%s)' % codec_name if codec_name }}{% endmacro %}

{% macro _adapter_render_raw_model_constraints(raw_constraints) -%}
  {%- set lines = [] -%}
  {%- for constraint in raw_constraints or [] -%}
    {%- if constraint.type != 'check' -%}
      {%- do _warn_of_constraint(constraint, 'on the table') -%}
    {%- elif not constraint.name -%}
      {%- do exceptions.raise_compiler_error("CHECK Constraint 'name' is required on ClickHouse.") -%}
    {%- elif constraint.expression -%}
      {%- do lines.append('constraint %s check (%s)' % (constraint.name, constraint.expression)) -%}
    {%- endif -%}
  {%- endfor -%}
  {{ return(lines) }}
{%- endmacro %}

{% macro _warn_of_constraint(constraint, place) -%}
  {%- do adapter.warn_as('ConstraintNotSupported', 'In %s: the constraint `%s` %s is not supported by ClickHouse, and is left out. '
      'Set `warn_unsupported: false` on it to hide this warning.' % (model.name, constraint.type, place)) if constraint.get('warn_unsupported', true) -%}
{%- endmacro %}
