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
