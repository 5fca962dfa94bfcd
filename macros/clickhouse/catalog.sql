{% macro clickhouse__get_catalog_relations(information_schema, relations) -%}
  {%- set query -%}
    select
      '' as table_database, database as table_schema, table as table_name, table_type, table_comment,
      null as table_owner, column_name, column_index, column_type, column_comment
    from (
      select database, table, name as column_name, position as column_index, type as column_type,
        nullIf(comment, '') as column_comment
      from system.columns where {{ _is_among(relations, 'database', 'table') }}
    ) as fields
    inner join (
      select database, name as table, nullIf(comment, '') as table_comment,
        if(engine in ('View', 'MaterializedView'), 'view', 'table') as table_type
      from system.tables where {{ _is_among(relations, 'database', 'name') }}
    ) as listed using (database, table)
    order by table_schema, table_name, column_index
  {%- endset -%}
  {{ return(run_query(query)) }}
{%- endmacro %}
