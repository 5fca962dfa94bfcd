"""Random queries. Each reads and gives the columns id, c, ts and v, so that any can stand inside another."""

COLUMNS = "id, c, ts, v"
# Each is exact whatever the order of rows. {a} and {b} are relations.
KEEPING_KEYS = [
    "select * from {a} as a",
    "select id, c, ts, v + 1 as v from {a} as a where v % 3 != 1",
    "select a.id as id, a.c as c, a.ts as ts, a.v + d.v as v from {a} as a join {customers} as d on a.c = d.c",
    "select a.id as id, a.c as c, a.ts as ts, coalesce(d.v, 0) as v from {a} as a left join {customers} as d using (c)",
    "select a.id as id, b.c as c, a.ts as ts, b.v as v from {a} as a left join {b} as b on b.id = a.id and b.v > 2",
    "select a.id as id, a.c as c, b.ts as ts, a.v as v from {a} as a, {b} as b where a.id = b.id and a.v <= b.v",
    "select id, max(a.c) as c, min(a.ts) as ts, cast(count(*) as bigint) as v from {a} as a group by id",
    "select max(a.id) as id, c, max(a.ts) as ts, cast(count(distinct a.v) as bigint) as v from {a} as a group by c",
    "select min(a.id) as id, max(a.c) as c, date_trunc('day', a.ts) as ts, cast(sum(a.v) as bigint) as v "
    "from {a} as a group by date_trunc('day', a.ts)",
    "select distinct id, c, ts, v % 2 as v from {a} as a",
    "select * from {a} as a qualify row_number() over (partition by id order by v, c, ts) = 1",
    "select id, c, ts, cast(rank() over (partition by c order by a.v) as bigint) as v from {a} as a",
    "select id, c, ts, max(a.v) over w as v from {a} as a window w as (partition by id, c)",
    "select * from {a} as a where v > 3 union all select * from {b} as b where v < 5",
    "select * from {a} as a union distinct select * from {b} as b",
    "with {x} as (select * from {a} as a), {x}_2 as (select id, max(v) as most from {x} group by id) "
    "select {x}.* from {x} join {x}_2 on {x}.id = {x}_2.id and {x}.v = {x}_2.most",
    "select * from {a} as a where c in (select d.c from {customers} as d where d.v > 0)",
    "select id, c, ts, v from {a} as a where ts is not null order by id",
]
# A patch by the key that these seem to keep would be wrong.
LOSING_KEYS = [
    "select * from {a} as a order by v, id, c, ts limit 500",
    "select id, c, ts, cast(dense_rank() over (order by a.id) as bigint) as v from {a} as a",
    "select id, c, ts, max(a.id) over (partition by a.v) as v from {a} as a",
    "select a.c as id, a.id as c, ts, v from {a} as a",
    "select a.id + 1 as id, c, ts, v from {a} as a",
    "select a.id as id, a.c as c, a.ts as ts, b.v as v from {a} as a left join {b} as b on b.id = a.id + 1",
    "select b.id as id, a.c as c, a.ts as ts, a.v as v from {a} as a left join {b} as b on b.id = a.id and b.v = 1",
    "select a.id as id, b.c as c, b.ts as ts, b.v as v from {a} as a full join {b} as b on a.id = b.id and a.v = 2",
    "select a.id as id, b.c as c, b.ts as ts, b.v as v from {a} as a right join {b} as b on a.id = b.id and a.v = 2",
    "select id, c, ts, v + (select cast(count(*) as bigint) from {b} as b) as v from {a} as a",
    "select * from {a} as a where c not in (select b.c from {b} as b where b.id % 97 = 0 and b.c is not null)",
    "select id, c, max(a.ts) as ts, cast(count(*) as bigint) as v from {a} as a group by rollup (id, c)",
    "select id, c, ts, v from {a} as a union all select b.c, b.id, b.ts, b.v from {b} as b",
    "select a.id as id, a.c as c, b.ts as ts, b.v as v from {a} as a join {b} as b on a.c = b.id",
]


def draw_query(rng, relations, customers, depth=2):
    """`relations` and `customers` are SQL."""

    def relation():
        return f"({draw_query(rng, relations, customers, depth - 1)})" if rng.random() < depth / 4 else pick()

    def pick():
        return rng.choice(relations)

    form = rng.choice(LOSING_KEYS if rng.random() < 0.25 else KEEPING_KEYS)
    return form.format(a=relation(), b=relation(), customers=customers, x=f"x{rng.randrange(10**9)}")
