{# The two statements that load a seed from its text. #}

{% macro _create_seed_table(temporary, relation, columns) -%}
create {{ 'or replace temporary ' if temporary }}table {{ relation.render() }} (
  {{ columns | join(',\n  ') }}
) {{ duckdb__get_create_table_options(relation, temporary) }}
{%- endmacro %}

{% macro _fill_seed_table(relation, query) -%}
insert into {{ relation.render() }}
{{ query }}
{%- endmacro %}

{% macro duckdb__seed_column_type(column_type) -%}
  {{ 'DOUBLE' if adapter.behavior.duckdb_float_as_double and column_type | trim | lower == 'float' else column_type }}
{%- endmacro %}

{% macro duckdb__seed_habits() %}{{ return({'single_quotes': true}) }}{% endmacro %}
