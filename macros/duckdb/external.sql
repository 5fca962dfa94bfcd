{# Where the files of an `external` model are, and how they are written and read. #}

{% macro _adapter_external_root() %}{{ return(target.external_root) }}{% endmacro %}

{% macro _adapter_location_exists(location) -%}
  {{ return(execute and run_query('select count(*) from glob(%s)' % _literal(location))[0][0] > 0) }}
{%- endmacro %}

{% macro external_location(relation, config) -%}
  {%- set options = _write_options(config) -%}
  {{ adapter.external_root() }}/{{ relation.identifier }}{{ '.' ~ options.get('format', 'parquet') if 'partition_by' not in options }}
{%- endmacro %}

{# The options of COPY that the model sets, each rendered, under its name in lower case. #}
{% macro _write_options(config) -%}
  {%- set given = config.get('options') or {} -%}
  {%- if given is not mapping -%}
    {%- do exceptions.raise_compiler_error('The options argument must be a dictionary, but is %r.' % (given,)) -%}
  {%- endif -%}
  {%- set given = dict(given) -%}
  {%- for name in ['format', 'delimiter'] if config.get(name) %}{% do given.update({name: config.get(name)}) %}{% endfor -%}
  {%- set options = {} -%}
  {%- for name, value in given.items() -%}
    {%- if name | lower in options -%}
      {%- do exceptions.raise_compiler_error("The write option '%s' is set twice. Its name is case-insensitive; set it only once." % name | lower) -%}
    {%- endif -%}
    {%- set is_columns = name | lower == 'partition_by' and value is not string -%}
    {%- do options.update({name | lower: render(value | join(', ') if is_columns else value | string)}) -%}
  {%- endfor -%}
  {{ return(options) }}
{%- endmacro %}

{# An option's text, which may come in quotes of its own. #}
{% macro _unquoted(value) -%}
  {{ return(value[1:-1].replace("''", "'") if value | length > 1 and value[0] == value[-1] == "'" else value) }}
{%- endmacro %}

{% macro _option_is_on(options, name, default=false) -%}
  {{ return(_unquoted(options[name]) | lower not in ['false', 'f', '0', 'no', 'n'] if name in options else default) }}
{%- endmacro %}

{# The format and compression that the end of the location implies, where no option names the format. #}
{% macro _implied_options(location, options) -%}
  {%- set endings = location.lower().split('/')[-1].lstrip('.').split('.')[1:] -%}
  {%- set compression = {'gz': 'gzip', 'zst': 'zstd'}.get(endings[-1]) if endings else none -%}
  {%- do endings.pop() if compression -%}
  {%- if not endings %}{{ return({'format': 'csv' if 'delimiter' in options else 'parquet'}) }}{% endif -%}
  {%- set format = {'jsonl': 'json', 'ndjson': 'json'}.get(endings[-1], endings[-1]) -%}
  {{ return({'format': format, 'compression': compression} if compression else {'format': format}) }}
{%- endmacro %}

{% macro _model_config() %}{{ return(config) }}{% endmacro %}

{# All that the configs say of a model's files. `pattern` is what reads them back. #}
{% macro _external_files(relation, config) -%}
  {%- set location = render(config.get('location') or external_location(relation, config)) -%}
  {%- set options = _write_options(config) -%}
  {%- set options = options if 'format' in options else dict(_implied_options(location, options), **options) -%}
  {%- set format = _unquoted(options.format) | lower -%}
  {%- if format not in ['csv', 'parquet', 'json'] -%}
    {%- do exceptions.raise_compiler_error('Invalid format: %s. Allowed formats are: csv, parquet, json. Set `format` to one of them.' % format) -%}
  {%- endif -%}
  {%- set partitions = adapter.split_sql_list(options.get('partition_by', '').strip().removeprefix('(').removesuffix(')')) -%}
  {%- set is_folder = partitions | length > 0 or _option_is_on(options, 'per_thread_output')
                      or 'file_size_bytes' in options or 'row_groups_per_file' in options -%}
  {%- set ending = _unquoted(options.get('file_extension', format)).lstrip('.') -%}
  {%- set packed = {'gzip': '.gz', 'zstd': '.zst'}.get(_unquoted(options.get('compression', '')) | lower, '') if format != 'parquet' else '' -%}
  {{ return({
    'location': location,
    'format': format,
    'options': options,
    'partitions': partitions,
    'pattern': location ~ '/*' * (partitions | length + 1) ~ '.' ~ ending.removesuffix(packed) ~ packed if is_folder else location,
    'holds_columns': not is_folder and format == 'parquet',
    'clears': _option_is_on(options, 'overwrite'),
    'adds': _option_is_on(options, 'overwrite_or_ignore') or _option_is_on(options, 'append'),
  }) }}
{%- endmacro %}

{% macro _external_copy_sql(files, query, location) -%}
  {%- set clauses = ['header true'] if files.format == 'csv' and 'header' not in files.options else [] -%}
  {%- for name, value in files.options.items() -%}
    {%- if name == 'partition_by' -%}
      {%- do clauses.append('partition_by (%s)' % files.partitions | join(', ')) if files.partitions -%}
    {%- elif name in ['delimiter', 'delim', 'sep', 'quote', 'escape', 'null', 'nullstr', 'dateformat', 'date_format', 'timestampformat', 'timestamp_format'] -%}
      {%- do clauses.append(name ~ ' ' ~ _literal(_unquoted(value))) -%}
    {%- else -%}
      {%- do clauses.append(name ~ ' ' ~ value) -%}
    {%- endif -%}
  {%- endfor -%}
copy (
{{ query }}
) to {{ _literal(location) }} ({{ clauses | join(', ') }})
{%- endmacro %}

{# What a reader cannot guess is taken from how the files were written, unless the model's read options have it. #}
{% macro _read_options(files, config, names) -%}
  {%- set options = {} -%}
  {%- for name, value in (config.get(files.format ~ '_read_options') or {}).items() -%}
    {%- do options.update({name | lower: value.replace("''", "'") if value is string else value}) -%}
  {%- endfor -%}
  {%- set spellings = {
    'parquet': [],
    'json': [['compression']],
    'csv': [['compression'], ['delim', 'delimiter', 'sep'], ['quote'], ['escape'], ['nullstr', 'null'],
            ['dateformat', 'date_format'], ['timestampformat', 'timestamp_format']],
  } -%}
  {%- for same in spellings[files.format] if not same | select('in', options) | list -%}
    {%- for name in same if files.options.get(name) %}{% do options.update({same[0]: _unquoted(files.options[name])}) %}{% endfor -%}
  {%- endfor -%}
  {%- if files.format == 'csv' and 'header' not in options -%}
    {%- do options.update({'header': _option_is_on(files.options, 'header', true)}) -%}
    {%- if names and not options.header and not ['names', 'column_names', 'columns'] | select('in', options) | list -%}
      {%- set in_paths = [] if _option_is_on(files.options, 'write_partition_columns') else files.partitions | map('trim', '"') | map('lower') | list -%}
      {%- do options.update({'names': []}) -%}
      {%- for name in names if name | lower not in in_paths %}{% do options.names.append(name) %}{% endfor -%}
    {%- endif -%}
  {%- endif -%}
  {{ return(options) }}
{%- endmacro %}

{# `names` are the model's columns, if they are known. #}
{% macro _external_query(files, config, names=none) -%}
  select * from read_{{ files.format }}({{ _literal(files.pattern) }}
  {%- for name, value in _read_options(files, config, names).items() %}, {{ name }} = {{ _value_literal(value, '') }}{% endfor -%}
  )
{%- endmacro %}

{# Whether no file has a row. It reads with no names, which a reader would look for in vain in an empty file. #}
{% macro _external_is_empty(files, config) -%}
  {{ return(not adapter.location_exists(files.pattern)
            or not run_query('select 1 from (%s) limit 1' % _external_query(files, config)).rows | length) }}
{%- endmacro %}

{# `columns` maps the model's column names to their types. #}
{% macro _no_rows(columns) -%}
  select {% for name, type in columns.items() %}{{ ', ' if not loop.first }}cast(null as {{ type }}) as {{ adapter.quote(name) }}{% endfor %} where false
{%- endmacro %}

{# Files with no rows tell no types, and often no names, so then the view has the model's columns and reads nothing.
   `rows` is how many were just written, or none. #}
{% macro _external_view_query(files, config, columns, rows) -%}
  {%- set may_keep_rows = rows is none or (files.adds and files.pattern != files.location) -%}
  {%- if rows or files.holds_columns or (may_keep_rows and not _external_is_empty(files, config)) -%}
    {{ _external_query(files, config, columns | list) }}
  {%- else -%}
    {%- set file_column = _read_options(files, config, none).get('filename') -%}
    {{ _no_rows(dict(columns, **{file_column if file_column is string else 'filename': 'varchar'}) if file_column else columns) }}
  {%- endif -%}
{%- endmacro %}

{# A hidden Parquet file with no rows, beside the model's files. #}
{% macro _external_columns_file(files) -%}
  {%- set folder, slash, name = files.location.rstrip('/').rpartition('/') -%}
  {{ return(folder ~ slash ~ '.' ~ name ~ '.flowstone_columns') }}
{%- endmacro %}

{# A database in memory forgets the view, so the columns are kept in a file where the model's own could mislead:
   with no rows, with one row that may be all NULL, and with no header. #}
{% macro _keep_external_columns(files, columns, rows) -%}
  {%- if not files.holds_columns and (rows <= 1 or not _option_is_on(files.options, 'header', true))
         and run_query('select path is null from duckdb_databases() where database_name = %s' % _literal(this.database))[0][0] -%}
    {%- do adapter.execute('copy (%s) to %s (format parquet)' % (_no_rows(columns), _literal(_external_columns_file(files)))) -%}
  {%- endif -%}
{%- endmacro %}

{# The view's query, from the files alone. #}
{% macro _external_query_from_files(files, config) -%}
  {%- set kept = _external_columns_file(files) -%}
  {%- set query = _external_query(files, config) -%}
  {%- if files.holds_columns -%}
    {{ query }}
  {%- elif adapter.location_exists(kept) -%}
    {%- set columns = {} -%}
    {%- for row in run_query('describe from read_parquet(%s)' % _literal(kept)) %}{% do columns.update({row[0]: row[1]}) %}{% endfor -%}
    {{ _external_view_query(files, config, columns, none) }}
  {%- else -%}
    {#- For a model with no rows, dbt-duckdb writes one row of NULLs. -#}
    {%- set stands_for_none = run_query('select count(*) = 1 and bool_and(%s) from (%s limit 2)' % (_all_null(query), query))[0][0] -%}
    {{ query }}{{ ' where not (%s)' % _all_null(query) if stands_for_none }}
  {%- endif -%}
{%- endmacro %}

{# Whether the files cannot tell the model's columns. #}
{% macro _external_lacks_columns(files, config) -%}
  {{ return(not files.holds_columns and (not _option_is_on(files.options, 'header', true) or _external_is_empty(files, config))) }}
{%- endmacro %}

{% macro _all_null(query) -%}
  {% for name in get_columns_in_query(query) %}{{ ' and ' if not loop.first }}{{ adapter.quote(name) }} is null{% endfor %}
{%- endmacro %}

{# For `on-run-start`, with a database in memory: makes the views of the external models that the selected nodes read. #}
{% macro register_upstream_external_models() -%}
  {%- if not execute %}{{ return('') }}{% endif -%}
  {%- set selected = set(selected_resources) -%}
  {%- set found = {} -%}
  {%- for id in selected_resources -%}
    {%- set node = graph.nodes.get(id) or graph.unit_tests.get(id) -%}
    {%- do _find_external_parents(node, found) if node -%}
  {%- endfor -%}
  {%- for id, node in found.items() if node.config.materialized == 'external' and id not in selected -%}
    {%- set relation = api.Relation.create(node.database, node.schema, node.alias) -%}
    {%- set files = _external_files(relation, node.config) -%}
    {%- set existing = load_relation(relation) -%}
    {#- A database in a file still has the model's own view, and no file of columns was written for it. -#}
    {%- if not (existing and existing.is_view and _external_lacks_columns(files, node.config)) -%}
      {%- set query = _external_query_from_files(files, node.config) -%}
      {%- do create_schema(relation) -%}
      {%- do adapter.execute('create or replace view %s as %s' % (relation.render(), query)) -%}
      {%- do adapter.cache_added(relation.incorporate(type='view')) -%}
    {%- endif -%}
  {%- endfor -%}
  {%- do adapter.commit() -%}
{%- endmacro %}

{# A node also reads what its ephemeral parents read, and a unit test what its model reads. #}
{% macro _find_external_parents(node, found) -%}
  {%- for id in node.depends_on.nodes or [] if id in graph.nodes -%}
    {%- set parent = graph.nodes[id] -%}
    {%- if node.resource_type == 'unit_test' -%}
      {%- do _find_external_parents(parent, found) -%}
    {%- elif id not in found -%}
      {%- do found.update({id: parent}) -%}
      {%- do _find_external_parents(parent, found) if parent.config.materialized == 'ephemeral' -%}
    {%- endif -%}
  {%- endfor -%}
{%- endmacro %}

{% macro _create_table_function(relation, sql) -%}
  {%- set parameters = config.get('parameters') or [] -%}
  {%- if _sql_header() %}{{ _sql_header() }};{{ '\n' }}{% endif -%}
create or replace macro {{ relation.render() }}({{ parameters | join(', ') if parameters is sequence and parameters is not string else parameters }}) as table (
{{ sql }}
)
{%- endmacro %}
