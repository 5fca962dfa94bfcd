{# What ClickHouse does in its own way for snapshots. #}

{% macro clickhouse__snapshot_hash_arguments(args) %}halfMD5({{ _joined_as_text(args, 'Nullable(String)') }}){% endmacro %}

{% macro clickhouse__snapshot_check_column_exists(column_name, existing_columns) -%}
  {{ return(column_name in existing_columns) }}
{%- endmacro %}

{# Inside an array, NULL equals NULL and NaN equals NaN, at any depth. #}
{% macro clickhouse___values_differ(a, b) %}[{{ a }}] != [{{ b }}]{% endmacro %}

{# Beside a time, the server would make a Variant of text, and cut a Date down to the last year of a DateTime. #}
{% macro clickhouse___open_end(updated_at, sql) -%}
  {%- set given = config.get('dbt_valid_to_current') -%}
  {%- if given -%}
    {%- set time, end = _snapshot_columns('%s as _time, %s as _end' % (updated_at, given), sql) | map(attribute='dtype') -%}
    {%- if time.startswith('Date') and end in ('String', 'Date') -%}
      {%- set fits = run_query('select toYear(cast({0} as {1})) = toYear(toDateTime64({0}, 0))'.format(given, time)).rows[0][0] -%}
      {%- set wide = {'Date': 'Date32', 'DateTime': 'DateTime64(0)'}.get(time) or time.replace('DateTime(', 'DateTime64(0, ') -%}
      cast({{ given }} as {{ time if fits else wide }})
    {%- endif -%}
  {%- endif -%}
{%- endmacro %}

{% macro _create_work_table(relation, sql) -%}
create table {{ relation.render() }} engine = MergeTree order by tuple() as (
{{ sql }}
)
{%- endmacro %}

{# Each run fills a copy of the table, and a copy of a Distributed or S3 table would write to the same place. #}
{% macro _check_snapshot_engine(relation) -%}
  {%- set query = 'select engine, sorting_key from system.tables where database = %s and name = %s' -%}
  {%- set engine, sorting_key = run_query(query % (_literal(relation.schema), _literal(relation.identifier))).rows[0] -%}
  {%- if not engine.endswith(('MergeTree', 'Log', 'Memory')) -%}
    {%- do exceptions.raise_compiler_error('A snapshot cannot be kept in a table whose engine is %s. Use a MergeTree engine.' % engine) -%}
  {%- endif -%}
  {%- set names = _configured_meta_names() -%}
  {%- set marks = [names.dbt_scd_id, names.dbt_valid_from, names.dbt_updated_at, config.get('updated_at')] -%}
  {%- set merges = engine.endswith('MergeTree') and engine not in ('MergeTree', 'ReplicatedMergeTree', 'SharedMergeTree') -%}
  {%- if merges and not marks | select | select('in', sorting_key) | list -%}
    {%- do exceptions.warn('The %s of the snapshot %s will merge the versions of a key, and so lose history. Add %s to its `order_by`.' % (engine, model.name, names.dbt_scd_id)) -%}
  {%- endif -%}
{%- endmacro %}
