{# DuckDB's spelling of the cross-database macros. #}

{% macro _literal(text) %}'{{ adapter.escape_sql_string(text) }}'{% endmacro %}

{% macro duckdb__safe_cast(field, type) -%}
  try_cast({{ field }} as {{ type }})
{%- endmacro %}

{% macro duckdb__split_part(string_text, delimiter_text, part_number) -%}
  list_extract(string_split({{ string_text }}, {{ delimiter_text }}), {{ part_number }})
{%- endmacro %}

{% macro duckdb__any_value(expression) -%}
  first({{ expression }})
{%- endmacro %}

{% macro duckdb__listagg(measure, delimiter_text, order_by_clause, limit_num) -%}
  {%- set order = order_by_clause or '' -%}
  {%- if limit_num -%}
    list_aggregate(list_slice(list({{ measure }} {{ order }}), 1, {{ limit_num }}), 'string_agg', {{ delimiter_text }})
  {%- else -%}
    string_agg({{ measure }}, {{ delimiter_text }} {{ order }})
  {%- endif -%}
{%- endmacro %}

{% macro duckdb__array_construct(inputs, data_type) -%}
  {% if inputs %}[{{ inputs | join(', ') }}]{% else %}cast([] as {{ data_type }}[]){% endif %}
{%- endmacro %}

{% macro duckdb__generate_series(upper_bound) -%}
  select n as generated_number from generate_series(1, {{ upper_bound }}) as series(n)
{%- endmacro %}

{% macro duckdb__type_float() -%}
  {{ return('DOUBLE' if adapter.behavior.duckdb_float_as_double else 'float') }}
{%- endmacro %}

{% macro duckdb__current_timestamp() -%}
  now()
{%- endmacro %}

{% macro duckdb__current_timestamp_in_utc_backcompat() -%}
  ({{ dbt.current_timestamp() }} at time zone 'utc')::timestamp
{%- endmacro %}

{% macro duckdb__current_timestamp_backcompat() -%}
  current_timestamp::timestamp
{%- endmacro %}

{% macro duckdb__date(year, month, day) -%}
  make_date({{ year }}, {{ month }}, {{ day }})
{%- endmacro %}

{% macro duckdb__dateadd(datepart, interval, from_date_or_timestamp) -%}
  ({{ from_date_or_timestamp }} + interval 1 {{ datepart }} * cast({{ interval }} as bigint))
{%- endmacro %}

{# Weeks are counted as dbt counts them: by the Sundays crossed. #}
{% macro duckdb__datediff(first_date, second_date, datepart) -%}
  {%- set first, second = 'cast(%s as timestamp)' % (first_date,), 'cast(%s as timestamp)' % (second_date,) -%}
  {%- if datepart == 'week' -%}
    ((date_diff('day', {{ first }}, {{ second }}) + dayofweek({{ first }}) - dayofweek({{ second }})) // 7)
  {%- else -%}
    date_diff('{{ datepart }}', {{ first }}, {{ second }})
  {%- endif -%}
{%- endmacro %}
