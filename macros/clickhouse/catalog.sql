{% macro clickhouse__get_catalog(information_schema, schemas) -%}
  {%- set query -%}
    select
      '' as table_database, database as table_schema, table as table_name, table_type, table_comment,
      null as table_owner, column_name, column_index, column_type, column_comment
    from (
      select database, table, name as column_name, position as column_index, type as column_type,
        nullIf(comment, '') as column_comment
      from system.columns where database in ({{ _text_list(schemas) }})
    ) as fields
    inner join (
      select database, name as table, nullIf(comment, '') as table_comment,
        if(engine in ('View', 'MaterializedView'), 'view', 'table') as table_type
      from system.tables where database in ({{ _text_list(schemas) }})
    ) as listed using (database, table)
    order by table_schema, table_name, column_index
  {%- endset -%}
  {{ return(run_query(query)) }}
{%- endmacro %}
