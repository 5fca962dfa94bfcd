{# The columns and constraints of a contract, all of which DuckDB enforces. #}

{% macro _empty_value(type) %}cast(null as {{ type }}){% endmacro %}

{# The words are those that duckdb_keywords() does not list as unreserved. #}
{% macro _is_bare_name(name) -%}
  {%- set reserved = '
    all analyse analyze and anti any array as asc asof asymmetric at authorization between bigint binary bit boolean
    both by case cast char character check coalesce collate collation column columns concurrently constraint create
    cross dec decimal default deferrable desc describe distinct do else end except exists extract false fetch float
    for foreign freeze from full generated glob group grouping grouping_id having ilike in initially inner inout int
    integer intersect interval into is isnull join lambda lateral leading left like limit map national natural nchar
    none not notnull null nullif numeric offset on only or order out outer overlaps overlay pivot pivot_longer
    pivot_wider placing position positional precision primary qualify real references returning right row select
    semi setof show similar smallint some struct substring summarize symmetric table tablesample then time timestamp
    to trailing treat trim true try_cast tuple union unique unpack unpivot using values varchar variadic verbose
    when where window with xmlattributes xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi
    xmlroot xmlserialize xmltable' -%}
  {{ return(name.isascii() and name.isidentifier() and name | lower not in reserved.split()) }}
{%- endmacro %}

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
    {%- elif constraint.type == 'foreign_key' -%}
      {%- set sql = 'foreign key (%s) %s' % (constraint.columns | join(', '), sql) -%}
    {%- endif -%}
    {%- do lines.append(('constraint %s ' % constraint.name if constraint.name else '') ~ sql) if sql -%}
  {%- endfor -%}
  {{ return(lines) }}
{%- endmacro %}

{% macro _constraint_sql(constraint) -%}
  {%- set expression = constraint.expression or '' -%}
  {%- if constraint.type == 'foreign_key' -%}
    references {{ _referenced(constraint) }}
  {%- elif constraint.type == 'check' -%}
    {{ 'check (%s)' % expression if expression }}
  {%- elif constraint.type == 'custom' -%}
    {{ expression }}
  {%- else -%}
    {{ (constraint.type | replace('_', ' ') ~ ' ' ~ expression) | trim }}
  {%- endif -%}
{%- endmacro %}

{# DuckDB takes no database in the name, and finds the primary key itself if no columns are given. #}
{% macro _referenced(constraint) -%}
  {%- if constraint.to -%}
    {{ render('{{ builtins.%s.include(database=false).render() }}' % constraint.to | trim) }}
    {{- ' (%s)' % constraint.to_columns | join(', ') if constraint.to_columns }}
  {%- elif constraint.expression -%}
    {{ constraint.expression }}
  {%- else -%}
    {%- do exceptions.raise_compiler_error('A `foreign_key` constraint needs `to` and `to_columns`, or an `expression`.') -%}
  {%- endif -%}
{%- endmacro %}
