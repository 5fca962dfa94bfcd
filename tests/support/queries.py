"""Queries over the tables `facts` and `dims`, written and generated, for the tests of the query tree.

Each gives the same rows on every run. `facts` is read with no modifier, so that another table can take its place.
"""

import random

FACT_COLUMNS = "id int, who int, amount int, Label varchar, ts timestamp"
FACTS = [(n, n % 4, n * 7 % 11, "abc"[n % 3], f"2026-01-{n % 5 + 1:02} {n:02}:00:00") for n in range(1, 13)]
OTHERS = [(n, n % 3, n * 5 % 13, "cab"[n % 3], f"2026-02-{n % 4 + 1:02} {n:02}:30:00") for n in range(3, 12)]
DIM_COLUMNS = "who int, size int"
DIMS = [(1, 10), (2, 20), (3, 35), (7, 70)]

SHARED = r"""
select 1, -1, 1.5, 1.50, 1e3, -0.0, 18446744073709551615, -9223372036854775808, 0.1 + 0.2, null, true
select '', 'it''s', 'a"b', 'é😀', '--', '/* */', '\\', '%s {0} {{x}}', 'NULL'
select 1 as "a b", 2 as "Select", 3 as "a.b", 4 as "q""r"
select 1 - (2 - 3), (1 - 2) - 3, -(-1), 2 * (3 + 4), - (1 + 2) * 3, 7 % 4, not (true and false), (not true) and false
select Label, F.id from facts as F where not id between 3 and 5 and (who = 1 or amount <> 3)
select id from facts where Label like 'a%' or Label not ilike 'B' and id not in (1, 2) and ts is not null
select case when id > 5 then 'x' when id > 2 then null else 'y' end, case who when 1 then 2 end from facts
select cast(amount as decimal(10, 2)), cast(ts as date), ts + interval 3 day, amount::bigint from facts
select extract(day from ts), substring(Label from 1 for 1), trim(both 'a' from Label), Label || 'x' from facts
select who, count(*), count(distinct Label), sum(id) filter (where id > 3) from facts group by who having min(id) > 1
select who, Label, sum(amount) from facts group by all
select who, Label, sum(amount) from facts group by rollup (who, Label)
select who, Label, sum(amount) from facts group by cube (who, Label)
select who, Label, count(*) from facts group by grouping sets ((who), (Label), ())
select distinct who from facts
select distinct on (who) who, id from facts order by who, id desc
select nullif(who, 1) as n from facts order by n desc nulls first, id limit 4 offset 1
select nullif(who, 1) as n from facts order by n nulls last, id limit 10
select who, id from facts order by all limit 3
select id, sum(amount) over (partition by who order by id rows between 1 preceding and 1 following) from facts
select id, sum(amount) over (order by who range between current row and unbounded following) from facts
select id, sum(amount) over (order by who range between 1 preceding and current row), count(*) over () from facts
select id, rank() over w, sum(id) over (v order by id) from facts window w as (order by who), v as (partition by who)
select id from facts qualify row_number() over (partition by who order by ts desc, id) = 1
select f.id, d.size from facts f join dims d on d.who = f.who
select f.id, d.size from facts f left join dims d on d.who = f.who and d.size > 10
select f.id, d.size from facts f right join dims d on d.who = f.who
select f.id, d.size from facts f full join dims d on d.who = f.who
select * from facts join dims using (who)
select * from facts natural join dims
select f.id, d.size, e.size from facts f cross join dims d, dims e where e.who = d.who
select a.id, b.id, d.size from facts a join facts b on b.id = a.amount left join dims d on d.who = b.who
select id from facts where who in (select who from dims) and id not in (select amount from facts)
select id, (select max(amount) from facts) from facts where exists (select 1 from facts where id > 11)
select size from dims where size > all (select amount * 2 from facts) or who = any (select who + 1 from facts)
select size from dims order by abs(size - (select sum(amount) from facts) / 2) limit 1
select who from dims group by who having who < (select max(who) from facts)
select sum(size) filter (where who < (select max(who) from facts)) from dims
select d.who, e.who from dims d join dims e on e.who = d.who and e.who < (select max(who) from facts)
select who from facts union all select who from dims union distinct select 9
select who from facts except select who from dims
select who from dims except (select who from facts except select 1)
select 9 union all select who from facts intersect select who from dims
(select id from facts order by id limit 2) union all (select id from facts order by id desc limit 1)
with A as (select * from facts), b (x) as (select id from A) select * from b
with a as (select id from facts) select * from (with a as (select id + 1 as id from a) select * from a) as s, dims
with a as (select id from facts) select id from a union all select id + 1 from a
with recursive r as (select min(id) as n from facts union all select n + 1 from r where n < 6) select n from r
select * replace (amount + 1 as amount) from facts
select f.* from facts f /* a comment */ -- and another
select [1, 2, 3][2], (1, 'a'), columns('^(id|who)$') from facts
select id from facts where who is distinct from 1 and amount is not distinct from amount
""".strip().splitlines()

DUCKDB = r"""
select 1.0::decimal(3, 1), 1e400::varchar, 170141183460469231731687303715884105727, '\xFF'::blob, e'a\nb', $$it's$$
select date '2026-01-01', interval '1 day 2 hours', 1_000, '101'::bit, try_cast('x' as int), 7 // 2, 2 ** 3
select {'a': 1, 'B': [2]}, map {'k': 1}, [1, 2, 3][2:], {'a': 1}.a, '{"a": 1}'::json -> 'a', '{"a": 1}' ->> '$.a'
select null::struct(a int, "b c" text[]), null::map(int, text), [1, 2]::int[2], 'a'::enum('a', 'b')
select list_transform([id], lambda x: x + who), [x * 2 for x in [id, who] if x > 1] from facts
select list_reduce([id, who], lambda a, b: a * b), Label.upper(), round(x := 1.5) is null from facts where false
select * exclude (ts) rename (id as key), min(columns('amount|who')) over () from facts
select * like '%o%' from facts
from facts select total: amount + 1, #1 where id < 9
select string_agg(Label, ',' order by id desc), percentile_cont(0.5) within group (order by amount) from facts
select id, lag(nullif(who, 1) ignore nulls) over (order by id), first(id order by ts) over (partition by who) from facts
select id, sum(amount) over (order by who groups between 1 preceding and current row exclude ties) from facts
select id, count(distinct who) filter (where id > 4) over (order by id) from facts
select * from facts semi join dims using (who)
select * from facts f anti join dims d on d.who = f.who
select f.id, d.size from facts f asof left join dims d on f.amount >= d.who
select * from (from facts order by id) positional join (from dims order by who)
select f.id, e.size from facts f left join (dims d join dims e on e.who = d.who + 1) on d.who = f.who
select d.who, s.n from dims d, lateral (select count(*) as n from facts f where f.who = d.who) s
select * from (values (1, 'a'), ((select max(id) from facts), null)) v(n, t), range(2) r(i)
select * from unnest([5, 6]) with ordinality, dims d(a, b)
select id, who from facts union all by name select size, who from dims
select who from facts except all select who from dims intersect all select 1
select id from facts order by id limit 25%
select id from facts order by Label collate nocase, id fetch first 3 rows only
select count(*) from dims using sample 2 rows
with a as materialized (from facts), b as not materialized (from a) select id from b
pivot (select who, Label, amount from facts) on Label in ('a', 'b' as bee) using sum(amount) group by who
unpivot (select id, who, amount from facts) on who, amount into name k value v
select column_name from (describe dims)
select -2 ** 2, (-2) ** 2, (-1)::varchar, 3!, ~1, - - 1, (1 = 1) is true, ('abc' || 'd')[2], [1, 2, 3][::-1], .5, 007
with "a b"("c d") as (select 1) select "a b".*, "select"."from" from "a b", (select 1 as "from") "select"
with recursive r(a, b) using key (a) as (select 1, 1 union all select a, b + 1 from r where b < 3) from r
select (1, 2) in (select 1, 2), 1 <> all (select id from facts), 1 < some ([2]), array(select max(id) from facts)
select * from dims a, dims b join dims c on b.who = c.who right join facts f on f.id = c.who
select * from dims unpivot include nulls (v for k in (who as w, size))
select ts at time zone 'UTC' is null, Label similar to 'a|b', Label glob 'a*', id in [1, 2] from facts
""".strip().splitlines()

CLICKHOUSE = r"""
select toString(nan), toString(-inf), 18446744073709551616, 0x10, 1e-320, hex('\xFF\0'), 'a\nb', $$it's$$
select toTypeName(1.0), toTypeName(1.), toTypeName([1, -1]), toTypeName((1, null)), toTypeName(1e2), toTypeName([])
select 0.1::Decimal(20, 19), '2026-01-01'::Date, cast(1 as Nullable(UInt8)), [1, 2]::Array(Int8), date '2026-01-01'
select (1, 'a').2, map('k', 1)['k'], id > 3 ? 'x' : 'y', id div 2, id mod 2, `Label` from facts
select arrayMap(x -> x + who, [id]), arrayFilter((x, y) -> x > y, [id], [who]) from facts
select quantileExact(0.5)(amount), sumIf(amount, id > 3), argMax(id, ts), any(null) respect nulls from facts
select * except (ts) apply (toString), columns(id, who) apply (x -> x + 1), * except 'a|s' from facts
with 3 as K, (select max(id) from facts) as top select id + K, top from facts
select id, e from facts array join [who, amount] as e
select id, e from facts left array join range(who) as e
select f.id, d.size from facts f any left join dims d on d.who = f.who
select f.id from facts f left semi join dims d on d.who = f.who
select f.id from facts f left anti join dims d on d.who = f.who
select d.size from facts f right anti join dims d on d.who = f.who
select f.id, d.size from facts f asof left join dims d on d.who = f.who and f.amount * 5 >= d.size
select * from (select id from facts order by id) a paste join (select size from dims order by size) b
select f.id from facts f global join dims d using who where f.who global not in (select 1)
select id from facts prewhere who = 1 where amount > 1
select who, id from facts order by who, id limit 1, 1 by who limit 3
select who from facts order by who limit 1 with ties
select who from dims order by who with fill from 0 to 9 step 2
select f.id, d.size from facts f left join dims d on d.who = f.who settings join_use_nulls = 1
select * from numbers(2) as n, view(select max(id) from facts) as v
select * from values('n Int8, t String', (1, 'a'), (2, 'b'))
select who from facts intersect distinct select who from dims except distinct select 1
select id from facts where (who, 10) in dims
select 1e19, 1e20, 1e22, -1e19, 100000000000000000000000, 5e-324, [1.0, 2.0], (1e19, -0.0)
select '"field_type":"Float64","value":1}', -(1), - -1, (-1)::String, (1,), tuple(), [[]], (1 as x) + x
select `a.b`, t.`a.b`, `null` from (select 1 as `a.b`, 2 as `null`) t
select who, size from dims order by who with fill interpolate (size as size + 1)
""".strip().splitlines()


def written(engine):
    return SHARED + (DUCKDB if engine == "duckdb" else CLICKHOUSE)


class Generator:
    """Draws queries that both engines run. Every query gives the whole numbers `a` and `B`."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.names = 0

    def name(self):
        self.names += 1
        return f"n{self.names}"

    def pick(self, *makers):
        """Calls one of the functions."""
        return self.random.choice(makers)()

    def one_of(self, words):
        return self.random.choice(words.split("|"))

    def value(self, columns, depth):
        if depth == 0:
            return self.random.choice([*columns, *columns, str(self.random.randint(-3, 9))])

        def part():
            return self.value(columns, self.random.randrange(depth))

        return self.pick(
            lambda: f"{part()} {self.one_of('+|-|*')} {part()}",
            lambda: f"- ({part()} {self.one_of('+|-')} {part()})",
            lambda: f"{self.one_of('greatest|least|coalesce')}({part()}, {part()})",
            lambda: f"case when {self.condition(columns, depth - 1)} then {part()} else {part()} end",
            lambda: f"{part()} + (select {self.one_of('min|max')}(amount) from facts)",
        )

    def condition(self, columns, depth):
        def part():
            return self.value(columns, depth)

        def inner():
            return self.condition(columns, depth - 1)

        makers = [
            lambda: f"{part()} {self.one_of('<|<=|<>|>=|>')} {part()}",
            lambda: f"{part()} {self.one_of('|not')} between {part()} and 9",
            lambda: f"{self.random.choice(columns)} {self.one_of('|not')} in (1, 3, 4)",
            lambda: f"{self.random.choice(columns)} {self.one_of('|not')} in (select who from facts)",
        ]
        if depth > 0:
            makers += [lambda: f"{inner()} {self.one_of('and|or')} {inner()}", lambda: f"not ({inner()} or {inner()})"]
        return self.pick(*makers)

    def query(self, depth):
        if depth == 0:
            return self.one_of("select who as a, amount as B from facts|select who as a, size as B from dims")
        left, right, cte = self.name(), self.name(), self.name()
        source = f"({self.query(depth - 1)}) as {left}"
        a, b = columns = [f"{left}.a", f"{left}.B"]

        def number(names=columns):
            return f"cast({self.value(names, 2)} as bigint) % 100"

        def joined():
            kind = self.one_of("inner|left|right|full")
            both = [f"coalesce({name}, 0)" for name in (*columns, f"{right}.a", f"{right}.B")]
            other = f"({self.query(0)}) as {right} on {right}.a = {a}"
            return f"select {number(both)} as a, {number(both)} as B from {source} {kind} join {other}"

        def windowed():
            frame = self.one_of("|rows between 1 preceding and current row|rows between current row and 2 following")
            order = f"order by {a} {self.one_of('asc|desc')}, {b} {self.one_of('asc|desc')}"
            return f"select {a} as a, cast(sum({b}) over ({order} {frame}) as bigint) as B from {source}"

        def combined():
            operator = self.one_of("union all|union distinct|except distinct|intersect distinct")
            return f"select * from (({self.query(depth - 1)}) {operator} ({self.query(depth - 1)})) as {right}"

        return self.pick(
            lambda: f"select {self.one_of('|distinct')} {number()} as a, {number()} as B from {source}",
            lambda: f"select * from {source} where {self.condition(columns, 1)}",
            lambda: (
                f"select {a} as a, {self.one_of('min|max')}({b}) as B from {source} group by {self.one_of('1|all')}"
            ),
            lambda: f"select {left}.* from {source} order by 1 {self.one_of('asc|desc')}, 2 limit 5",
            lambda: f"with {cte} as ({self.query(depth - 1)}) select B as a, {cte}.B from {cte}",
            joined,
            windowed,
            combined,
        )


def generated(seed, count):
    generator = Generator(seed)
    return [generator.query(generator.random.randint(1, 3)) for _ in range(count)]
