{# ClickHouse's spelling of the cross-database macros, and of the one data test that needs its own. #}

{# An outer join gives defaults, not NULLs, and `not in` would cast a value to the parent's type. #}
{% macro clickhouse__test_relationships(model, column_name, to, field) -%}
select from_field
from (select {{ column_name }} as from_field from {{ model }}) as child
left anti join (select {{ field }} as to_field from {{ to }}) as parent on from_field = to_field
where from_field is not null
{%- endmacro %}

{# A cast that can give NULL would be Nullable, and such a column is no key. So this one fails, as dbt's does. #}
{% macro clickhouse__safe_cast(field, type) -%}
  {{ _empty_value(type) if field == 'null' else 'cast(%s as %s)' % (field, type) }}
{%- endmacro %}

{% macro clickhouse__cast_bool_to_text(field) -%}
  multiIf(({{ field }}) is null, null, ({{ field }}) != 0, 'true', 'false')
{%- endmacro %}

{% macro clickhouse__hash(field) -%}
  lower(hex(MD5(toString({{ field }}))))
{%- endmacro %}

{# Projects for ClickHouse pass bare text, and packages pass a literal. #}
{% macro clickhouse__replace(field, old_chars, new_chars) -%}
  replaceAll({{ field }}, {{ _as_literal(old_chars) }}, {{ _as_literal(new_chars) }})
{%- endmacro %}

{% macro _as_literal(text) %}{{ text if _is_literal(text) else "'%s'" % (text,) }}{% endmacro %}
{% macro _is_literal(text) %}{{ return(text is string and text | length > 1 and text[0] == text[-1] == "'") }}{% endmacro %}

{% macro clickhouse__split_part(string_text, delimiter_text, part_number) -%}
  splitByString({{ delimiter_text }}, {{ string_text }})[{{ part_number }}]
{%- endmacro %}

{% macro clickhouse__equals(expr1, expr2) -%}
  ifNull(({{ expr1 }}) = ({{ expr2 }}), ({{ expr1 }}) is null and ({{ expr2 }}) is null)
{%- endmacro %}

{% macro clickhouse__any_value(expression) -%}
  any({{ expression }})
{%- endmacro %}

{% macro clickhouse__bool_or(expression) -%}
  (max({{ expression }}) > 0)
{%- endmacro %}

{% macro clickhouse__listagg(measure, delimiter_text, order_by_clause, limit_num) -%}
  {%- set values = _ordered_values(measure, order_by_clause) if order_by_clause else 'groupArray(%s)' % (measure,) -%}
  arrayStringConcat({{ 'arraySlice(%s, 1, %s)' % (values, limit_num) if limit_num else values }}, {{ delimiter_text }})
{%- endmacro %}

{# An aggregate takes no `order by`, so pairs of a key and a value are collected and then sorted. #}
{% macro _ordered_values(measure, order_by_clause) -%}
  {%- set keys, descending = [], [] -%}
  {%- for key in adapter.split_sql_list(modules.re.sub('(?i)^\\s*order\\s+by\\b', '', order_by_clause)) -%}
    {%- set parts = modules.re.fullmatch('(?is)(.*?)(?:\\s+(asc|desc))?', key) -%}
    {%- do keys.append(parts.group(1)) -%}
    {%- do descending.append((parts.group(2) or '') | lower == 'desc') -%}
  {%- endfor -%}
  {%- if true in descending and false in descending -%}
    {%- do exceptions.raise_compiler_error('On ClickHouse, listagg() does not support `asc` and `desc` together: ' ~ order_by_clause) -%}
  {%- endif -%}
  arrayMap(pair -> pair.2, array{{ 'Reverse' if true in descending }}Sort(groupArrayIf((tuple({{ keys | join(', ') }}), {{ measure }}), ({{ measure }}) is not null)))
{%- endmacro %}

{% macro clickhouse__array_construct(inputs, data_type) -%}
  {% if inputs %}[{{ inputs | join(', ') }}]{% else %}cast([] as Array({{ data_type }})){% endif %}
{%- endmacro %}

{% macro clickhouse__array_append(array, new_element) -%}
  arrayPushBack({{ array }}, {{ new_element }})
{%- endmacro %}

{% macro clickhouse__array_concat(array_1, array_2) -%}
  arrayConcat({{ array_1 }}, {{ array_2 }})
{%- endmacro %}

{% macro clickhouse__generate_series(upper_bound) -%}
  select toInt64(number + 1) as generated_number from numbers({{ upper_bound }})
{%- endmacro %}

{% macro clickhouse__current_timestamp() -%}
  now()
{%- endmacro %}

{% macro clickhouse__date(year, month, day) -%}
  makeDate32({{ year }}, {{ month }}, {{ day }})
{%- endmacro %}

{% macro clickhouse__dateadd(datepart, interval, from_date_or_timestamp) -%}
  dateadd({{ datepart }}, {{ interval }}, {{ from_date_or_timestamp }})
{%- endmacro %}

{% macro clickhouse__datediff(first_date, second_date, datepart) -%}
  datediff({{ datepart }}, {{ _as_time(first_date) }}, {{ _as_time(second_date) }})
{%- endmacro %}

{% macro _as_time(sql) %}{{ 'toDateTime64(%s, 6)' % sql if _is_literal(sql) else sql }}{% endmacro %}

{# This makes no cast to a date, which would refuse NULL. #}
{% macro clickhouse__last_day(date, datepart) -%}
  {{ dbt.dateadd('day', -1, dbt.dateadd(datepart, 1, dbt.date_trunc(datepart, date))) }}
{%- endmacro %}
