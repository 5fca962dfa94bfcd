{# A list or dictionary from a fixture or a config, as a value that can be cast to the type. #}
{% macro _value_literal(value, type) -%}
  {%- if value is none -%}
    null
  {%- elif type.startswith('JSON') -%}
    {{ _literal(tojson(value)) }}
  {%- elif 'Tuple(' in type -%}
    JSONExtract({{ _literal(tojson(value)) }}, {{ _literal(type) }})
  {%- elif value is mapping -%}
    map({% for key, item in value.items() %}{{ ', ' if not loop.first }}{{ _value_literal(key, '') }}, {{ _value_literal(item, '') }}{% endfor %})
  {%- elif value is sequence and value is not string -%}
    [{% for item in value %}{{ ', ' if not loop.first }}{{ _value_literal(item, '') }}{% endfor %}]
  {%- else -%}
    {{ value if value is number else _literal(value | string) }}
  {%- endif -%}
{%- endmacro %}

{# A query for rows of constants, each a list of expressions. The names come quoted. A union of many rows would be slow,
   and give them in no fixed order. #}
{% macro _rows_query(names, rows) -%}
select {% for name in names %}{{ ', ' if not loop.first }}tupleElement(_flowstone_row, {{ loop.index }}) as {{ name }}{% endfor %}
from (select arrayJoin([
  {%- for row in rows %}
  tuple({{ row | join(', ') }}){{ ',' if not loop.last }}
  {%- endfor %}
]) as _flowstone_row)
{%- endmacro %}
