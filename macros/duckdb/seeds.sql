{# The two statements that load a seed from its text. #}

{% macro _create_seed_table(temporary, relation, columns) -%}
create {{ 'or replace temporary ' if temporary }}table {{ relation.render() }} (
  {{ columns | join(',\n  ') }}
)
{%- endmacro %}

{% macro _fill_seed_table(relation, query) -%}
insert into {{ relation.render() }}
{{ query }}
{%- endmacro %}
