"""Column lineage through each form of a query. `a` has id, x, y, tags and s; `b` has id and z."""

import pytest
from support.plans import declare_sources, model, names, traced, write_models

# Each case is a query, the inputs of its columns in their order, and those that only decide its rows.
BOTH = {
    "cte": (
        "with c as (select x + y as t, id from {a}), d as (select * from c) select t, 1 as one from d",
        ["a.x a.y", ""],
        "",
    ),
    "join": ("select a.x, z from {a} a left join {b} b on a.id = b.id where y > 0", ["a.x", "b.z"], "a.id b.id a.y"),
    "using": ("select id, z from {a} a join {b} b using (id)", ["a.id", "b.z"], "a.id b.id"),
    "full_using": ("select id from {a} a full join {b} b using (id)", ["a.id b.id"], "a.id b.id"),
    "unions": ("select id, x from {a} union all select z, id from {b}", ["a.id b.z", "a.x b.id"], ""),
    "excepted": ("select x from {a} except select z from {b}", ["a.x"], "a.x b.z"),
    "grouped": (
        "select x, sum(y) as t, count(*) as n from {a} group by x having max(id) > 1",
        ["a.x", "a.y", ""],
        "a.x a.id",
    ),
    "by_all": ("select x + 1 as k, sum(y) as t from {a} group by all", ["a.x", "a.y"], "a.x"),
    "by_number": ("select y, max(x) as m from {a} group by 1 order by 2 limit 1", ["a.y", "a.x"], "a.y a.x"),
    "windowed": ("select sum(x) over w as r from {a} window w as (partition by y order by id)", ["a.x"], ""),
    "qualified": ("select x from {a} qualify row_number() over (partition by y order by id) = 1", ["a.x"], "a.y a.id"),
    "scalar": ("select (select max(z) from {b} where id > 0) as m from {a}", ["b.z"], ""),
    "member": ("select x from {a} where y in (select z from {b})", ["a.x"], "a.y b.z"),
    "replaced": ("select * replace (id + z as z) from {b}", ["b.id", "b.id b.z"], ""),
    "qualified_star": ("select b.* from {a} a cross join {b} b", ["b.id", "b.z"], ""),
    "later_alias": ("select x + 1 as p, p * y as q from {a}", ["a.x", "a.x a.y"], ""),
    "cases": ("select case when x > 0 then y end as c, x + 1 from {a}", ["a.x a.y", "a.x"], ""),
    "unused": ("with c as (select x, y from {a}) select x from (select * from c) as d", ["a.x"], ""),
    "pattern": ("select columns('^[xy]$') from {a} union all select id, z from {b}", ["a.x b.id", "a.y b.z"], ""),
}
DUCKDB = {
    "excluded": ("select * exclude (tags, s, id) rename (x as w) from {a}", ["a.x", "a.y"], ""),
    "lambdas": (
        "select list_transform(tags, lambda y: y + x) as l, [id for id in tags] as m from {a}",
        ["a.tags a.x", "a.tags"],
        "",
    ),
    "structs": (
        "select t.p, t['q'] as q, s.u from (select {{'p': x, 'q': y}} as t, s from {a})",
        ["a.x", "a.y", "a.s"],
        "",
    ),
    "struct_star": ("select id, s.* from {a}", ["a.id", "a.s", "a.s"], ""),
    "unnested": ("select unnest(s), e from {a}, unnest(tags) as t(e)", ["a.s", "a.s", "a.tags"], "a.tags"),
    "by_name": ("select id, x from {a} union all by name select z as x from {b}", ["a.id", "a.x b.z"], ""),
    "column_first": ("select y as x, x + 1 as n from {a}", ["a.y", "a.x"], ""),
    "repeated": ("select max(columns('^[xy]$')) from {a}", ["a.x", "a.y"], ""),
    "recursion": (
        "with recursive r(p, q) as (select x, y from {a} union select q, p from r where p < 0) select p from r",
        ["a.x a.y"],
        "a.x a.y",
    ),
    "pivoted": ("from (select id, x, y from {a}) pivot (sum(x) for y in (1, 2))", ["a.id", "a.x", "a.x"], "a.id"),
    "unpivoted": ("unpivot (select id, x, y from {a}) on x, y into name k value v", ["a.id", "", "a.x a.y"], "a.x a.y"),
    "listed": ("select * from (values (1, 2)) t(p, q) union all select id, z from {b}", ["b.id", "b.z"], ""),
    "lateral": (
        "select l.m from {a} a, lateral (select max(z) + a.x as m from {b} where id = a.y) l",
        ["a.x b.z"],
        "b.id a.y",
    ),
    "exists": ("select x from {a} a where exists (select z from {b} b where b.id = a.id)", ["a.x"], "a.id b.id"),
    "chained": ("select x.abs() as c, current_date as d, range from {a}, range(2)", ["a.x", "", ""], ""),
}
CLICKHOUSE = {
    "excluded": ("select * except (tags, s, id) from {a}", ["a.x", "a.y"], ""),
    "lambdas": (
        "select arrayMap(y -> y + x, tags) as l, arrayMap((p, q) -> p + q, tags, tags) as m from {a}",
        ["a.tags a.x", "a.tags"],
        "",
    ),
    "alias_first": ("select x + 1 as n, y as x from {a}", ["a.y", "a.y"], ""),
    "own_name": ("select x + y as x, x * 2 as n from {a}", ["a.x a.y", "a.x a.y"], ""),
    "with_value": ("with x + 1 as p, (select max(z) from {b}) as m select p + m as t from {a}", ["a.x b.z"], ""),
    "array_join": ("select id, e from {a} array join tags as e", ["a.id", "a.tags"], "a.tags"),
    "applied": ("select columns('^[xy]$') apply sum from {a}", ["a.x", "a.y"], ""),
    "fields": (
        "select s.u as u, tags[x] as e, tupleElement(tuple(x, y), 2) as t from {a}",
        ["a.s", "a.tags a.x", "a.y"],
        "",
    ),
    "numbered": ("select number, x from numbers(2) as n, {a} as a", ["", "a.x"], ""),
}


def make_tables(p):
    if p.engine == "duckdb":
        p.query(
            "create table a (id int, x int, y int, tags int[], s struct(u int, w int)); create table b (id int, z int)"
        )
    else:
        p.query(
            "create table a (id Int32, x Int32, y Int32, tags Array(Int32), s Tuple(u Int32, w Int32)) engine Memory"
        )
        p.query("create table b (id Int32, z Int32) engine Memory")
    declare_sources(p, "a", "b")


def write_cases(p, cases):
    tables = {name: f"{{{{ source('raw', '{name}') }}}}" for name in "ab"}
    write_models(p, **{f"q_{name}": case[0].format(**tables) for name, case in cases.items()})


@pytest.mark.parametrize("engine", ["duckdb", "server"])
def test_each_form_of_query(request, engine):
    p = request.getfixturevalue("project" if engine == "duckdb" else "server_project")
    make_tables(p)
    cases = BOTH | (DUCKDB if engine == "duckdb" else CLICKHOUSE)
    write_cases(p, cases)
    nodes = traced(p)
    found, expected = {}, {}
    for name, (_, inputs, deciders) in cases.items():
        node = nodes[f"q_{name}"]
        columns = [column["reason"] or names(column["inputs"]) for column in node["columns"].values()]
        found[name] = (columns, node["reason"] or names(node["indirect"]))
        expected[name] = ([set(text.split()) for text in inputs], set(deciders.split()))
    assert {name: value for name, value in found.items() if value != expected[name]} == {}
    window = nodes["q_windowed"]["columns"]["r"]["indirect"]
    assert {origin["column"]: origin["roles"] for origin in window} == {"id": ["sort"], "y": ["group"]}
    assert {origin["column"]: origin["roles"] for origin in nodes["q_join"]["indirect"]} == {
        "id": ["join"],
        "y": ["filter"],
    }


def test_what_cannot_be_told_is_marked_and_not_guessed(project):
    declare_sources(project, "a", "b")
    write_cases(project, {"joined": ("select a.x, z from {a} a join {b} b using (id)",), "all": ("select * from {a}",)})
    write_models(project, below="select y from {{ ref('q_all') }}", hidden="select * from query_table('t')")
    project.query("create table t (id int)")
    nodes = traced(project)
    columns = nodes["q_joined"]["columns"]
    assert names(columns["x"]["inputs"]) == {"a.x"}
    assert (columns["z"]["traced"], columns["z"]["inputs"]) == (False, [])
    assert names(nodes["below"]["columns"]["y"]["inputs"]) == {"q_all.y"}
    assert names(nodes["q_all"]["columns"]["y"]["inputs"]) == {"a.y"}
    assert not nodes["q_all"]["traced"]
    assert "query_table" in nodes["hidden"]["columns"]["id"]["reason"]


def test_files_and_tables_that_the_project_does_not_declare(project):
    source = "{name: raw, meta: {external_location: \"read_csv('{name}.csv')\"}, tables: [{name: file}]}"
    project.write({"file.csv": "p,q\n1,2\n", "models/sources.yml": f"sources: [{source}]"})
    project.query("create table loose (r int)")
    write_models(project, m=model("select q, r from {{ source('raw', 'file') }}, loose"))
    columns = traced(project)["m"]["columns"]
    assert names(columns["q"]["inputs"]) == {"file.q"}
    assert (columns["r"]["inputs"], columns["r"]["outside"]) == ([], ["loose.r"])
