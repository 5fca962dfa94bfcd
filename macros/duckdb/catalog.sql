{% macro duckdb__get_catalog_relations(information_schema, relations) -%}
  {%- set query -%}
    select
      database_name as table_database, schema_name as table_schema, table_name, kind as table_type,
      listed.comment as table_comment, null as table_owner,
      column_name, column_index, data_type as column_type, fields.comment as column_comment
    from duckdb_columns() as fields
    join (
      select database_name, schema_name, table_name, 'BASE TABLE' as kind, comment from duckdb_tables()
      union all
      select database_name, schema_name, view_name, 'VIEW', comment from duckdb_views()
    ) as listed using (database_name, schema_name, table_name)
    where lower(database_name) = lower('{{ adapter.escape_sql_string(information_schema.database) }}')
      and {{ _is_among(relations, 'schema_name', 'table_name', fold='lower') }}
    order by schema_name, table_name, column_index
  {%- endset -%}
  {{ return(run_query(query)) }}
{%- endmacro %}
