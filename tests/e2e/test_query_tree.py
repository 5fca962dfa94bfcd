"""The query tree of src/sql, which tests/sql/driver.cc shows. FLOWSTONE_SEEDS=n generates n times as many queries."""

import json
import os
import re
import subprocess
from collections import Counter

import pytest
from support import queries
from support.project import BINARY

SEEDS = range(int(os.environ.get("FLOWSTONE_SEEDS", "1")))


def ask(project, wanted, texts):
    request = json.dumps({"target": project.connection_keys(), "wanted": wanted, "queries": list(texts)})
    done = subprocess.run(
        [BINARY.with_name("sql_driver")],
        input=request.encode(),
        capture_output=True,
        env=os.environ | {"no_proxy": "*"},
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(params=["project", "server_project"])
def shop(request):
    project = request.getfixturevalue(request.param)
    project.replace_table("facts", queries.FACT_COLUMNS, queries.FACTS)
    project.replace_table("others", queries.FACT_COLUMNS, queries.OTHERS)
    project.replace_table("dims", queries.DIM_COLUMNS, queries.DIMS)
    return project


def assert_same_rows(project, originals, printed, with_names):
    """Compares the rows as text, so that 1 and 1.0 differ."""
    assert [(text, answer) for text, answer in zip(originals, printed, strict=True) if answer.startswith("Error")] == []
    if project.engine == "duckdb":
        with project.connect() as connection:

            def result(text):
                rows = connection.execute(text).fetchall()
                return [column[:2] for column in connection.description], Counter(map(repr, rows))

            results = [(result(a), result(b)) for a, b in zip(originals, printed, strict=True)]
    else:

        def result(text):
            sent = project.server.send(text, database=project.schema, default_format="TSVWithNamesAndTypes")
            lines = sent.splitlines()
            return lines[:2], Counter(lines[2:])

        results = [(result(a), result(b)) for a, b in zip(originals, printed, strict=True)]
    start = 0 if with_names else 1
    assert [pair for *pair, (a, b) in zip(originals, printed, results, strict=True) if a[start:] != b[start:]] == []
    assert sum(bool(a[1]) for a, _ in results) > len(results) / 2


def assert_prints_faithfully(project, texts):
    assert_same_rows(project, texts, ask(project, "printed", texts), with_names=True)
    # The rows differ if the tree misses one place where the query reads the table.
    texts = [text for text in texts if "facts" in text]
    swapped = [re.sub(r"\bfacts\b", "others", text) for text in texts]
    assert_same_rows(project, swapped, ask(project, "edited", texts), with_names=False)


def test_a_written_query_gives_the_same_rows_when_printed_and_those_of_another_table_when_edited(shop):
    assert_prints_faithfully(shop, queries.written(shop.engine))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_property_holds_that_a_generated_query_gives_the_same_rows_when_printed(shop, seed):
    assert_prints_faithfully(shop, queries.generated(seed, 40))


def assert_answers(project, wanted, expected):
    assert dict(zip(expected, ask(project, wanted, expected), strict=True)) == expected


def test_both_engines_give_one_tree_with_letter_case_join_kinds_frames_and_literal_types(shop):
    joins = {"join": "inner", "left join": "left", "right join": "right", "full join": "full"}
    joins |= {"semi join": "semi", "anti join": "anti", "asof join": "inner:asof", "asof left join": "left:asof"}
    expected = {
        f"select 1 from a {words} b on x >= y": f"(select int:1 (from ({kind} (table a) (table b) (on (>= x y)))))"
        for words, kind in joins.items()
    }
    assert_answers(
        shop,
        "sketch",
        expected
        | {
            "select 1, 1.5, '1', true, null, cast(x as Date)": (
                "(select int:1 fraction:1.5 text:1 bool:true null:NULL (cast x type:Date))"
            ),
            "select T.Id as Key, T.* from Shop.Orders as T": "(select T.Id@Key T.* (from (table Shop.Orders)@T))",
            "select 1 from a cross join b": "(select int:1 (from (cross (table a) (table b))))",
            "select 1 from a join b using (K)": "(select int:1 (from (inner (table a) (table b) (using K))))",
            "select sum(x) over (partition by p order by t desc nulls first rows 2 preceding)": (
                "(select (sum x (over (window (partition p) (order t:desc:first) (rows preceding(by int:2) current)))))"
            ),
            "select sum(x) over (range between current row and unbounded following)": (
                "(select (sum x (over (window (range current following)))))"
            ),
            "select a union all select b intersect distinct select c except distinct select d": (
                "(except:distinct (union (select a) (intersect:distinct (select b) (select c))) (select d))"
            ),
            "with C as (select distinct x) select x from C where x is null order by x limit 1 offset 2": (
                "(select (with (C (select:distinct x))) x (from (table C)) (where (is null x)) (order x) "
                "(limit int:1) (offset int:2))"
            ),
        },
    )


def test_the_tree_names_what_it_does_not_model_and_analysis_refuses_an_unknown_node(shop):
    if shop.engine == "duckdb":
        unknown, name, modified, extra = "select $1", "PARAMETER", "t tablesample 10%", "sample"
    else:
        unknown, name, modified, extra = "select {p:Int8}", "QueryParameter", "t final", "final"
    sketches = ask(shop, "sketch", [unknown, f"select x from {modified}"])
    assert sketches[0].startswith(f"(select ?{name}")
    assert sketches[1] == f"(select x (from (table t)+{extra}))"
    assert ask(shop, "printed", [unknown])[0].lower() == unknown.lower()
    [refusal] = ask(shop, "analysed", [unknown])
    assert refusal.startswith("Error") and f"`{name}`" in refusal


def test_the_binder_follows_names_to_the_columns_of_tables(shop):
    exclude = "exclude" if shop.engine == "duckdb" else "except"
    expected = {
        "select * from dims": [["who", "dims.who"], ["size", "dims.size"]],
        "with dims as (select id + amount as n from facts) select n from dims": [["n", "facts.amount facts.id"]],
        "with c (x) as (select size from dims) select d.x as y, y + 1 as z from c d": [
            ["y", "dims.size"],
            ["z", "dims.size"],
        ],
        f"select * {exclude} (Label, ts, id) replace (id as amount) from facts join dims using (who)": [
            ["who", "facts.who"],
            ["amount", "facts.id"],
            ["size", "dims.size"],
        ],
        "select d.who, (select size + id from dims) as n from facts, dims d": [
            ["who", "dims.who"],
            ["n", "dims.size facts.id"],
        ],
        "select s.field as f from (select Label as s from facts) as q": [["f", "facts.Label"]],
        "select label as n from facts": [["n", "facts.Label" if shop.engine == "duckdb" else "?"]],
    }
    if shop.engine == "duckdb":
        expected["select #3 as n from dims, facts"] = [["n", "facts.id"]]
    assert_answers(shop, "lineage", expected)


def test_nesting_and_doubled_stars_stop_at_their_limits(shop):
    def nested(depth):
        return "select " + " + ".join(["x"] * depth)

    doublings = ", ".join(f"c{n + 1} as (select *, * from c{n})" for n in range(40))
    within, beyond = ask(shop, "analysed", [nested(300), nested(520)])
    assert within.count("+") == 299
    assert beyond.startswith("Error") and re.search("limit of 500 levels|too deep", beyond)
    [wide] = ask(shop, "lineage", [f"with c0 as (select 1), {doublings} select * from c40"])
    assert "limit of 100000 columns" in wide


@pytest.mark.parametrize(
    "query", ["pivot facts on Label using sum(id) group by who", "(select 1 group by who limit 3) order by 1"]
)
def test_a_query_that_duckdb_would_print_wrongly_is_analysed_but_not_printed(project, query):
    assert "(group who)" in ask(project, "analysed", [query])[0]
    assert "cannot be printed" in ask(project, "printed", [query])[0]


def test_the_embedded_engine_which_has_no_json_form_is_read_but_not_printed(embedded_project):
    query = "select T.Id from a as T left anti join b on x = y, c"
    assert ask(embedded_project, "sketch", [query]) == [
        "(select T.Id (from (cross (anti (table a)@T (table b) (on (= x y))) (table c))))"
    ]
    assert "`parseQueryToJSON`" in ask(embedded_project, "printed", [query])[0]
