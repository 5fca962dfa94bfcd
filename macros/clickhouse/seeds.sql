{# The two statements that load a seed from its text. #}

{% macro _create_seed_table(temporary, relation, columns) -%}
  {%- set definition = '%s (\n  %s\n)' % (relation.render(), columns | join(',\n  ')) -%}
  {%- if temporary -%}
drop temporary table if exists {{ relation.render() }};
create temporary table {{ definition }} engine = Memory
  {%- else -%}
    {#- A blank cell makes its column Nullable, and that column may be part of a key. -#}
    {%- set settings = _table_settings() -%}
    {%- set keyed = config.get('order_by') or config.get('partition_by') or config.get('primary_key') -%}
    {%- do settings.setdefault('allow_nullable_key', 1) if keyed and 'Nullable(' in definition and 'MergeTree' in engine_clause() -%}
create table {{ definition }}
{{ _storage_clauses() }}{{ _settings_clause(settings) }};{{ _table_additions(relation) }}
  {%- endif -%}
{%- endmacro %}

{# One thread keeps the file's order of rows. The checks on some hundreds of columns pass the server's default limits. #}
{% macro _fill_seed_table(relation, query) -%}
  {%- set needed = {'insert_null_as_default': 1, 'precise_float_parsing': 1, 'max_threads': 1} -%}
  {{ 'set max_query_size = {0}, max_ast_elements = {0}, max_expanded_ast_elements = {0};\n'.format(2 * query | length) if query | length > 100000 -}}
insert into {{ relation.render() }}{{ _settings_clause(dict(needed, **_dict_config('query_settings'))) }}
{{ query }}
{%- endmacro %}

{% macro clickhouse__seed_habits() %}{{ return({'short_rows': true, 'trimmed_text': true}) }}{% endmacro %}
