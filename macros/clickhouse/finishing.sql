{# Grants and comments. #}

{# Grants belong to a name and outlive its table, so those that are no longer configured are revoked after a rebuild too. #}
{% macro clickhouse__apply_grants(relation, grant_config, should_revoke=true) -%}
  {%- if grant_config -%}
    {%- set wanted = [] -%}
    {%- for privilege, grantees in grant_config.items() -%}
      {%- for grantee in ([grantees] if grantees is string else grantees or []) -%}
        {%- do wanted.append((privilege | lower, grantee | trim('`"'))) -%}
      {%- endfor -%}
    {%- endfor -%}
    {%- set held = [] -%}
    {%- for row in run_query(get_show_grant_sql(relation)) %}{% do held.append((row[0] | lower, row[1])) %}{% endfor -%}
    {%- set revoked = held | reject('in', wanted) | list -%}
    {%- for privilege, grantee in revoked -%}
      {%- do call_dcl_statements([get_revoke_sql(relation, privilege, [adapter.quote(grantee)])]) -%}
    {%- endfor -%}
    {#- Revoking a group of privileges takes its members too. -#}
    {%- for privilege, grantee in wanted if revoked or (privilege, grantee) not in held -%}
      {%- do call_dcl_statements([get_grant_sql(relation, privilege, [adapter.quote(grantee)])]) -%}
    {%- endfor -%}
  {%- endif -%}
{%- endmacro %}

{% macro get_show_grant_sql(relation) -%}
  {{ return(adapter.dispatch('get_show_grant_sql', 'dbt')(relation)) }}
{%- endmacro %}
{% macro clickhouse__get_show_grant_sql(relation) -%}
select toString(access_type) as privilege_type, coalesce(user_name, role_name) as grantee from system.grants
where database = {{ _literal(relation.schema) }} and table = {{ _literal(relation.identifier) }}
  and column is null and not is_partial_revoke
{%- endmacro %}

{% macro get_grant_sql(relation, privilege, grantees) -%}
  {{ return(adapter.dispatch('get_grant_sql', 'dbt')(relation, privilege, grantees)) }}
{%- endmacro %}
{% macro clickhouse__get_grant_sql(relation, privilege, grantees) -%}
  grant {{ privilege }} on {{ relation.render() }} to {{ grantees | join(', ') }}
{%- endmacro %}

{% macro get_revoke_sql(relation, privilege, grantees) -%}
  {{ return(adapter.dispatch('get_revoke_sql', 'dbt')(relation, privilege, grantees)) }}
{%- endmacro %}
{% macro clickhouse__get_revoke_sql(relation, privilege, grantees) -%}
  revoke {{ privilege }} on {{ relation.render() }} from {{ grantees | join(', ') }}
{%- endmacro %}

{% macro clickhouse__alter_relation_comment(relation, relation_comment) -%}
  alter table {{ relation.render() }} modify comment {{ _literal(relation_comment) }}
{%- endmacro %}

{% macro clickhouse__alter_column_comment(relation, column_dict) -%}
  {#- The columns of a dictionary take no comments. -#}
  {%- for name, column in column_dict.items() if column.description and relation.type != 'dictionary' -%}
    {{ 'alter table ' ~ relation.render() if loop.first else ',' }}
    comment column if exists {{ adapter.quote(name) }} {{ _literal(column.description) }}
  {%- endfor -%}
{%- endmacro %}

{% macro clickhouse_escape_comment(comment) %}{{ _literal(comment) }}{% endmacro %}
