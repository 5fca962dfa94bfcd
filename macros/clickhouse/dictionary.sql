{# The statement that makes or replaces a dictionary. #}

{% macro _create_dictionary(relation, sql, password) -%}
  {%- for name in ('fields', 'primary_key', 'layout') if not config.get(name) -%}
    {%- do exceptions.raise_compiler_error('A dictionary needs the config `%s`.' % name) -%}
  {%- endfor -%}
  {%- for field in config.get('fields') if field is string or field is mapping or field is not sequence or field | length != 2 -%}
    {%- do exceptions.raise_compiler_error("Each entry of `fields` must be a name and a type, as in ('id', 'UInt64'), but one is %s." % (field,)) -%}
  {%- endfor -%}
create or replace dictionary {{ relation.render() }} (
  {{ config.get('fields') | map('join', ' ') | join(',\n  ') }}
)
primary key {{ _expressions('primary_key') }}
layout({{ config.get('layout') }})
  {%- for name in ('lifetime', 'range') if config.get(name) not in (none, '') %}
{{ name }}({{ config.get(name) }})
  {%- endfor %}
source({{ _dictionary_source(sql, password) }})
{%- endmacro %}

{% macro _dictionary_source(sql, password) -%}
  {%- set type = (config.get('source_type') or 'clickhouse') | lower -%}
  {%- if type == 'http' -%}
    http(url {{ _literal(config.require('url')) }} format {{ _literal(config.require('format')) }})
  {%- elif type == 'clickhouse' -%}
    clickhouse({{ _dictionary_connection(sql, password) }})
  {%- else -%}
    {%- do exceptions.raise_compiler_error("The `source_type` '%s' is not supported. Use 'clickhouse' or 'http'." % type) -%}
  {%- endif -%}
{%- endmacro %}

{% macro _dictionary_connection(sql, password) -%}
  {%- set overrides = _dict_config('connection_overrides') -%}
  {%- set table = config.get('table') -%}
  {%- if not table and not sql -%}
    {%- do exceptions.raise_compiler_error('A dictionary needs a query, or the config `table`.') -%}
  {%- endif -%}
  {#- The server reads the source at first use, so a faulty query would replace a dictionary that works.
      `{condition}` is no SQL until the server fills it in. -#}
  {%- do adapter.get_column_schema_from_query(sql) if not table and not overrides and '{condition}' not in sql -%}
  {%- set keys = {
    'db': overrides.get('database'),
    'table': table,
    'query': not table and sql ~ '\n',
    'update_field': config.get('update_field'),
    'user': overrides.get('user', target.user),
    'password': password,
  } -%}
  {%- for key, value in keys.items() if value %}{{ ' ' if not loop.first }}{{ key }} {{ _literal(value) }}{% endfor -%}
  {{ ' update_lag %s' % config.get('update_lag') if config.get('update_lag') is not none }}
{%- endmacro %}
