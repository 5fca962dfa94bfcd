{# What a snapshot asks of templates: its strategy, its clock, its ids and the SQL of a first version. #}

{% macro snapshot_get_time() -%}
  {{ return(adapter.dispatch('snapshot_get_time', 'dbt')()) }}
{%- endmacro %}
{% macro default__snapshot_get_time() %}{{ current_timestamp() }}{% endmacro %}

{% macro snapshot_string_as_time(timestamp) -%}
  {{ return(adapter.dispatch('snapshot_string_as_time', 'dbt')(timestamp)) }}
{%- endmacro %}
{% macro default__snapshot_string_as_time(timestamp) -%}
  cast('{{ adapter.escape_sql_string(timestamp) }}' as {{ dbt.type_timestamp() }})
{%- endmacro %}

{% macro snapshot_hash_arguments(args) -%}
  {{ return(adapter.dispatch('snapshot_hash_arguments', 'dbt')(args)) }}
{%- endmacro %}
{% macro default__snapshot_hash_arguments(args) %}md5({{ _joined_as_text(args, 'varchar') }}){% endmacro %}

{% macro _joined_as_text(expressions, type) -%}
  {%- for expression in expressions -%}
    {{ " || '|' || " if not loop.first }}coalesce(cast({{ expression }} as {{ type }}), '')
  {%- endfor -%}
{%- endmacro %}

{% macro get_true_sql() %}{{ return(adapter.dispatch('get_true_sql', 'dbt')()) }}{% endmacro %}
{% macro default__get_true_sql() %}TRUE{% endmacro %}

{# The names that this snapshot gives to the meta columns, under their usual ones. #}
{% macro get_snapshot_table_column_names() %}{{ return(_configured_meta_names()) }}{% endmacro %}

{# The meta columns' names by the snapshot's config, also for `config.get('snapshot_table_column_names')`. It cannot be
   overridden, since a project's copy of get_snapshot_table_column_names knows only the usual names. #}
{% macro _configured_meta_names() -%}
  {%- set given = config.get('snapshot_meta_column_names') or {} -%}
  {%- set names = {} -%}
  {%- for usual in ('dbt_scd_id', 'dbt_updated_at', 'dbt_valid_from', 'dbt_valid_to', 'dbt_is_deleted') -%}
    {%- do names.update({usual: given.get(usual) or usual}) -%}
  {%- endfor -%}
  {{ return(names) }}
{%- endmacro %}

{% macro _adapter_get_hard_deletes_behavior(config) -%}
  {%- set choice, legacy = config.get('hard_deletes'), config.get('invalidate_hard_deletes') -%}
  {%- if choice is not none and legacy is not none -%}
    {%- do exceptions.raise_compiler_error('You cannot set both the invalidate_hard_deletes and hard_deletes config properties on the same snapshot.') -%}
  {%- elif choice not in (none, 'ignore', 'invalidate', 'new_record') -%}
    {%- do exceptions.raise_compiler_error("`hard_deletes` is '%s', but must be one of: ignore, invalidate, new_record." % (choice,)) -%}
  {%- endif -%}
  {{ return(choice or ('invalidate' if legacy else 'ignore')) }}
{%- endmacro %}

{# `name` may have a package and a dot in front. #}
{% macro strategy_dispatch(name) -%}
  {%- set package, dot, strategy = name.rpartition('.') -%}
  {%- set macros = context.get(package) if package else context -%}
  {%- set wanted = 'snapshot_%s_strategy' % strategy -%}
  {%- if macros is none or wanted not in macros -%}
    {%- do exceptions.raise_compiler_error("The snapshot strategy '%s' was not found. Use 'timestamp' or 'check', or define the macro %s." % (name, package ~ dot ~ wanted)) -%}
  {%- endif -%}
  {{ return(macros[wanted]) }}
{%- endmacro %}

{# A row that had no time is older than one that has. #}
{% macro snapshot_timestamp_strategy(node, snapshotted_rel, current_rel, model_config, target_exists) -%}
  {%- set names = _configured_meta_names() -%}
  {%- set old, new = snapshotted_rel ~ '.' ~ names.dbt_valid_from, current_rel ~ '.' ~ names.dbt_valid_from -%}
  {{ return(_snapshot_strategy(config.get('updated_at'), '({0} < {1} or ({0} is null and {1} is not null))'.format(old, new))) }}
{%- endmacro %}

{% macro snapshot_check_strategy(node, snapshotted_rel, current_rel, model_config, target_exists) -%}
  {%- set any_new, columns = snapshot_check_all_get_existing_columns(node, target_exists, config.get('check_cols')) -%}
  {%- set tests = [] -%}
  {%- for column in columns -%}
    {%- do tests.append(adapter.dispatch('_values_differ', 'dbt')(snapshotted_rel ~ '.' ~ column, current_rel ~ '.' ~ column)) -%}
  {%- endfor -%}
  {%- set changed = get_true_sql() if any_new or not tests else tests | join('\n    or ') -%}
  {{ return(_snapshot_strategy(config.get('updated_at') or snapshot_get_time(), '(%s)' % changed)) }}
{%- endmacro %}

{% macro default___values_differ(a, b) %}{{ a }} is distinct from {{ b }}{% endmacro %}

{% macro _snapshot_strategy(updated_at, row_changed) -%}
  {%- set key = config.get('unique_key') -%}
  {%- set hashed = adapter.split_sql_list(key if key is string else key | join('\n,')) + [updated_at] -%}
  {%- set hard_deletes = adapter.get_hard_deletes_behavior(config) -%}
  {{ return(dict(unique_key=key, updated_at=updated_at, row_changed=row_changed, scd_id=snapshot_hash_arguments(hashed),
                 hard_deletes=hard_deletes, invalidate_hard_deletes=hard_deletes == 'invalidate')) }}
{%- endmacro %}

{# Whether the table lacks one of the columns to check, and the quoted names of those that it has. #}
{% macro snapshot_check_all_get_existing_columns(node, target_exists, check_cols_config) -%}
  {%- if not target_exists %}{{ return((false, [])) }}{% endif -%}
  {%- set query = adapter.trim_statement(node.compiled_code) -%}
  {%- set checked = _snapshot_columns('*', query) | map(attribute='name') | list -%}
  {%- if check_cols_config != 'all' -%}
    {%- set listed = _snapshot_columns(_without_repeats(check_cols_config, checked) | join(', '), query) | map(attribute='name') | unique(true) | list -%}
    {%- for name in listed if name not in checked -%}
      {%- do exceptions.raise_compiler_error('`check_cols` has %s, which is no column of the query. Select it under a name, and list that.' % name) -%}
    {%- endfor -%}
    {%- set checked = listed -%}
  {%- endif -%}
  {%- set table = adapter.get_relation(node.database, node.schema, node.alias) -%}
  {%- set stored = adapter.get_columns_in_relation(table) | map(attribute='name') | list -%}
  {%- set shared = [] -%}
  {%- for name in checked if adapter.dispatch('snapshot_check_column_exists', 'dbt')(name, stored) -%}
    {%- do shared.append(adapter.quote(name)) -%}
  {%- endfor -%}
  {{ return((shared | length < checked | length, shared)) }}
{%- endmacro %}

{# The database would give a second mention of a column another name. Letter case counts only where the columns need it. #}
{% macro _without_repeats(names, columns) -%}
  {%- set by_case = columns | unique | list | length < columns | length -%}
  {%- set kept = {} -%}
  {%- for name in adapter.split_sql_list(names | join('\n,')) -%}
    {%- do kept.setdefault(name | trim('"`') if by_case else name | trim('"`') | lower, name) -%}
  {%- endfor -%}
  {{ return(kept.values() | list) }}
{%- endmacro %}

{% macro default__snapshot_check_column_exists(column_name, existing_columns) -%}
  {{ return(column_name | lower in existing_columns | map('lower')) }}
{%- endmacro %}

{% macro _snapshot_columns(expressions, query) -%}
  {{ return(adapter.get_column_schema_from_query('select %s from (\n%s\n) as sbq' % (expressions, query))) }}
{%- endmacro %}

{# Each of the query's rows as the first version of its key. Later runs stage the same rows, and keep those that are new or changed. #}
{% macro build_snapshot_table(strategy, sql) -%}
  {{ return(adapter.dispatch('build_snapshot_table', 'dbt')(strategy, sql)) }}
{%- endmacro %}
{% macro default__build_snapshot_table(strategy, sql) -%}
  {%- set names = _configured_meta_names() -%}
select *,
  {{ strategy.scd_id }} as {{ names.dbt_scd_id }},
  {{ strategy.updated_at }} as {{ names.dbt_updated_at }},
  {{ strategy.updated_at }} as {{ names.dbt_valid_from }},
  {{ get_dbt_valid_to_current(dict(strategy, open_end=adapter.dispatch('_open_end', 'dbt')(strategy.updated_at, sql)), names) }}
  {{- ",\n  'False' as " ~ names.dbt_is_deleted if strategy.hard_deletes == 'new_record' }}
from (
{{ sql }}
) as sbq
{%- endmacro %}

{# `nullif` gives the column the type of the row's time. #}
{% macro get_dbt_valid_to_current(strategy, columns) -%}
  {%- set open_end = strategy.open_end or config.get('dbt_valid_to_current') or 'null' -%}
  coalesce(nullif({{ strategy.updated_at }}, {{ strategy.updated_at }}), {{ open_end }}) as {{ columns.dbt_valid_to }}
{%- endmacro %}

{# For an engine that must spell `dbt_valid_to_current` otherwise to keep its value. #}
{% macro default___open_end(updated_at, sql) %}{% endmacro %}

{% macro create_columns(relation, columns) -%}
  {{ return(adapter.dispatch('create_columns', 'dbt')(relation, columns)) }}
{%- endmacro %}
{% macro default__create_columns(relation, columns) %}{{ adapter.alter_columns(relation, columns) }}{% endmacro %}

{% macro post_snapshot(staging_relation) -%}
  {{ return(adapter.dispatch('post_snapshot', 'dbt')(staging_relation)) }}
{%- endmacro %}
{% macro default__post_snapshot(staging_relation) %}{% endmacro %}
