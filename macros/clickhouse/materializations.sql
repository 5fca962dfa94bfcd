{# What a project's own materializations call, among them copies of dbt-clickhouse's. The strategies and column changes
   are those of the built-in `incremental`. #}

{% macro materialization_view_clickhouse() %}{{ return(_materialize('view')) }}{% endmacro %}
{% macro materialization_table_clickhouse() %}{{ return(_materialize('table')) }}{% endmacro %}
{% macro materialization_incremental_clickhouse() %}{{ return(_materialize('incremental')) }}{% endmacro %}
{% macro materialization_materialized_view_clickhouse() %}{{ return(_materialize('materialized_view')) }}{% endmacro %}
{% macro materialization_dictionary_clickhouse() %}{{ return(_materialize('dictionary')) }}{% endmacro %}

{# Strategies #}

{# Adds the model's rows to the table, as the statement 'main'. `configs` take the place of the model's own. Given an
   empty `copy`, that gets the table's next state instead. #}
{% macro _add_model_rows(table, is_distributed, configs, copy=none) -%}
  {%- do exceptions.raise_compiler_error("This macro does not support distributed tables. Use the materialization 'distributed_incremental'.") if is_distributed -%}
  {%- if execute -%}
    {%- set header = _preamble(sql) -%}
    {%- do adapter.execute(header) if header -%}
    {%- set rows = adapter.add_increment(table, sql, configs, copy) -%}
    {%- do store_raw_result('main', 'INSERT %d' % rows, 'INSERT', rows) -%}
  {%- endif -%}
{%- endmacro %}

{# Leaves the table as it is, and makes its next state under the intermediate name, for the caller to swap in. #}
{% macro clickhouse__incremental_legacy(existing_relation, intermediate_relation, column_changes, unique_key, is_distributed=false) -%}
  {%- if execute and not is_distributed -%}
    {%- do adapter.execute('create table %s as %s' % (intermediate_relation.render(), existing_relation.render())) -%}
    {%- do adapter.cache_added(intermediate_relation) -%}
  {%- endif -%}
  {%- set policy = column_changes.on_schema_change if column_changes else 'ignore' -%}
  {%- do _add_model_rows(existing_relation, is_distributed, dict(incremental_strategy='legacy', unique_key=unique_key, on_schema_change=policy),
                         intermediate_relation) -%}
{%- endmacro %}

{# A table's rows may span more partitions than one insert is allowed. #}
{% macro _copy_rows(source, destination) -%}
  insert into {{ destination.render() }} settings max_partitions_per_insert_block = 0 select * from {{ source.render() }}
{%- endmacro %}

{% macro clickhouse__incremental_delete_insert(existing_relation, unique_key, incremental_predicates, is_distributed=false) -%}
  {%- do _add_model_rows(existing_relation, is_distributed, dict(incremental_strategy='delete_insert', unique_key=unique_key, predicates=incremental_predicates)) -%}
{%- endmacro %}

{% macro clickhouse__incremental_insert_overwrite(existing_relation, partition_by, is_distributed=false) -%}
  {%- do _add_model_rows(existing_relation, is_distributed, dict(incremental_strategy='insert_overwrite', partition_by=partition_by)) -%}
{%- endmacro %}

{# Replacing rows takes a journal, so the call itself does that, and gives a statement that does nothing. #}
{% macro clickhouse___write_batch_sql(strategy, target, source, unique_key, dest_columns, predicates) -%}
  {%- set names = get_quoted_csv(get_list_of_column_names(dest_columns)) -%}
  {%- set rows = 'select %s from %s' % (names, source) -%}
  {%- if strategy == 'merge' -%}
    {%- do exceptions.raise_compiler_error("ClickHouse has no `merge`. Use get_delete_insert_merge_sql().") -%}
  {%- elif not unique_key -%}
    insert into {{ target }} ({{ names }}) {{ rows }}
  {%- else -%}
    {%- do adapter.add_increment(target, rows, dict(incremental_strategy='delete_insert', unique_key=unique_key, predicates=predicates)) if execute -%}
    select 1
  {%- endif -%}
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

{# The changes that let the table hold the query's rows, or none if it needs no change. #}
{% macro _adapter_check_incremental_schema_changes(on_schema_change, existing, target_sql, materialization='incremental', query_settings=none) -%}
  {%- if not execute %}{{ return(none) }}{% endif -%}
  {%- set query = adapter.trim_statement(_with_settings(target_sql, query_settings) if query_settings else target_sql) -%}
  {%- set fit = adapter.fit_columns(on_schema_change, '(\n%s\n)' % query, existing) -%}
  {{ return(dict(on_schema_change=on_schema_change, columns_to_add=fit.add, columns_to_drop=fit.drop, columns_to_modify=fit.retype,
                 has_schema_changes=true, has_sync_changes=fit.drop + fit.retype != []) if fit.add + fit.drop + fit.retype else none) }}
{%- endmacro %}

{% macro clickhouse__apply_column_changes(column_changes, existing_relation, is_distributed=false) -%}
  {%- do clickhouse__add_columns(column_changes.columns_to_add, existing_relation) -%}
  {%- do clickhouse__modify_columns(column_changes.columns_to_modify, existing_relation) -%}
  {%- do clickhouse__drop_columns(column_changes.columns_to_drop, existing_relation) if column_changes.on_schema_change == 'sync_all_columns' -%}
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

{# The materialized views that write to the relation and are models of the project. #}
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
