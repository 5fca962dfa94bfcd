"""The `dbt.*` macros give the same values on each engine."""

from datetime import date, datetime
from decimal import Decimal
from hashlib import md5

DAY = "\"cast('2024-01-31' as date)\""
TIME = "\"cast('2024-05-15 10:20:30' as timestamp)\""
SCALARS = {
    "{{ dbt.concat([\"'a'\", \"'b'\"]) }}": "ab",
    "{{ dbt.hash('12') }}": md5(b"12").hexdigest(),
    "{{ dbt.length(\"'abc'\") }}": 3,
    "{{ dbt.position(\"'c'\", \"'abc'\") }}": 3,
    "{{ dbt.replace(\"'banana'\", \"'an'\", \"''\") }}": "ba",
    "{{ dbt.right(\"'abc'\", 2) }}": "bc",
    "{{ dbt.split_part(\"'a--b--c'\", \"'--'\", 2) }}": "b",
    "{{ dbt.split_part(\"'a,b,c'\", \"','\", -1) }}": "c",
    '{{ dbt.string_literal(dbt.escape_single_quotes("it\'s")) }}': "it's",
    "{{ dbt.escape_single_quotes('\\\\') | length }}": 1,
    "{{ dbt.cast(\"'7'\", dbt.type_int()) }}": 7,
    "{{ dbt.cast('3000000000', dbt.type_bigint()) }}": 3_000_000_000,
    "{{ dbt.cast('7', dbt.type_string()) }}": "7",
    "{{ dbt.cast('1', dbt.type_boolean()) }}": True,
    "{{ dbt.cast(\"'1.25'\", dbt.type_numeric()) }}": Decimal("1.25"),
    "{{ dbt.safe_cast(\"'2.5'\", dbt.type_float()) }}": 2.5,
    "{{ dbt.cast_bool_to_text('1 = 2') }}": "false",
    "{{ dbt.cast_bool_to_text('1 = null') }}": None,
    "{{ dbt.equals('null', 'null') }}": True,
    "{{ dbt.equals('1', 'null') }}": False,
    "{{ dbt.date(1960, 2, 29) }}": date(1960, 2, 29),
    f"cast({{{{ dbt.dateadd('month', 1, {DAY}) }}}} as date)": date(2024, 2, 29),
    f"{{{{ dbt.dateadd('hour', '1 - 12', {TIME}) }}}}": datetime(2024, 5, 14, 23, 20, 30),
    f"{{{{ dbt.datediff({DAY}, {TIME}, 'month') }}}}": 4,
    "{{ dbt.datediff(\"'2024-03-01'\", \"'2024-02-01'\", 'day') }}": -29,
    f"cast({{{{ dbt.date_trunc('quarter', {TIME}) }}}} as date)": date(2024, 4, 1),
    f"{{{{ dbt.last_day({TIME}, 'quarter') }}}}": date(2024, 6, 30),
    "{{ dbt.array_append(dbt.array_construct([1, 2]), 3) }}": [1, 2, 3],
    "{{ dbt.array_concat(dbt.array_construct([]), dbt.array_construct([4])) }}": [4],
    "{{ dbt.datediff(dbt.current_timestamp(), dbt.current_timestamp_backcompat(), 'day') }}": 0,
    "{{ dbt.current_timestamp_in_utc_backcompat() }} is null": False,
}
ROWS = "(select 1 as n, 'b' as s union all select 2, null union all select 3, 'a' union all select 4, 'b') as t"
AGGREGATES = {
    "{{ dbt.any_value('n * 0') }}": 0,
    "{{ dbt.bool_or('n > 3') }}": True,
    "{{ dbt.bool_or('n > 4') }}": False,
    "{{ dbt.listagg('s', \"'-'\", 'order by n') }}": "b-a-b",
    "{{ dbt.listagg('n', \"''\", \"ORDER BY coalesce(s, 'c') desc, n DESC\", 3) }}": "241",
    "length({{ dbt.listagg('s') }})": 5,
}
QUERIES = {
    "{{ dbt.generate_series(3) }}": [(1,), (2,), (3,)],
    "{{ dbt.generate_series(3) }} {{ dbt.except() }} select 2": [(1,), (3,)],
    "{{ dbt.generate_series(3) }} {{ dbt.intersect() }} select 2": [(2,)],
    f"select cast(date_day as date) as d from ({{{{ dbt.date_spine('day', {DAY}, dbt.date(2024, 2, 2)) }}}}) as s": [
        (date(2024, 1, 31),),
        (date(2024, 2, 1),),
    ],
}


def select(expressions):
    return "select " + ",\n".join(f"{sql} as c{n}" for n, sql in enumerate(expressions))


def test_cross_database_macros(any_project):
    models = {"scalars": select(SCALARS), "aggregates": f"{select(AGGREGATES)} from {ROWS}"}
    models.update({f"query_{n}": sql for n, sql in enumerate(QUERIES)})
    any_project.write({f"models/{name}.sql": sql for name, sql in models.items()})
    any_project.run("run")
    for name, expected in (("scalars", SCALARS), ("aggregates", AGGREGATES)):
        (row,) = any_project.query(f"select * from {name}")
        assert dict(zip(expected, row, strict=True)) == expected
    assert {sql: any_project.rows(f"query_{n}") for n, sql in enumerate(QUERIES)} == QUERIES
