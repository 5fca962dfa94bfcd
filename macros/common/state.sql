{# For `clone`, `source freshness` and `state:modified`. #}

{% macro can_clone_table() %}
  {{ return(adapter.dispatch('can_clone_table', 'dbt')()) }}
{% endmacro %}
{% macro default__can_clone_table() %}
  {{ return(false) }}
{% endmacro %}

{% macro create_or_replace_clone(this_relation, defer_relation) %}
  {{ return(adapter.dispatch('create_or_replace_clone', 'dbt')(this_relation, defer_relation)) }}
{% endmacro %}
{% macro default__create_or_replace_clone(this_relation, defer_relation) -%}
  create or replace table {{ this_relation.render() }} as select * from {{ defer_relation.render() }}
{%- endmacro %}

{% macro collect_freshness(source, loaded_at_field, filter) %}
  {{ return(adapter.dispatch('collect_freshness', 'dbt')(source, loaded_at_field, filter)) }}
{% endmacro %}
{% macro default__collect_freshness(source, loaded_at_field, filter) %}
  {% set rows = 'from ' ~ source ~ ('\nwhere ' ~ filter if filter else '') %}
  {{ return(_freshness_row('collect_freshness', 'max(' ~ loaded_at_field ~ ')', rows)) }}
{% endmacro %}

{% macro collect_freshness_custom_sql(source, loaded_at_query) %}
  {{ return(adapter.dispatch('collect_freshness_custom_sql', 'dbt')(source, loaded_at_query)) }}
{% endmacro %}
{% macro default__collect_freshness_custom_sql(source, loaded_at_query) %}
  {{ return(_freshness_row('collect_freshness_custom_sql', '(\n' ~ loaded_at_query ~ '\n)', '')) }}
{% endmacro %}

{% macro _freshness_row(name, latest, rows) %}
  {% call statement(name, fetch_result=true, auto_begin=false) -%}
    select {{ latest }} as max_loaded_at, {{ current_timestamp() }} as snapshotted_at {{ rows }}
  {%- endcall %}
  {{ return(load_result(name)) }}
{% endmacro %}

{# The types of constraint on which the readers of a model can rely. #}
{% macro _enforced_constraints() %}
  {{ return(adapter.dispatch('_enforced_constraints', 'dbt')()) }}
{% endmacro %}
{% macro default___enforced_constraints() %}
  {{ return(['check', 'not_null', 'unique', 'primary_key', 'foreign_key']) }}
{% endmacro %}
