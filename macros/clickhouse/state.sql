{# Only the MergeTree family has parts that two tables can share. On a cluster, each replica would add them. #}
{% macro clickhouse__can_clone_table() %}
  {% if not defer_relation or adapter.should_on_cluster() %}{{ return(false) }}{% endif %}
  {% set engines = run_query('select engine from system.tables where database = ' ~ _literal(defer_relation.schema)
                             ~ ' and name = ' ~ _literal(defer_relation.identifier)) %}
  {{ return(engines.rows | length == 1 and engines.rows[0][0].endswith('MergeTree')) }}
{% endmacro %}

{% macro clickhouse__create_or_replace_clone(this_relation, defer_relation) -%}
  create or replace table {{ this_relation.render() }} clone as {{ defer_relation.render() }}
{%- endmacro %}

{% macro clickhouse___enforced_constraints() %}
  {{ return(['check']) }}
{% endmacro %}
