{# What a project's own materializations call, among them copies of dbt-clickhouse's. The built-in ones do not come
   through here, so these have none of their checks and no journal. #}

{% macro materialization_view_clickhouse() %}{{ return(_materialize('view')) }}{% endmacro %}
{% macro materialization_table_clickhouse() %}{{ return(_materialize('table')) }}{% endmacro %}
{% macro materialization_incremental_clickhouse() %}{{ return(_materialize('incremental')) }}{% endmacro %}
{% macro materialization_materialized_view_clickhouse() %}{{ return(_materialize('materialized_view')) }}{% endmacro %}
{% macro materialization_dictionary_clickhouse() %}{{ return(_materialize('dictionary')) }}{% endmacro %}

{# Strategies #}

{# The model's rows in a work table, which the caller drops. #}
{% macro _new_rows(existing, is_distributed) -%}
  {%- do exceptions.raise_compiler_error("This macro does not support distributed tables. Use the materialization 'distributed_incremental'.") if is_distributed -%}
  {%- set batch = existing.derivative('__flowstone__dbt_new_data', 'table') -%}
  {%- do adapter.drop_relation(batch) -%}
  {%- call statement('main') %}{{ get_create_table_as_sql(false, batch, sql) }}{% endcall -%}
  {{ return(batch) }}
{%- endmacro %}

{% macro _copy_rows(source, destination, condition='1') -%}
  {%- set wanted = adapter.get_columns_in_relation(destination) | map(attribute='name') | list -%}
  {%- set names = get_quoted_csv(adapter.get_columns_in_relation(source) | map(attribute='name') | select('in', wanted) | list) -%}
  {%- do adapter.execute('insert into %s (%s) select %s from %s where %s%s'
      % (destination.render(), names, names, source.render(), condition, adapter.get_model_query_settings(model))) -%}
{%- endmacro %}

{# In a tuple that is itself one value, NULL matches NULL. #}
{% macro _key_is_in(unique_key, batch) -%}
  {%- set key = 'toString(tuple(%s))' % (unique_key if unique_key is string else unique_key | join(', ')) -%}
  {{ key }} in (select {{ key }} from {{ batch.render() }})
{%- endmacro %}

{% macro clickhouse__incremental_legacy(existing_relation, intermediate_relation, column_changes, unique_key, is_distributed=false) -%}
  {%- set batch = _new_rows(existing_relation, is_distributed) -%}
  {%- do adapter.execute('create table %s as %s' % (intermediate_relation.render(), batch.render())) -%}
  {%- do _copy_rows(existing_relation, intermediate_relation, 'not (%s)' % _key_is_in(unique_key, batch)) -%}
  {%- do _copy_rows(batch, intermediate_relation) -%}
  {%- do adapter.drop_relation(batch) -%}
{%- endmacro %}

{% macro clickhouse__incremental_delete_insert(existing_relation, unique_key, incremental_predicates, is_distributed=false) -%}
  {%- set batch = _new_rows(existing_relation, is_distributed) -%}
  {%- set conditions = [_key_is_in(unique_key, batch)] + (incremental_predicates or []) -%}
  {%- do adapter.execute('delete from %s where (%s)%s' % (existing_relation.render(), conditions | join(') and ('), adapter.get_model_query_settings(model))) -%}
  {%- do _copy_rows(batch, existing_relation) -%}
  {%- do adapter.drop_relation(batch) -%}
{%- endmacro %}

{% macro clickhouse__incremental_insert_overwrite(existing_relation, partition_by, is_distributed=false) -%}
  {%- set batch = _new_rows(existing_relation, is_distributed) -%}
  {%- for row in run_query('select distinct _partition_id from ' ~ batch.render()) -%}
    {%- do adapter.execute('alter table %s replace partition id %s from %s' % (existing_relation.render(), _literal(row[0]), batch.render())) -%}
  {%- endfor -%}
  {%- do adapter.drop_relation(batch) -%}
{%- endmacro %}

{% macro _adapter_valid_incremental_strategies() %}{{ return(['legacy', 'append', 'delete_insert', 'insert_overwrite', 'microbatch']) }}{% endmacro %}

{% macro _adapter_validate_incremental_strategy(strategy, predicates, unique_key, partition_by) -%}
  {%- set deletes = strategy in ('delete_insert', 'microbatch') -%}
  {%- for fault, message in [
      (strategy not in adapter.valid_incremental_strategies(), "The incremental strategy '%s' is not valid for ClickHouse."),
      (deletes and not unique_key, "'%s' strategy requires a non-empty 'unique_key'."),
      (predicates and not deletes, "Cannot apply incremental predicates with '%s' strategy."),
      (strategy == 'insert_overwrite' and not partition_by, "'%s' strategy requires non-empty 'partition_by'."),
      (strategy == 'insert_overwrite' and unique_key, "'%s' strategy does not support unique_key.")] if fault -%}
    {%- do exceptions.raise_compiler_error(message % strategy) -%}
  {%- endfor -%}
{%- endmacro %}

{# Columns that change #}

{# Gives none if there is no change. #}
{% macro _adapter_check_incremental_schema_changes(on_schema_change, existing, target_sql, materialization='incremental', query_settings=none) -%}
  {%- set old = adapter.get_columns_in_relation(existing) -%}
  {%- set new = adapter.get_column_schema_from_query(target_sql, query_settings) -%}
  {%- set retyped = [] -%}
  {%- for column in new -%}
    {%- do retyped.append(column) if old | selectattr('name', 'eq', column.name) | rejectattr('dtype', 'eq', column.dtype) | list -%}
  {%- endfor -%}
  {%- set added, dropped = diff_columns(new, old), diff_columns(old, new) -%}
  {%- set refused = {'sync_all_columns': [], 'fail': added + dropped + retyped}.get(incremental_validate_on_schema_change(on_schema_change), dropped + retyped) -%}
  {%- do _refuse_schema_change(refused | map(attribute='name')) if refused -%}
  {{ return(dict(on_schema_change=on_schema_change, columns_to_add=added, columns_to_drop=dropped, columns_to_modify=retyped,
                 has_schema_changes=true, has_sync_changes=dropped + retyped != []) if added + dropped + retyped else none) }}
{%- endmacro %}

{% macro clickhouse__apply_column_changes(column_changes, existing_relation, is_distributed=false) -%}
  {%- do clickhouse__add_columns(column_changes.columns_to_add, existing_relation) -%}
  {%- if column_changes.on_schema_change == 'sync_all_columns' -%}
    {%- do clickhouse__modify_columns(column_changes.columns_to_modify, existing_relation) -%}
    {%- do clickhouse__drop_columns(column_changes.columns_to_drop, existing_relation) -%}
  {%- endif -%}
{%- endmacro %}

{% macro clickhouse__add_columns(columns, existing_relation, existing_local=none, is_distributed=false) -%}
  {%- do adapter.alter_columns(existing_relation, add=columns) if columns -%}
  {%- do _set_codecs(existing_relation, columns | map(attribute='name') | list) -%}
{%- endmacro %}

{% macro clickhouse__modify_columns(columns, existing_relation, existing_local=none, is_distributed=false) -%}
  {%- do adapter.alter_columns(existing_relation, retype=columns) if columns -%}
{%- endmacro %}

{% macro clickhouse__drop_columns(columns, existing_relation, existing_local=none, is_distributed=false) -%}
  {%- do adapter.alter_columns(existing_relation, drop=columns) if columns -%}
{%- endmacro %}

{% macro clickhouse__run_alter_table_command(alter_action, existing_relation, existing_local=none, is_distributed=false) -%}
  {%- do adapter.execute('alter table %s %s' % (existing_relation.render(), alter_action)) -%}
{%- endmacro %}

{# Materialized views. `_relation_x` is `relation.x`, for a relation that `adapter` has found. #}

{% macro _relation_mvs_pointing_to_it(relation) -%}
  {%- set query -%}
    select database as schema, name, as_select as sql from system.tables
    where engine = 'MaterializedView'
      and replaceAll(extract(create_table_query, ' TO ((?:`[^`]*`|[^` ])+)'), '`', '') = {{ _literal(relation.schema ~ '.' ~ relation.identifier) }}
    order by database, name
  {%- endset -%}
  {%- set views = [] -%}
  {%- for row in run_query(query) %}{% do views.append(dict(row)) %}{% endfor -%}
  {{ return(views) }}
{%- endmacro %}

{% macro _view_head(relation) -%}
  {{ run_query("select splitByString(' AS ', any(create_table_query))[1] from system.tables where engine = 'MaterializedView' and database = %s and name = %s"
               % (_literal(relation.schema), _literal(relation.identifier))).rows[0][0] }}
{%- endmacro %}
{% macro _relation_is_refreshable(relation) %}{{ return(' REFRESH ' in _view_head(relation)) }}{% endmacro %}
{% macro _relation_refreshable_append(relation) %}{{ return(' APPEND ' in _view_head(relation)) }}{% endmacro %}

{# Those that are models of the project. #}
{% macro clickhouse__get_dbt_mvs_for_target(relation) -%}
  {%- set views = _relation_mvs_pointing_to_it(relation) if relation else [] -%}
  {%- set own = [] -%}
  {%- for view in views -%}
    {%- do own.append(view) if graph.nodes.values() | selectattr('alias', 'eq', view.name) | selectattr('schema', 'eq', view.schema)
                               | selectattr('config.materialized', 'eq', 'materialized_view') | list -%}
  {%- endfor -%}
  {{ return(own) }}
{%- endmacro %}

{% macro clickhouse__drop_associated_mv_if_it_was_automatically_created(target_relation) -%}
  {%- set view = load_cached_relation(target_relation.derivative('_mv')) -%}
  {%- if view and view.name in _relation_mvs_pointing_to_it(target_relation) | selectattr('schema', 'eq', view.schema) | map(attribute='name') -%}
    {%- do adapter.drop_relation(view) -%}
  {%- endif -%}
{%- endmacro %}
