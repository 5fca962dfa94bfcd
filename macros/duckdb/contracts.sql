{# The columns and constraints of a contract, all of which DuckDB enforces. #}

{% macro _empty_value(type) %}cast(null as {{ type }}){% endmacro %}

{% macro _adapter_render_raw_columns_constraints(raw_columns) -%}
  {%- set lines = [] -%}
  {%- for column in raw_columns.values() -%}
    {%- set parts = [_declared_name(column), _declared_type(column)] -%}
    {%- for constraint in column.constraints or [] %}{% do parts.append(_constraint_sql(constraint)) %}{% endfor -%}
    {%- do lines.append(parts | select | join(' ')) -%}
  {%- endfor -%}
  {{ return(lines) }}
{%- endmacro %}

{% macro _adapter_render_raw_model_constraints(raw_constraints) -%}
  {%- set lines = [] -%}
  {%- for constraint in raw_constraints or [] -%}
    {%- set sql = _constraint_sql(constraint) -%}
    {%- if constraint.type == 'not_null' -%}
      {%- set sql = 'check (%s is not null)' % constraint.columns | join(' is not null and ') if constraint.columns else '' -%}
    {%- elif constraint.type in ('unique', 'primary_key') -%}
      {%- set sql = '%s (%s)' % (sql, constraint.columns | join(', ')) -%}
    {%- endif -%}
    {%- do lines.append(('constraint %s ' % constraint.name if constraint.name else '') ~ sql) if sql -%}
  {%- endfor -%}
  {{ return(lines) }}
{%- endmacro %}

{% macro _constraint_sql(constraint) -%}
  {%- set expression = constraint.expression or '' -%}
  {%- if constraint.type == 'foreign_key' -%}
    {%- do exceptions.raise_compiler_error('The constraint `foreign_key` is not supported on DuckDB, which could then not replace '
        ~ 'the table that it refers to. Use a `relationships` test.') -%}
  {%- elif constraint.type == 'check' -%}
    {{ 'check (%s)' % expression if expression }}
  {%- elif constraint.type == 'custom' -%}
    {{ expression }}
  {%- else -%}
    {{ (constraint.type | replace('_', ' ') ~ ' ' ~ expression) | trim }}
  {%- endif -%}
{%- endmacro %}
