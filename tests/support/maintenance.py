"""Projects of plain tables, and what a run did to each."""

from collections import Counter

ALWAYS = {"FLOWSTONE_PATCH": "always"}


def write_tables(project, **queries):
    project.write({f"models/{name}.sql": "{{ config(materialized='table') }}\n" + sql for name, sql in queries.items()})


def actions(project):
    """For each node of the last run: UNCHANGED, PATCH, or else BUILT."""
    words = {r["unique_id"].split(".")[2]: (r["message"] or "").split(" ")[0] for r in project.results()["results"]}
    return {name: word if word in ("UNCHANGED", "PATCH") else "BUILT" for name, word in words.items()}


def reasons(project):
    results = project.results()["results"]
    return {r["unique_id"].split(".")[2]: r["adapter_response"].get("rebuild_reason") for r in results}


def build(project, *args, **options):
    """Patches even tiny tables."""
    project.run("build", *args, **{"env": ALWAYS, **options})
    return actions(project)


def assert_right(project, table, query):
    stored, wanted = Counter(project.query(f"select * from {table}")), Counter(project.query(query))
    assert (list(wanted - stored)[:5], list(stored - wanted)[:5]) == ([], []), f"missing and extra in {table}: {query}"


def make_events(project, rows=2000):
    """`events` has an id that rises with its time, and `customers` the 50 that it names."""
    if project.engine == "duckdb":
        project.query(
            "create table events as select range as id, range % 50 as c, timestamp '2026-01-01' + to_hours(range) as "
            f"ts, range % 7 as v from range({rows}); "
            "create table customers as select range as c, range % 5 as v from range(50)"
        )
        return
    project.query(
        "create table events engine MergeTree order by id as select toInt64(number) as id, toInt64(number % 50) as c, "
        f"toDateTime('2026-01-01', 'UTC') + 3600 * number as ts, toInt64(number % 7) as v from numbers({rows}); "
        "create table customers engine MergeTree order by c as select toInt64(number) as c, toInt64(number % 5) as v "
        "from numbers(50)"
    )


def update(project, table, assignments, condition):
    form = "update {} set {} where {}" if project.engine == "duckdb" else "alter table {} update {} where {}"
    project.query(form.format(table, assignments, condition))
