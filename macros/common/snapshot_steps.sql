{# The steps of a snapshot under dbt's names, for a project's own materialization and for overrides. The built-in
   materialization takes them only if the project overrides one. #}

{% macro snapshot_staging_table(strategy, source_sql, target_relation) -%}
  {{ return(adapter.dispatch('snapshot_staging_table', 'dbt')(strategy, source_sql, target_relation)) }}
{%- endmacro %}

{# A row for each version to begin ('insert'), and one with the id of each to end ('update' or 'delete'). Each difference
   is found once and then paired with its kinds of change, so the query is read once. #}
{% macro default__snapshot_staging_table(strategy, source_sql, target_relation) -%}
  {%- set names = _configured_meta_names() -%}
  {%- set query = adapter.trim_statement(source_sql) -%}
  {%- set columns = _snapshot_columns('*', query) | map(attribute='name') | list -%}
  {%- set stored = {} -%}
  {%- for column in adapter.get_columns_in_relation(target_relation) %}{% do stored.update({column.name: column}) %}{% endfor -%}
  {%- set records_deletes = strategy.hard_deletes == 'new_record' -%}
  {%- set begins = "_flowstone_kind = 'insert'" -%}
  {%- set rehearsal = invocation_args_dict.get('empty') or invocation_args_dict.get('sample') -%}
select
  _flowstone_kind as dbt_change_type,
  {%- for name in columns + _key_aliases(strategy.unique_key) %}
  _flowstone_{{ loop.index }} as {{ adapter.quote(name) }},
  {%- endfor %}
  case when _flowstone_gone = 1 then _flowstone_time else _flowstone_own end as {{ names.dbt_updated_at }},
  _flowstone_time as {{ names.dbt_valid_from }},
  case when {{ begins }} then _flowstone_open else _flowstone_time end as {{ names.dbt_valid_to }},
  case when {{ begins }} then {{ _next_version_id(strategy, target_relation, stored) }} else _flowstone_old_id end as {{ names.dbt_scd_id }}
  {%- if records_deletes %},
  case when not {{ begins }} then _flowstone_was_deleted when _flowstone_gone = 1 then 'True' else 'False' end as {{ names.dbt_is_deleted }}
  {%- endif %}
from (
{{ _timed_differences(strategy, _snapshot_differences(strategy, query, target_relation, columns, stored), columns, target_relation, stored) }}
) as _flowstone_timed
cross join (select 'insert' as _flowstone_kind union all select 'update' union all select 'delete') as _flowstone_kinds
where {{ 'false and ' if rehearsal }}case _flowstone_kind
  when 'insert' then _flowstone_rank <= 1{{ ' and _flowstone_gone = 0' if not records_deletes }}
  when 'update' then _flowstone_rank > 0 and _flowstone_gone = 0
  else _flowstone_gone = 1 end
{%- endmacro %}

{# `stored` has the columns of the snapshot's table by name, and `name` is as a config spells it. #}
{% macro _stored_column(stored, name) -%}
  {%- for column in stored.values() if column.name | lower == name | trim('"`') | lower %}{{ return(column) }}{% endfor -%}
  {{ return(none) }}
{%- endmacro %}

{% macro _is_current_version(end) -%}
  ({{ end }} is null{{ ' or %s = %s' % (end, config.get('dbt_valid_to_current')) if config.get('dbt_valid_to_current') }})
{%- endmacro %}

{# The keys that are new, changed or gone, once for each current version. The columns of the query and of the key are
   numbered: ClickHouse would take every mention of a name for the expression that is given that name. #}
{% macro _snapshot_differences(strategy, query, table, columns, stored) -%}
  {%- set names = _configured_meta_names() -%}
  {%- set key, old, new = strategy.unique_key, 'snapshotted_data', 'source_data' -%}
  {%- set aliases = _key_aliases(key) -%}
  {%- set records_deletes = strategy.hard_deletes == 'new_record' -%}
  {%- set sees_deletes = records_deletes or strategy.hard_deletes == 'invalidate' or strategy.invalidate_hard_deletes -%}
  {%- set gone, rank = 'coalesce(%s._flowstone_repeats, 0) = 0' % new, 'coalesce(%s._flowstone_place, 0)' % old -%}
  {%- set has_deletions = _stored_column(stored, names.dbt_is_deleted) and (records_deletes or names.dbt_is_deleted not in columns) -%}
  {%- set deleted = "coalesce(%s.%s, 'False')" % (old, names.dbt_is_deleted) if has_deletions else "'False'" -%}
select
  {%- for name in columns + aliases %}
    {%- set kept = (sees_deletes and name in aliases) or (records_deletes and adapter.dispatch('snapshot_check_column_exists', 'dbt')(name, stored | list)) %}
  {{ ('case when {0} then {1}.{3} else {2}.{3} end' if kept else '{2}.{3}').format(gone, old, new, adapter.quote(name)) }} as _flowstone_{{ loop.index }},
  {%- endfor %}
  {{ new }}.{{ names.dbt_valid_from }} as _flowstone_own,
  case when {{ gone }} then {{ old }}.{{ names.dbt_valid_to }} else {{ new }}.{{ names.dbt_valid_to }} end as _flowstone_open,
  {{ new }}.{{ names.dbt_scd_id }} as _flowstone_new_id, {{ old }}.{{ names.dbt_scd_id }} as _flowstone_old_id,
  {{ deleted }} as _flowstone_was_deleted, case when {{ gone }} then 1 else 0 end as _flowstone_gone, {{ rank }} as _flowstone_rank
from (
  select *, count(*) over (partition by {{ aliases | join(', ') }}) as _flowstone_repeats
  from (select *, {{ unique_key_fields(key) }} from (
{{ dbt.default__build_snapshot_table(strategy, query) }}
  ) as first_versions) as keyed
) as {{ new }}
{{ 'full' if sees_deletes else 'left' }} join (
{{ _current_versions(key, table, stored) }}
) as {{ old }} on {{ unique_key_join_on(key, old, new) }}
where {{ _fail_if('coalesce(%s._flowstone_repeats, 0) > 1' % new, 'The query gives duplicate values of the unique_key, and a key can have only one current version.') }}
  or case when {{ gone }} then {{ deleted ~ " != 'True'" if records_deletes else 'true' }}
    else {{ rank }} = 0 or {{ old }}._flowstone_copies > 1 or {{ deleted }} = 'True' or (
      {{ strategy.row_changed }}
    ) end
{%- endmacro %}

{# A version that had to begin later than its row said still compares by the row's own time. #}
{% macro _current_versions(key, table, stored) -%}
  {%- set names = _configured_meta_names() -%}
  {%- set by_key = 'partition by ' ~ _key_aliases(key) | join(', ') -%}
  {%- set own_time = ' replace (case when {0} < {1} then {0} else {1} end as {1})'.format(names.dbt_updated_at, names.dbt_valid_from) -%}
  select *, count(*) over ({{ by_key }}) as _flowstone_copies, row_number() over ({{ by_key }}) as _flowstone_place
  from (
    select *{{ own_time if _stored_column(stored, names.dbt_updated_at) }}, {{ unique_key_fields(key) }}
    from {{ table.render() }} where {{ _is_current_version(names.dbt_valid_to) }}
  ) as keyed
{%- endmacro %}

{# Gives each difference the time at which it takes effect: the row's own, unless it has none or history has passed it. #}
{% macro _timed_differences(strategy, differences, columns, table, stored) -%}
  {%- set names = _configured_meta_names() -%}
  {%- set start, end, aliases = names.dbt_valid_from, names.dbt_valid_to, _key_aliases(strategy.unique_key) -%}
  {%- set type = _stored_column(stored, start).data_type -%}
  {%- set clock = 'cast(%s as %s)' % (snapshot_get_time(), type) if 'date' in type | lower or 'time' in type | lower else '_flowstone_last' -%}
select differences.*, coalesce(_flowstone_versions, 0) as _flowstone_count,
  case when coalesce(_flowstone_versions, 0) = 0 or (_flowstone_gone = 0 and _flowstone_own >= coalesce(_flowstone_last, _flowstone_own)) then _flowstone_own
    when _flowstone_last > {{ clock }} then _flowstone_last else {{ clock }} end as _flowstone_time
from (
{{ differences }}
) as differences
left join (
  select {{ aliases | join(', ') }}, count(*) as _flowstone_versions,
    max(cast(case when {{ _is_current_version(end) }} or {{ end }} < {{ start }} then {{ start }} else {{ end }} end as {{ type }})) as _flowstone_last
  from (select *, {{ unique_key_fields(strategy.unique_key) }} from {{ table.render() }}) as keyed group by {{ aliases | join(', ') }}
) as lifetimes on {% for alias in aliases -%}
  {{ ' and ' if not loop.first }}differences._flowstone_{{ columns | length + loop.index }} is not distinct from lifetimes.{{ alias }}
{%- endfor %}
{%- endmacro %}

{# A merge finds versions by their ids, so none may be given twice. #}
{% macro _next_version_id(strategy, table, stored) -%}
  {%- set name = _configured_meta_names().dbt_scd_id -%}
  {%- set column = _stored_column(stored, name) -%}
  {%- set can_renew = _snapshot_columns(snapshot_hash_arguments(['1']) ~ ' as id', 'select 1')[0].dtype == column.dtype -%}
  case when _flowstone_gone = 1 then
    {{ 'cast(%s as %s)' % (snapshot_hash_arguments(['_flowstone_old_id', snapshot_get_time()]), column.data_type) if strategy.hard_deletes == 'new_record' else '_flowstone_old_id' }}
  {%- if can_renew %}
    when _flowstone_new_id in (select _taken.{{ name }} from {{ table.render() }} as _taken) then {{ snapshot_hash_arguments(['_flowstone_new_id', '_flowstone_count']) }}
  {%- endif %}
    else _flowstone_new_id end
{%- endmacro %}

{% macro snapshot_merge_sql(target, source, insert_cols) -%}
  {{ return(adapter.dispatch('snapshot_merge_sql', 'dbt')(target, source, insert_cols)) }}
{%- endmacro %}
{% macro default__snapshot_merge_sql(target, source, insert_cols) -%}
  {%- set names = _configured_meta_names() -%}
update {{ target.render() }} set {{ names.dbt_valid_to }} = _flowstone_end
from {{ _staged_endings(source) }}
where {{ names.dbt_scd_id }} = _flowstone_id and {{ _is_current_version(names.dbt_valid_to) }};
{{ _insert_staged(target, source, insert_cols) }};
{%- endmacro %}

{# dbt passes these by name, so an override may have them in any order. #}
{% macro _merge_staged(target, source, insert_cols) -%}
  {{ return(snapshot_merge_sql(target=target, source=source, insert_cols=insert_cols)) }}
{%- endmacro %}

{% macro _staged_endings(staging) -%}
  {%- set names = _configured_meta_names() -%}
(select {{ names.dbt_scd_id }} as _flowstone_id, min({{ names.dbt_valid_to }}) as _flowstone_end, 1 as _flowstone_ends
  from {{ staging }} where dbt_change_type in ('update', 'delete') group by _flowstone_id) as endings
{%- endmacro %}

{% macro _insert_staged(table, staging, columns) -%}
insert into {{ table.render() }} ({{ columns | join(', ') }})
select {{ columns | join(', ') }} from {{ staging }} where dbt_change_type = 'insert'
{%- endmacro %}

{% macro _key_aliases(unique_key) -%}
  {%- if unique_key is string %}{{ return(['dbt_unique_key']) }}{% endif -%}
  {%- set aliases = [] -%}
  {%- for part in unique_key %}{% do aliases.append('dbt_unique_key_%d' % loop.index) %}{% endfor -%}
  {{ return(aliases) }}
{%- endmacro %}

{# An entry with commas in it still has only one column. #}
{% macro unique_key_fields(unique_key) -%}
  {%- for entry, alias in zip([unique_key] if unique_key is string else unique_key, _key_aliases(unique_key)) -%}
    {%- set parts = adapter.split_sql_list(entry) -%}
    {{ ', ' if not loop.first }}{{ parts[0] if parts | length == 1 else _joined_as_text(parts, _optional_text_type()) }} as {{ alias }}
  {%- endfor -%}
{%- endmacro %}

{% macro unique_key_join_on(unique_key, identifier, from_identifier) -%}
  {%- for alias in _key_aliases(unique_key) -%}
    {{ ' and ' if not loop.first }}{{ identifier }}.{{ alias }} is not distinct from {{ from_identifier }}.{{ alias }}
  {%- endfor -%}
{%- endmacro %}

{% macro unique_key_is_null(unique_key, identifier) %}{{ identifier }}.{{ _key_aliases(unique_key)[0] }} is null{% endmacro %}
{% macro unique_key_is_not_null(unique_key, identifier) %}{{ identifier }}.{{ _key_aliases(unique_key)[0] }} is not null{% endmacro %}

{% macro _adapter_valid_snapshot_target(relation, column_names=none) -%}
  {%- do adapter.assert_valid_snapshot_target_given_strategy(relation, column_names, {}) -%}
{%- endmacro %}

{% macro _adapter_assert_valid_snapshot_target_given_strategy(relation, column_names, strategy) -%}
  {%- set present = adapter.get_columns_in_relation(relation) | map(attribute='name') | map('lower') | list -%}
  {%- set missing = [] -%}
  {%- for usual in ['dbt_scd_id', 'dbt_valid_from', 'dbt_valid_to'] + (['dbt_is_deleted'] if strategy.get('hard_deletes') == 'new_record' else []) -%}
    {%- set name = ((column_names or {}).get(usual) or usual) | trim('"`') -%}
    {%- do missing.append(name) if name | lower not in present -%}
  {%- endfor -%}
  {%- if missing -%}
    {%- do exceptions.raise_compiler_error('Snapshot target is missing configured columns (missing "%s").' % missing | join('", "')) -%}
  {%- endif -%}
{%- endmacro %}

{% macro get_snapshot_get_time_data_type() -%}
  {{ return(_snapshot_columns(snapshot_get_time() ~ ' as _time', 'select 1')[0].dtype) }}
{%- endmacro %}

{% macro get_updated_at_column_data_type(snapshot_sql) -%}
  {%- set columns = adapter.get_column_schema_from_query(snapshot_sql) -%}
  {%- for column in columns if column.name | lower == 'dbt_updated_at' %}{{ return(column.dtype) }}{% endfor -%}
  {{ return(none) }}
{%- endmacro %}

{% macro check_time_data_types(sql) -%}
  {%- set clock, own = get_snapshot_get_time_data_type(), get_updated_at_column_data_type(sql) -%}
  {%- do exceptions.warn_snapshot_timestamp_data_types(clock, own) if own and own != clock -%}
{%- endmacro %}
