{# Stands in for the application that writes the events. #}
{% macro record_visit(day, amount_cents) %}
  {% set moment = dbt.string_literal(dbt.escape_single_quotes(day ~ ' 18:00:00')) %}
  {% do run_query('insert into ' ~ ref('page_views') ~ ' values (' ~ moment ~ ", '/lamps')") %}
  {% do run_query('insert into ' ~ ref('orders') ~ ' values (' ~ moment ~ ', ' ~ amount_cents | int ~ ')') %}
{% endmacro %}
