"""Random queries under random histories of changes. After each run, every table must equal its query."""

import json
import os
import random
import re
import threading
import time
from collections import Counter

import duckdb
import pytest
from support.maintenance import ALWAYS, actions, reasons
from support.random_queries import draw_query

SEEDS = range(int(os.environ.get("FLOWSTONE_SEEDS", "1")))
CHANGES = int(os.environ.get("FLOWSTONE_CHANGES", "24"))
MODELS = 8
ROWS = 5000


class History:
    """Writes to the sources as another program would. Subclasses know the engine's SQL."""

    def __init__(self, project, rng):
        self.project, self.rng, self.newest = project, rng, ROWS

    def some_rows(self):
        start = self.rng.randrange(self.newest)
        return self.rng.choice(
            [f"id > {self.newest - 20}", f"id = {start}", f"id between {start} and {start + 30}", "id % 701 = 3"]
            + ["id is null", f"c = {self.rng.randrange(400)}"]
        )

    def row(self, number):
        cells = [number, number * 7 % 400, f"'{time.strftime('%F %T', time.gmtime(1767225600 + number * 1000))}'"]
        cells = ["null" if self.rng.random() < 0.03 else cell for cell in [*cells, self.rng.randrange(7)]]
        return f"({', '.join(map(str, cells))})"

    def insert(self, table=None):
        count = self.rng.randrange(1, 20)
        is_late = self.rng.random() < 0.3
        ids = [self.rng.randrange(-5, self.newest) if is_late else self.newest + i for i in range(count)]
        self.newest += 0 if is_late else count
        self.send(f"insert into {table or self.table()} values {', '.join(map(self.row, ids))}")

    def table(self):
        return self.rng.choice(["events", "events", "others"])

    def delete(self):
        self.send(f"delete from {self.table()} where {self.some_rows()}")

    def edit(self):
        change = self.rng.choice(["v = v + 1", "id = id - 900", "id = null", "c = 3", "ts = ts - interval 9 day"])
        self.update(self.table(), change, self.some_rows())

    def swap_values(self):
        first = self.rng.randrange(ROWS)
        self.update(self.table(), f"id = {2 * first + 1} - id", f"id in ({first}, {first + 1})")

    def edit_customer(self):
        c = self.rng.randrange(400)
        self.rng.choice(
            [
                lambda: self.update("customers", "v = 4 - v", f"c = {c}"),
                lambda: self.send(f"delete from customers where c = {c}"),
                lambda: self.send(f"insert into customers values ({c}, 1)"),
            ]
        )()

    def change(self):
        kinds = [self.insert, self.insert, self.delete, self.edit, self.swap_values, self.edit_customer]
        self.rng.choice([*kinds, self.reload, self.compact])()


class DuckHistory(History):
    """With `apart`, the sources are in a file of their own, whose small row groups no run merges."""

    def __init__(self, project, rng, apart):
        super().__init__(project, rng)
        self.file = project.root / "raw.duckdb" if apart else project.database
        self.prefix = "raw." if apart else ""
        if apart:
            project.profile(attach=[{"path": str(self.file), "read_only": True}])
        rows = (
            "range as id, range * 7 % 400 as c, timestamp '2026-01-01' + to_seconds(range * 1000) as ts, range % 7 as v"
        )
        for table in ("events", "others"):
            self.send(f"create table {table} as select {rows} from range({ROWS})")
        self.send("create table customers as select range as c, range % 5 as v from range(400)")

    def send(self, sql):
        with duckdb.connect(config={"threads": 1}) as connection:
            connection.execute(f"attach '{self.file}' as raw (row_group_size 2048); use raw")
            if self.rng.random() < 0.2:
                connection.execute("pragma disable_checkpoint_on_shutdown; set checkpoint_threshold = '1TB'")
            connection.execute(sql)

    def update(self, table, assignments, condition):
        self.send(f"update {table} set {assignments} where {condition}")

    def reload(self):
        table = self.table()
        self.send(f"create or replace table {table} as from {table} where ({self.some_rows()}) is not true")

    def compact(self):
        self.send("checkpoint")

    def differences(self, queries):
        with self.project.connect() as connection:
            if self.prefix:
                connection.execute(f"attach '{self.file}' as raw (read_only)")
            counts = "select (select count(*) from (from {0} except all from q)), "
            counts += "(select count(*) from (from q except all from {0}))"
            return {
                name: connection.execute(f"with q as materialized ({query}) {counts.format(name)}").fetchone()
                for name, query in queries.items()
            }


class HouseHistory(History):
    prefix = ""

    def __init__(self, project, rng):
        super().__init__(project, rng)
        project.profile(custom_settings={"join_use_nulls": 1})
        columns = "id Nullable(Int64), c Nullable(Int64), ts Nullable(DateTime('UTC')), v Nullable(Int64)"
        for table in ("events", "others"):
            self.send(f"create table {table} ({columns}) engine MergeTree order by tuple()")
            for start in range(0, ROWS, ROWS // 4):
                self.send(
                    f"insert into {table} select number, number * 7 % 400, 1767225600 + number * 1000, number % 7 "
                    f"from numbers({start}, {ROWS // 4})"
                )
        self.send("create table customers (c Nullable(Int64), v Nullable(Int64)) engine MergeTree order by tuple()")
        self.send("insert into customers select number, number % 5 from numbers(400)")

    def send(self, sql):
        self.project.query(sql)

    def update(self, table, assignments, condition):
        self.send(f"alter table {table} update {assignments} where {condition}")

    def reload(self):
        table = self.table()
        self.send(
            f"create table fresh as {table}; insert into fresh select * from {table} where not "
            f"ifNull({self.some_rows()}, 0); exchange tables fresh and {table}; drop table fresh"
        )

    def compact(self):
        tables = [name for name, kind in self.project.relations().items() if kind == "BASE TABLE" and "__" not in name]
        self.send(f"optimize table {self.rng.choice(tables)} final")

    def differences(self, queries):
        counts = (
            "select sum(greatest(n, 0)), sum(greatest(-n, 0)) from (select sum(sign) as n from (select "
            "toString(tuple(*)) as row, 1 as sign from {} union all select toString(tuple(*)), -1 from ({})) "
            "group by row) settings join_use_nulls = 1"
        )
        return {name: self.project.query(counts.format(name, query))[0] for name, query in queries.items()}


def write_models(project, rng, prefix):
    """Gives each table's query, as the test itself can run it."""
    relations, queries = [f"{prefix}events", f"{prefix}events", f"{prefix}others"], {}
    for index in range(MODELS):
        name, kind = f"m{index}", "view" if index < MODELS - 4 and rng.random() < 0.3 else "table"
        query = draw_query(rng, relations, f"{prefix}customers", depth=1 if relations[3:] else 2)
        project.write({f"models/{name}.sql": f"{{{{ config(materialized='{kind}') }}}}\n{query}"})
        if rng.random() < 0.4:
            relations.append(f"{{{{ ref('{name}') }}}}")
        if kind == "table":
            queries[name] = re.sub(r"\{\{ ref\('(\w+)'\) \}\}", r"\1", query)
    return queries


def run_killed(project, rng):
    with project.start("run", env=ALWAYS) as process:
        for _ in range(rng.randrange(4, 2 * MODELS + 4)):
            process.stdout.readline()
        time.sleep(rng.random() / 50)
        process.kill()


def run_beside_a_writer(project, history):
    stopped = threading.Event()

    def write():
        while not stopped.wait(0.05):
            history.insert("events")

    writer = threading.Thread(target=write)
    writer.start()
    try:
        project.run("run", env=ALWAYS)
    finally:
        stopped.set()
        writer.join()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("engine", ["duckdb", "attached", "server"])
def test_property_each_table_equals_its_query(request, engine, seed):
    rng = random.Random(f"{engine} {seed}")
    if engine == "server":
        project = request.getfixturevalue("server_project")
        history = HouseHistory(project, rng)
    else:
        project = request.getfixturevalue("project")
        history = DuckHistory(project, rng, apart=engine == "attached")
    queries = write_models(project, rng, history.prefix)
    project.run("run", env=ALWAYS)
    done, changes = Counter(), 0
    while changes < CHANGES:
        for _ in range(count := rng.choice([0, 1, 1, 2, 3, 5])):
            history.change()
        changes += count
        mishap = rng.random()
        if mishap < 0.1:
            run_killed(project, rng)
        elif mishap < 0.17 and engine == "server":
            run_beside_a_writer(project, history)
        elif mishap > 0.9:
            project.query(f"delete from {rng.choice(list(queries))} where id % 10 = 1")
        project.run("run", env=ALWAYS)
        done.update(action for name, action in actions(project).items() if name in queries)
        failed = [reason for reason in reasons(project).values() if "failed" in (reason or "")]
        assert failed == []
        wrong = {name: counts for name, counts in history.differences(queries).items() if counts != (0, 0)}
        assert wrong == {}, json.dumps({name: (actions(project)[name], queries[name]) for name in wrong}, indent=2)
    print(f"{changes} changes: {dict(done)}")
    assert done["UNCHANGED"] > 0
    assert done["PATCH"] > 0
