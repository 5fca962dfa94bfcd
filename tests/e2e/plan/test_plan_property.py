"""Random projects under random edits. What `plan` says of each node is what `build` then does, or dearer."""

import os
import random

import pytest
from support.maintenance import ALWAYS, make_events
from support.plans import model, plan, write_models

SEEDS = range(int(os.environ.get("FLOWSTONE_SEEDS", "1")))
ROUNDS = 12
MODELS = 8
COST = ["unchanged", "patch", "rebuild"]
LISTS = ["*"] * 4 + ["id, c, v", "id, v", "id, c, v + 1 as v", "id, c, v, 1 as w", "id, c, cast(v as varchar) as v"]
FORMS = [
    "select {list} from {a} as a",
    "select {list} from {a} as a where id % 3 != 1",
    "select {list} from {a} as a where id in (select id from {b} as b)",
    "select id, max(c) as c, cast(sum(v) as bigint) as v from {a} as a group by id",
]
KINDS = ["table"] * 4 + ["view", "view", "ephemeral", "incremental", "incremental"]
POLICIES = ["fail", "ignore", "append_new_columns", "sync_all_columns"]


def draw_model(rng, index, kind):
    def parent():
        return rng.choice(["{{ target.schema }}.events", *[f"{{{{ ref('m{i}') }}}}" for i in range(index)][-3:]])

    query = rng.choice(FORMS).format(list=rng.choice(LISTS), a=parent(), b=parent())
    return model(query, kind, **keys(rng, kind))


def keys(rng, kind):
    return {"unique_key": "id", "on_schema_change": rng.choice(POLICIES)} if kind == "incremental" else {}


def columns_of(project):
    found = {}
    for name in project.relations():
        try:
            found[name] = project.columns(name)
        except Exception:
            found[name] = None  # A view whose table has lost a column.
    return found


def done_by_build(result, kind, existed, refreshes):
    if result["status"] != "success":
        return "stop"
    word = result["message"].split(" ")[0]
    if word in ("UNCHANGED", "PATCH"):
        return word.lower()
    if not existed:
        return "create"
    return "increment" if kind == "incremental" and existed == "BASE TABLE" and not refreshes else "rebuild"


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("engine", ["duckdb", "server"])
def test_property_build_does_what_plan_says(request, engine, seed):
    rng = random.Random(f"{engine} {seed}")
    project = request.getfixturevalue("project" if engine == "duckdb" else "server_project")
    make_events(project, rows=300)
    kinds = {f"m{index}": rng.choice(KINDS) for index in range(MODELS)}
    write_models(project, **{name: draw_model(rng, index, kind) for index, (name, kind) in enumerate(kinds.items())})
    seen = set()
    for number in range(ROUNDS):
        arguments = ["--full-refresh"] if rng.random() < 0.15 else []
        arguments += ["--select", *rng.sample(list(kinds), 5)] if number > 0 and rng.random() < 0.3 else []
        relations, columns = project.relations(), columns_of(project)
        entries = plan(project, *arguments, code=None, env=ALWAYS)
        project.run("build", *arguments, code=None, env=ALWAYS)
        results = {result["unique_id"].split(".")[2]: result for result in project.results()["results"]}
        assert entries.keys() == results.keys()
        after = columns_of(project)
        for name, entry in entries.items():
            said = entry["action"]
            done = done_by_build(results[name], kinds[name], relations.get(name), "--full-refresh" in arguments)
            context = (name, entry, results[name]["message"], project.read(f"models/{name}.sql"))
            if kinds[name] == "view" and said == "unchanged":
                assert done == "rebuild", context  # A build makes each view again.
            elif said == "rebuild" and done in COST:
                is_below = any(other["action"] != "unchanged" for other in entries.values() if other is not entry)
                assert done == "rebuild" or is_below, context
            else:
                assert said == done, context
            if said == "stop":
                assert (entry["error"] is None) == (results[name]["status"] == "skipped"), context
            elif columns.get(name):
                expected = {**columns[name], **{c["name"]: c["type"] for c in entry["columns"]["added"]}}
                expected |= {column["name"]: column["type"] for column in entry["columns"]["retyped"]}
                gone = [column["name"] for column in entry["columns"]["removed"]]
                assert {column: kind for column, kind in expected.items() if column not in gone} == after[name], context
            seen.add(said)
        if rng.random() < 0.5:
            project.query(f"insert into events (id, c, v) values ({1000 + number}, 1, 1)")
        broken = [name for name, entry in entries.items() if entry["error"]]
        for name in broken or rng.sample(list(kinds), rng.choice([0, 0, 1, 2])):
            kinds[name] = rng.choice(KINDS) if rng.random() < 0.3 else kinds[name]
            write_models(project, **{name: draw_model(rng, int(name[1:]), kinds[name])})
    assert len(seen) >= 3
