{% macro money(x) %}{{ return(adapter.dispatch('money')(x)) }}{% endmacro %}

{% macro default__money(x) -%}
  {{ cents(x) }} / 100
{%- endmacro %}

{% macro cents(x) %}{{ x }} * 100{% endmacro %}

{% test positive(model, column_name) %}select * from {{ model }} where {{ column_name }} < 0{% endtest %}
