{# Loading a seed from a table of its rows. The built-in materialization comes here only if the project overrides one of
   `create_csv_table`, `reset_csv_table` and `load_csv_rows`. #}

{# The table is made anew unless the project says how to reset it, since the file's columns may have changed. #}
{% macro _load_seed(table) -%}
  {%- set old = load_cached_relation(this) -%}
  {%- set anew = not old or should_full_refresh() or not adapter.is_overridden('reset_csv_table') -%}
  {%- do reset_csv_table(model, anew, old, table) if old else create_csv_table(model, table) -%}
  {%- do adapter.cache_added(this) -%}
  {%- do load_csv_rows(model, table) if table.rows | length -%}
  {%- do create_indexes(this.incorporate(type='table')) if anew -%}
{%- endmacro %}

{# Where dbt's loader for this engine reads a file in a way of its own. The keys are those of SeedHabits. #}
{% macro _seed_habits() %}{{ return(adapter.dispatch('seed_habits', 'dbt')()) }}{% endmacro %}

{% macro _seed_column_type(declared) %}{{ adapter.dispatch('seed_column_type', 'dbt')(declared) }}{% endmacro %}
{% macro default__seed_column_type(column_type) %}{{ column_type }}{% endmacro %}

{% macro create_csv_table(model, agate_table) -%}
  {{ return(adapter.dispatch('create_csv_table', 'dbt')(model, agate_table)) }}
{%- endmacro %}
{% macro default__create_csv_table(model, agate_table) -%}
  {%- set declared = model.config.get('column_types') or {} -%}
  {%- set columns = [] -%}
  {%- for name in agate_table.column_names -%}
    {%- set type = _seed_column_type(declared[name]) if declared.get(name) else adapter.convert_type(agate_table, loop.index0) -%}
    {%- do columns.append(adapter.quote(name) ~ ' ' ~ type) -%}
  {%- endfor -%}
  {%- set definition = _create_seed_table(false, this, columns) -%}
  {%- do adapter.execute(definition, auto_begin=true) -%}
  {{ return(definition) }}
{%- endmacro %}

{% macro reset_csv_table(model, full_refresh, old_relation, agate_table) -%}
  {{ return(adapter.dispatch('reset_csv_table', 'dbt')(model, full_refresh, old_relation, agate_table)) }}
{%- endmacro %}
{% macro default__reset_csv_table(model, full_refresh, old_relation, agate_table) -%}
  {%- do (adapter.drop_relation if full_refresh else adapter.truncate_relation)(old_relation) -%}
  {{ create_csv_table(model, agate_table) if full_refresh else 'truncate table ' ~ old_relation.render() }}
{%- endmacro %}

{% macro load_csv_rows(model, agate_table) -%}
  {{ return(adapter.dispatch('load_csv_rows', 'dbt')(model, agate_table)) }}
{%- endmacro %}
{% macro default__load_csv_rows(model, agate_table) -%}
  {%- do context.update({'_loaded_file_rows': true}) if agate_table is sameas(_file_rows) -%}
  {%- set head = 'insert into %s (%s) values ' % (this.render(), get_seed_column_quoted_csv(model, agate_table.column_names)) -%}
  {%- set markers = '(%s)' % ([get_binding_char()] * agate_table.column_names | length) | join(', ') -%}
  {%- for rows in agate_table.rows | batch(get_batch_size()) -%}
    {%- set cells = [] -%}
    {%- for row in rows %}{% do cells.extend(row) %}{% endfor -%}
    {%- do adapter.add_query(head ~ ([markers] * rows | length) | join(', '), bindings=cells) -%}
  {%- endfor -%}
  {{ head ~ markers }}
{%- endmacro %}

{% macro get_csv_sql(create_or_truncate_sql, insert_sql) -%}
  {{ return(adapter.dispatch('get_csv_sql', 'dbt')(create_or_truncate_sql, insert_sql)) }}
{%- endmacro %}
{% macro default__get_csv_sql(create_or_truncate_sql, insert_sql) %}{{ [create_or_truncate_sql, insert_sql] | join(';\n') }}{% endmacro %}

{% macro get_binding_char() %}{{ return(adapter.dispatch('get_binding_char', 'dbt')()) }}{% endmacro %}
{% macro default__get_binding_char() %}%s{% endmacro %}

{% macro get_batch_size() %}{{ return(adapter.dispatch('get_batch_size', 'dbt')()) }}{% endmacro %}
{% macro default__get_batch_size() %}{{ return(10000) }}{% endmacro %}
