{# Only the MergeTree family has parts that two tables can share. On a cluster, each replica would add them, and a
   copy of a replicated table would have its path in Keeper. #}
{% macro clickhouse__can_clone_table() %}
  {% if not defer_relation or adapter.should_on_cluster() %}{{ return(false) }}{% endif %}
  {% set engines = run_query('select engine from system.tables where database = ' ~ _literal(defer_relation.schema)
                             ~ ' and name = ' ~ _literal(defer_relation.identifier)) %}
  {{ return(engines.rows | length == 1 and engines.rows[0][0].endswith('MergeTree') and not engines.rows[0][0].startswith('Replicated')) }}
{% endmacro %}

{# ClickHouse 24.8 has no `CLONE AS`, and 25.8 takes the rows from the table's namesake in the default database. #}
{% macro clickhouse__create_or_replace_clone(this_relation, defer_relation) -%}
  create or replace table {{ this_relation.render() }} as {{ defer_relation.render() }}
  {%- for rows in run_query('select distinct _partition_id from ' ~ defer_relation.render()).rows | batch(200) %};
alter table {{ this_relation.render() }}
    {%- for row in rows %}{{ ',' if not loop.first }} attach partition id {{ _literal(row[0]) }} from {{ defer_relation.render() }}{% endfor %}
  {%- endfor %}
{%- endmacro %}

{% macro clickhouse___enforced_constraints() %}
  {{ return(['check']) }}
{% endmacro %}
