{# Making a table, with the options of the catalog that holds it. #}

{% macro duckdb__create_table_as(temporary, relation, compiled_code, language='sql', partitioned_by=none, sorted_by=none, table_options=none) -%}
  {%- set name = relation.include(database=not temporary, schema=not temporary).render() -%}
  {%- set options = duckdb__get_create_table_options(relation, temporary, partitioned_by) if table_options is none else table_options -%}
  {%- set layout = _layout_statements(relation, partitioned_by, sorted_by) if partitioned_by or sorted_by else '' -%}
  {%- set query = adapter.trim_statement(compiled_code) -%}
{{ _preamble(compiled_code) }}create {{ 'temporary ' if temporary }}table {{ name }}
  {%- if _has_contract() and not temporary %} {{ get_table_columns_and_constraints() }} {{ options ~ ' ' if options }};{{ layout }}
insert into {{ name }} {{ get_column_names() }} (
{{ get_select_subquery(compiled_code) }}
);
  {%- elif layout %} {{ options ~ ' ' if options }}as ({{ get_empty_subquery_sql(query) | trim }});{{ layout }}
insert into {{ name }}
{{ query }};
  {%- else %} {{ options ~ ' ' if options }}as (
{{ query }}
);
  {%- endif -%}
{%- endmacro %}

{# The Python that stores a model's data frame. Flowstone runs none, but a project's macros may render it. #}
{% macro py_write_table(temporary, relation, compiled_code, partitioned_by=none, sorted_by=none, table_options=none) -%}
  {%- set options = duckdb__get_create_table_options(relation, temporary, partitioned_by) if table_options is none else table_options -%}
  {%- set create = ['create table', relation.render(), options, 'as select * from model_frame'] | select | join(' ') -%}
  {%- set layout = _layout_statements(relation, partitioned_by, sorted_by) -%}
  {%- set script = '%s limit 0;%s insert into %s from model_frame' % (create, layout, relation.render()) if layout else create -%}
{{ compiled_code }}


def materialize(df, con):
    con.register("model_frame", df).execute({{ '%r' % script }})
    con.unregister("model_frame")
{% endmacro %}

{# What the built-in materializations make the model's table with. A draft gets the layout of the table it will become. #}
{% macro _table_layout(temporary) -%}
  {{ return({'partitioned_by': duckdb__get_partitioned_by(this, temporary), 'sorted_by': duckdb__get_sorted_by(this, temporary)}) }}
{%- endmacro %}

{% macro get_column_names() %}({{ default__get_column_names() }}){% endmacro %}

{# The statements that set a DuckLake table's partitions and order. They must run while the table is empty. #}
{% macro _layout_statements(relation, partitioned_by, sorted_by) -%}
  {{ '\n' ~ duckdb__alter_table_set_partitioned_by(relation, partitioned_by) if partitioned_by and not _partitions_inline(relation) -}}
  {{ '\n' ~ duckdb__alter_table_set_sorted_by(relation, sorted_by) if sorted_by }}
{%- endmacro %}

{% macro _partitions_inline(relation) -%}
  {{ return(adapter.catalog_supports_native_partitioned_by(relation) and not adapter.is_ducklake(relation)) }}
{%- endmacro %}

{% macro duckdb__alter_table_set_partitioned_by(relation, partitioned_by) -%}
  alter table {{ relation.render() }} set partitioned by ({{ partitioned_by }});
{%- endmacro %}

{% macro duckdb__alter_table_set_sorted_by(relation, sorted_by) -%}
  alter table {{ relation.render() }} set sorted by ({{ sorted_by }});
{%- endmacro %}

{% macro duckdb__get_partitioned_by(relation, temporary) -%}
  {%- set keys = _layout_keys(relation, temporary, 'partitioned_by', 'partition_by') -%}
  {{ return(keys | join(', ') or none) }}
{%- endmacro %}

{% macro duckdb__get_sorted_by(relation, temporary) -%}
  {{ return(get_quoted_csv(_layout_keys(relation, temporary, 'sorted_by', 'sort_by')) or none) }}
{%- endmacro %}

{# The second spelling is other warehouses' too, so a project that serves several gets no warning for it. #}
{% macro _layout_keys(relation, temporary, name, other_name) -%}
  {%- set given = config.get(name) or config.get(other_name) -%}
  {%- if temporary or not given %}{{ return([]) }}{% endif -%}
  {%- set applies = adapter.is_ducklake(relation) or name == 'partitioned_by' and _partitions_inline(relation) -%}
  {%- set keys = normalize_string_or_list(given, name ~ '/' ~ other_name) if applies or config.get(name) -%}
  {%- if applies -%}
    {{ return(keys) }}
  {%- elif execute and config.get(name) -%}
    {%- do adapter.warn_as('AdapterEventWarning', 'The config `%s` of %s has no effect: it is for DuckLake and other lakehouse catalogs.' % (name, model.name)) -%}
  {%- endif -%}
  {{ return([]) }}
{%- endmacro %}

{% macro normalize_string_or_list(raw, field_name) -%}
  {%- set items = [raw] if raw is string else raw -%}
  {%- if items is mapping or items is not iterable or items | select('string') | map('trim') | select | list | length < items | length -%}
    {%- do exceptions.raise_compiler_error('%s list values must be non-empty strings, but it is %s.' % (field_name, raw)) -%}
  {%- endif -%}
  {{ return(items | list) }}
{%- endmacro %}

{% macro duckdb__get_create_table_options(relation, temporary, partitioned_by=none) -%}
  {%- if not temporary -%}
    {%- set partitions = 'partitioned by (%s)' % partitioned_by if partitioned_by and _partitions_inline(relation) -%}
    {{ [partitions, create_table_options(relation, temporary) | trim] | select | join(' ') }}
  {%- endif -%}
{%- endmacro %}

{% macro create_table_options(relation, temporary) -%}
  {{ return(adapter.dispatch('create_table_options', 'dbt')(relation, temporary)) }}
{%- endmacro %}
{# A location among the properties is the model's own, so a work table in another schema gets none. #}
{% macro duckdb__create_table_options(relation, temporary) -%}
  {%- set properties = config.get('table_properties') or '' -%}
  {%- if properties is not string -%}
    {%- do exceptions.raise_compiler_error('table_properties must be a string of SQL, such as "with (...)", but is %s.' % (properties,)) -%}
  {%- endif -%}
  {{ properties if properties and relation.schema | lower == this.schema | lower }}
{%- endmacro %}

{# Where an incremental model's batch waits: a temporary table, unless the catalog cannot read those. #}
{% macro duckdb__dispatch_temporary_relation(target_relation, batch_id='') -%}
  {%- if not adapter.uses_remote_temp_schema(target_relation) -%}
    {{ return({'relation': make_temp_relation(target_relation), 'temporary': true}) }}
  {%- endif -%}
  {%- set batch = target_relation.incorporate(path=adapter.get_temp_relation_path(target_relation, batch_id)) -%}
  {%- do adapter.create_schema(batch) -%}
  {{ return({'relation': batch, 'temporary': false}) }}
{%- endmacro %}

{% macro _remote_batch() -%}
  {%- if adapter.uses_remote_temp_schema(this) -%}
    {{ return(duckdb__dispatch_temporary_relation(this.incorporate(type='table'), adapter.batch_id_for_model(model)).relation) }}
  {%- endif -%}
{%- endmacro %}

{# DuckDB renames no table that has an index. #}
{% macro drop_indexes_on_relation(relation) -%}
  {%- for row in run_query(get_show_indexes_sql(relation)) or [] -%}
    {%- do adapter.execute(get_drop_index_sql(relation, row.name)) -%}
  {%- endfor -%}
{%- endmacro %}

{% macro duckdb__get_show_indexes_sql(relation) -%}
  select index_name as name, is_unique as "unique", expressions from system.main.duckdb_indexes() where {{ _is_entry_of(relation) }}
{%- endmacro %}

{% macro duckdb__get_drop_index_sql(relation, index_name) -%}
  drop index if exists {{ relation.replace_path(identifier=index_name).quote(identifier=true).render() }}
{%- endmacro %}

{% macro _is_entry_of(relation, table_column='table_name') -%}
  {%- for column, part in [('database_name', relation.database or target.database), ('schema_name', relation.schema), (table_column, relation.identifier)] -%}
    {{ ' and ' if not loop.first }}lower({{ column }}) = lower('{{ adapter.escape_sql_string(part) }}')
  {%- endfor -%}
{%- endmacro %}

{# What a copy of dbt-duckdb's materializations asks about foreign keys. It is not helped to replace a table that
   another refers to. #}

{% macro _foreign_keys(relation, side) -%}
  {%- set query = "select distinct table_name from system.main.duckdb_constraints() where constraint_type = 'FOREIGN KEY' and " -%}
  {{ return(run_query(query ~ _is_entry_of(relation, side)).columns[0].values() if execute and relation else ()) }}
{%- endmacro %}

{% macro has_foreign_key_constraints(relation=none) -%}
  {%- set declared = (model.constraints or []) + (model.columns or {}).values() | map(attribute='constraints') | select | sum(start=[]) -%}
  {{ return(_has_contract() and 'foreign_key' in declared | map(attribute='type') or _foreign_keys(relation, 'table_name') | length > 0) }}
{%- endmacro %}

{% macro may_be_foreign_key_target(relation=none) %}{{ return(_foreign_keys(relation, 'referenced_table') | length > 0) }}{% endmacro %}

{% macro drop_foreign_key_dependents(relation) -%}
  {%- for name in _foreign_keys(relation, 'referenced_table') if name | lower != relation.identifier | lower -%}
    {%- do exceptions.raise_compiler_error('drop_foreign_key_dependents() is not supported, and a foreign key of %s refers to %s. Use the built-in materialization.' % (name, relation.render())) -%}
  {%- endfor -%}
  {{ return([]) }}
{%- endmacro %}

{% macro restore_foreign_key_dependents(dropped) -%}
  {%- do exceptions.raise_compiler_error('restore_foreign_key_dependents() is not supported.') if dropped -%}
{%- endmacro %}

{% macro drop_relation_for_rebuild(relation) -%}
  {%- set dropped = drop_foreign_key_dependents(relation) -%}
  {%- do adapter.drop_relation(relation) -%}
  {{ return(dropped) }}
{%- endmacro %}
