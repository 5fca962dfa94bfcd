{# A list or dictionary from a fixture or a config, as a value that can be cast to the type. #}
{% macro _value_literal(value, type) -%}
  {%- if value is none -%}
    null
  {%- elif type == 'JSON' -%}
    {{ _literal(tojson(value)) }}
  {%- elif value is mapping and value -%}
    { {%- for key, item in value.items() %}{{ ', ' if not loop.first }}{{ _literal(key | string) }}: {{ _value_literal(item, '') }}{% endfor -%} }
  {%- elif value is mapping -%}
    map()
  {%- elif value is sequence and value is not string -%}
    [{% for item in value %}{{ ', ' if not loop.first }}{{ _value_literal(item, '') }}{% endfor %}]
  {%- else -%}
    {{ value if value is number else _literal(value | string) }}
  {%- endif -%}
{%- endmacro %}

{# A query for rows of constants, each a list of expressions. The names come quoted. #}
{% macro _rows_query(names, rows) -%}
select * from (values
  {%- for row in rows %}
  ({{ row | join(', ') }}){{ ',' if not loop.last }}
  {%- endfor %}
) as fixture ({{ names | join(', ') }})
{%- endmacro %}
