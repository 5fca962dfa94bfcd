{# Making a table from a model's configs. #}

{# The statements that make the table and fill it. The last one is the insert. #}
{% macro clickhouse__create_table_as(temporary, relation, compiled_code, language='sql') -%}
  {%- if temporary -%}
{{ create_table_or_empty(true, relation, compiled_code, _has_contract()) }}
  {%- elif adapter.is_overridden('clickhouse__insert_into') or adapter.is_overridden('clickhouse__create_empty_table') -%}
    {#- The project's macros may read the table's columns, so it must be there first. -#}
    {%- do clickhouse__create_empty_table(false, relation, compiled_code, _has_contract()) -%}
{{ clickhouse__insert_into(relation, compiled_code, _has_contract()) }}
  {%- else -%}
{{ create_empty_table(relation, compiled_code) }}
{{ _insert_query(relation, compiled_code) }};
  {%- endif -%}
{%- endmacro %}

{% macro _table_layout(temporary) %}{{ return({}) }}{% endmacro %}

{# The statements that make a table for the query's rows, each with its semicolon. #}
{% macro create_empty_table(relation, sql) -%}
{{ adapter.trim_statement(create_table_or_empty(false, relation, sql, _has_contract())) }};{{ _table_additions(relation) }}
{%- endmacro %}

{% macro clickhouse__create_empty_table(temporary, relation, sql, has_contract=false, statement_name='create_table_empty') -%}
  {%- call statement(statement_name) %}{{ create_table_or_empty(temporary, relation, sql, has_contract) }}{% endcall -%}
  {%- do add_index_and_projections(relation) if not temporary -%}
{%- endmacro %}

{# A temporary table is made with its rows, and any other empty. #}
{% macro create_table_or_empty(temporary, relation, sql, has_contract=false) -%}
  {%- set query = 'as (\n%s\n)%s' % (adapter.trim_statement(sql), _settings_clause(_dict_config('query_settings'))) -%}
  {%- if temporary -%}
{{ _preamble(sql) }}create temporary table {{ adapter.quote(relation.identifier) }} engine = Memory {{ query }}
  {%- else -%}
{{ _preamble(sql) }}create table {{ relation.render() }}{{ ' ' ~ get_table_columns_and_constraints() if has_contract }}
{{ _storage_clauses() }}{{ _settings_clause(_table_settings()) }}{{ '\nempty ' ~ query if not has_contract }}
    {%- for column in (model.columns or {}).values() if column.ttl and not has_contract -%}
      {%- do exceptions.warn('The `ttl` of column %s of %s has no effect without an enforced contract.' % (column.name, model.name)) -%}
    {%- endfor -%}
  {%- endif -%}
{%- endmacro %}

{# As in dbt, columns go by position unless there is a contract or `use_columns_from_sql`. The model's own table is
   first widened to hold the query's values. #}
{% macro clickhouse__insert_into(target_relation, sql, has_contract=false, use_columns_from_sql=false) -%}
  {%- set is_own = this and target_relation.render() == this.render() -%}
  {%- do adapter.expand_target_column_types('(\n%s\n)' % adapter.trim_statement(sql), target_relation) if is_own and not has_contract -%}
  {%- set columns = adapter.get_column_schema_from_query(sql) if use_columns_from_sql else adapter.get_columns_in_relation(target_relation) -%}
  {%- set names = get_quoted_csv(get_list_of_column_names(columns)) -%}
insert into {{ target_relation.render() }} ({{ names }}){{ _settings_clause(_dict_config('query_settings')) }}
{{ 'select %s from (\n%s\n)' % (names, adapter.trim_statement(sql)) if has_contract else adapter.trim_statement(sql) }}
{%- endmacro %}

{% macro add_index_and_projections(relation) -%}
  {%- set additions = _table_additions(relation) -%}
  {%- do adapter.execute(additions) if additions -%}
{%- endmacro %}

{% macro validate_projection(projection) %}{% do clickhouse_projection_ddl(projection) %}{% endmacro %}
{% macro validate_projections() %}{% for projection in config.get('projections') or [] %}{% do validate_projection(projection) %}{% endfor %}{% endmacro %}

{# Without a contract, the table has the query's order of columns. The query's own `settings` are repeated, since those
   of a subquery, as under a contract or in a snapshot, do not reach the insert. #}
{% macro _insert_query(relation, sql) -%}
  {%- set settings = dict(_dict_config('query_settings'), **adapter.own_settings(compiled_code or '')) -%}
insert into {{ relation.render() }} (*){{ _settings_clause(settings) }}
{{ get_select_subquery(sql) if _has_contract() else adapter.trim_statement(sql) }}
{%- endmacro %}

{# What stands between the columns and the settings in `create table`. #}
{% macro _storage_clauses() -%}
  {{ [engine_clause(), order_cols('order by'), primary_key_clause('primary key'), partition_cols('partition by'), ttl_config('ttl')]
     | map('trim') | select | join('\n') }}
{%- endmacro %}

{# A statement that has the model's table configs and made-up columns. It is compared with the table's, and never run. #}
{% macro _declared_layout() -%}
create table t (_ UInt8
  {%- for name, column in (model.columns or {}).items() if column.codec %}, {{ adapter.quote(name) }} UInt8 codec({{ column.codec }}){% endfor %}
  {%- for index in config.get('indexes') or [] %}, index {{ index.name }} {{ index.definition }}{% endfor %}
  {%- for projection in config.get('projections') or [] %}, {{ clickhouse_projection_ddl(projection) }}{% endfor %})
{{ _storage_clauses() }}{{ _settings_clause(_table_settings()) }}
{%- endmacro %}

{% macro engine_clause() -%}
  engine = {{ config.get('engine') or 'MergeTree()' }}
{%- endmacro %}

{% macro order_cols(label) -%}
  {%- set engine = config.get('engine') or 'MergeTree' -%}
  {%- if 'MergeTree' in engine or engine in ('EmbeddedRocksDB', 'HDFS', 'Hive', 'MaterializedPostgreSQL', 'S3') -%}
    {{ _key_clause(label, 'order_by') or label ~ ' tuple()' }}
  {%- endif -%}
{%- endmacro %}

{% macro partition_cols(label) %}{{ _key_clause(label, 'partition_by') }}{% endmacro %}
{% macro primary_key_clause(label) %}{{ _key_clause(label, 'primary_key') }}{% endmacro %}

{% macro ttl_config(label) -%}
  {{ label ~ ' ' ~ _expressions('ttl') if config.get('ttl') }}
{%- endmacro %}

{% macro _key_clause(label, name) -%}
  {{ '%s (%s)' % (label, _expressions(name)) if config.get(name) }}
{%- endmacro %}

{% macro _expressions(name) -%}
  {%- set given = config.get(name) -%}
  {%- if given is mapping or given is not iterable -%}
    {%- do exceptions.raise_compiler_error('The config `%s` must be SQL or a list of SQL expressions, but is %s.' % (name, given)) -%}
  {%- endif -%}
  {{ given if given is string else given | join(', ') }}
{%- endmacro %}

{# A replicated table would drop a block that equals a recent one, and so lose rows that were deleted and inserted again. #}
{% macro _table_settings(configs=none, engine=none) -%}
  {%- set window = 'replicated_deduplication_window' -%}
  {%- set settings = dict(configs.get('settings') or {}) if configs else _dict_config('settings') -%}
  {%- if 'MergeTree' not in (engine or engine_clause()) -%}
    {%- do settings.pop(window, none) -%}
  {%- elif (configs or config).get('materialized') in ('table', 'incremental', 'materialized_view', 'distributed_table', 'distributed_incremental') and not target.allow_automatic_deduplication -%}
    {%- do settings.setdefault(window, '0') -%}
  {%- endif -%}
  {{ return(settings) }}
{%- endmacro %}

{% macro _dict_config(name) -%}
  {%- set given = config.get(name) or {} -%}
  {%- if given is not mapping -%}
    {%- do exceptions.raise_compiler_error('The config `%s` must be a dictionary of names and values, but is %s.' % (name, given)) -%}
  {%- endif -%}
  {{ return(dict(given)) }}
{%- endmacro %}

{# A `settings` clause on a line of its own, or nothing if there are no settings. A string may come in quotes of its own. #}
{% macro _settings_clause(settings) -%}
  {%- for name, value in (settings or {}).items() -%}
    {{ '\nsettings ' if loop.first else ', ' }}{{ name }}={{ _literal(value) if value is string and not value.startswith("'") else value }}
  {%- endfor -%}
{%- endmacro %}

{% macro _literal(text) %}'{{ adapter.escape_sql_string(text) }}'{% endmacro %}

{# What `create table ... empty as` has no place for. It is one `alter`, which runs while the table is empty. #}
{% macro _table_additions(relation) -%}
  {%- set commands = [] if _has_contract() else _codec_commands(model.columns or {}) -%}
  {%- for projection in config.get('projections') or [] -%}
    {%- do commands.append('add ' ~ clickhouse_projection_ddl(projection)) -%}
  {%- endfor -%}
  {%- for index in config.get('indexes') or [] -%}
    {%- if index is not mapping or not index.name or not index.definition -%}
      {%- do exceptions.raise_compiler_error('Each entry of `indexes` needs a `name` and a `definition`, but one is %s.' % (index,)) -%}
    {%- endif -%}
    {%- do commands.append('add index %s %s' % (index.name, index.definition)) -%}
  {%- endfor -%}
  {{ '\nalter table %s\n  %s;' % (relation.render(), commands | join(',\n  ')) if commands }}
{%- endmacro %}

{% macro _codec_commands(names) -%}
  {%- set commands = [] -%}
  {%- for name in names if name in model.columns and model.columns[name].codec -%}
    {%- do commands.append('modify column if exists %s codec(%s)' % (adapter.quote(name), model.columns[name].codec)) -%}
  {%- endfor -%}
  {{ return(commands) }}
{%- endmacro %}

{# Gives the columns that a table has just gained the codecs that the model declares for them. #}
{% macro _set_codecs(relation, names) -%}
  {%- set commands = _codec_commands(names) -%}
  {%- do adapter.execute('alter table %s %s' % (relation.render(), commands | join(', '))) if commands -%}
{%- endmacro %}

{% macro clickhouse_projection_ddl(projection) -%}
  {%- if projection is not mapping or not projection.name -%}
    {%- do exceptions.raise_compiler_error('Each entry of `projections` needs a `name`, but one is %s.' % (projection,)) -%}
  {%- endif -%}
  {%- set key = projection.get('index') -%}
  {%- if projection.query and key -%}
    {%- do exceptions.raise_compiler_error("Projection '%s' cannot specify both 'query' and 'index'." % projection.name) -%}
  {%- elif not projection.query and not key -%}
    {%- do exceptions.raise_compiler_error("Projection '%s' must specify either 'query' or 'index'." % projection.name) -%}
  {%- endif -%}
  {#- Every server takes this spelling of an index. Only recent ones have `index ... type basic`, which means the same. -#}
  projection {{ projection.name }} ({{ projection.query or 'select _part_offset order by ' ~ (key if key is string else key | join(', ')) }})
{%- endmacro %}

{# The table has had its indexes since before its first row. #}
{% macro clickhouse__create_indexes(relation) %}{% endmacro %}
