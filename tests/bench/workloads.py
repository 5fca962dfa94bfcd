"""What is timed. Each workload sets a folder up once, resets it before each run, and checks it after."""

import json
import shutil
import time

import duckdb
from bench import projects
from bench.projects import Dag
from bench.tools import DBT1, DBT2, FLOWSTONE, Sample
from support.clickhouse_server import Server


class Workload:
    title = ""
    arguments = ()
    exit = 0
    peers = (DBT2, DBT1)
    floor = None  # How many times as fast as the first peer Flowstone must be.
    base = None  # A workload of Flowstone's own, which the floor is of in place of a peer.
    most_megabytes = None
    place = None  # Workloads with the same place share each tool's folder, and so its cache of the parse.

    def __init__(self, size, server: Server | None = None):
        self.size = size
        self.server = server

    def set_up(self, folder, tool):
        raise NotImplementedError

    def reset(self, folder):
        """Puts back the database, if set_up() has saved it."""
        if (folder / "before.duckdb").exists():
            restore_database(folder)

    def check(self, folder):
        raise NotImplementedError

    def run(self, folder, tool):
        return tool.run(folder, *self.arguments, exit=self.exit)

    def statements(self, folder):
        """The SQL alone, if there is any."""
        return []

    def run_statements(self, folder):
        with connect(folder) as connection:
            started = time.perf_counter()
            for statement in self.statements(folder):
                connection.execute(statement).fetchall()
            connection.close()
            return Sample(time.perf_counter() - started)


def connect(folder):
    return duckdb.connect(folder / "bench.duckdb", config={"autoinstall_known_extensions": False})


def ask(folder, sql):
    with connect(folder) as connection:
        return connection.execute(sql).fetchone()


def save_database(folder):
    shutil.copy(folder / "bench.duckdb", folder / "before.duckdb")


def restore_database(folder):
    shutil.copy(folder / "before.duckdb", folder / "bench.duckdb")


def artifact(folder, name):
    return json.loads((folder / "target" / name).read_bytes())


def assert_all_ran(folder, count):
    """The SQL alone leaves no results."""
    if (folder / "target/run_results.json").exists():
        results = artifact(folder, "run_results.json")["results"]
        assert len(results) == count and {result["status"] for result in results} <= {"success", "pass"}


def write_duckdb_project(folder, files):
    projects.write(folder, files, {"type": "duckdb", "path": "bench.duckdb"})


class Parse(Workload):
    title = "parse, {size:,} models with two tests each"
    arguments = ("parse",)
    floor, most_megabytes, place = 30, 250, "large"
    make_dag = Dag.random

    def set_up(self, folder, tool):
        self.dag = self.make_dag(self.size)
        if not (folder / "models").exists():
            write_duckdb_project(folder, self.dag.files())

    def reset(self, folder):
        shutil.rmtree(folder / "target", ignore_errors=True)

    def check(self, folder):
        assert len(artifact(folder, "manifest.json")["nodes"]) == 3 * self.size


class OneModel(Parse):
    title = "edit one of {size:,} models, and run it"
    index = 4
    arguments = ("run", "-s", Dag.name(index))
    floor, most_megabytes = 80, None

    def set_up(self, folder, tool):
        super().set_up(folder, tool)
        ask(folder, ";".join(map(self.dag.create, range(self.index))))
        if tool and not (folder / "target").exists():
            tool.run(folder, "parse")

    def reset(self, folder):
        ask(folder, f"drop table if exists {Dag.name(self.index)}")
        with (folder / self.dag.path(self.index)).open("a") as file:
            file.write("-- edited\n")

    def check(self, folder):
        assert ask(folder, f"select sum(x) from {Dag.name(self.index)}") == (self.dag.sum_of_x(self.index),)

    def statements(self, folder):
        return [self.dag.create(self.index)]


class Hook(OneModel):
    title = "a macro that walks the graph of {size:,} models"
    arguments = ("run-operation", "record_graph")
    peers, floor = (DBT1, DBT2), 10

    def reset(self, folder):
        ask(folder, "drop table if exists nodes")

    def check(self, folder):
        assert ask(folder, "select count(*), count(name) from nodes") == (5 * self.size, 3 * self.size)

    def statements(self, folder):
        return []


class Build(Parse):
    title = "build, {size:,} models with two tests each"
    arguments = ("build",)
    floor, most_megabytes, place = 5, None, None

    def reset(self, folder):
        super().reset(folder)
        (folder / "bench.duckdb").unlink(missing_ok=True)

    def check(self, folder):
        for index in range(self.size - 4, self.size):
            assert ask(folder, f"select sum(x) from {Dag.name(index)}") == (self.dag.sum_of_x(index),)
        assert_all_ran(folder, 3 * self.size)

    def statements(self, folder):
        return [sql for index in range(self.size) for sql in [self.dag.create(index), *self.dag.tests(index)]]


class Tests(Build):
    """The tables are made by hand, so no test has a record by which it could be skipped."""

    title = "test, two tests on each of {size:,} models"
    arguments = ("test",)
    floor = 8

    def set_up(self, folder, tool):
        super().set_up(folder, tool)
        ask(folder, ";".join(map(self.dag.create, range(self.size))))
        save_database(folder)

    def reset(self, folder):
        restore_database(folder)

    def check(self, folder):
        assert_all_ran(folder, 2 * self.size)

    def statements(self, folder):
        return [sql for index in range(self.size) for sql in self.dag.tests(index)]


class Rebuild(Build):
    title = "build, {size:,} models below an edited one"
    peers, floor, place = (), None, "edited"

    def set_up(self, folder, tool):
        super().set_up(folder, tool)
        if not (folder / "before.duckdb").exists():
            tool.run(folder, "build")
            save_database(folder)
            root = folder / self.dag.path(0)
            root.write_text(root.read_text().replace("select", "select 1 as more,", 1))

    def reset(self, folder):
        restore_database(folder)

    def statements(self, folder):
        return []


class Plan(Rebuild):
    title = "plan, {size:,} models below an edited one"
    arguments = ("plan",)
    base, floor = Rebuild, 5

    def check(self, folder):
        nodes = artifact(folder, "plan.json")["nodes"]
        assert len(nodes) == self.size and [column["name"] for column in nodes[0]["columns"]["added"]] == ["more"]


class Chain(Build):
    title = "build, a chain of {size:,} models"
    make_dag = Dag.chain


class Seed(Workload):
    title = "seed, {size:,} rows, DuckDB"
    arguments = ("seed",)
    floor = 2

    def set_up(self, folder, tool):
        text, self.total = projects.seed_file(self.size)
        write_duckdb_project(folder, {"seeds/customers.csv": text})

    def reset(self, folder):
        (folder / "bench.duckdb").unlink(missing_ok=True)

    def check(self, folder):
        assert ask(folder, "select count(*), sum(amount) from customers") == (self.size, self.total)

    def statements(self, folder):
        return [f"create table customers as from read_csv('{folder}/seeds/customers.csv')"]


class Seeds(Seed):
    title = "seed, {size:,} files of 100 rows"
    floor = 5

    def set_up(self, folder, tool):
        files = [projects.seed_file(100, seed) for seed in range(self.size)]
        self.total = sum(total for _, total in files)
        write_duckdb_project(folder, {f"seeds/s{i}.csv": text for i, (text, _) in enumerate(files)})

    def check(self, folder):
        tables = " union all ".join(f"from s{i}" for i in range(self.size))
        assert ask(folder, f"select count(*), sum(amount) from ({tables})") == (100 * self.size, self.total)

    def statements(self, folder):
        return [f"create table s{i} as from read_csv('{folder}/seeds/s{i}.csv')" for i in range(self.size)]


class Increment(Workload):
    title = "increment, 100,000 rows into {size:,}"
    arguments = ("run",)
    floor = 2
    half = 50_000

    def set_up(self, folder, tool):
        """The newest rows change, and as many again are new."""
        write_duckdb_project(folder, {"models/events.sql": projects.EVENTS})
        kept = self.size - self.half
        ask(folder, "create table raw_events as " + projects.events(0, self.size, 1, day=1))
        tool.run(folder, "run") if tool else ask(folder, "create table events as from raw_events")
        ask(
            folder,
            f"delete from raw_events where id >= {kept}; "
            f"insert into raw_events {projects.events(kept, self.size + self.half, 2, day=2)}; checkpoint",
        )
        save_database(folder)

    def check(self, folder):
        expected = (self.size + self.half, self.size + 3 * self.half)
        assert ask(folder, "select count(*), sum(amount) from events") == expected

    def statements(self, folder):
        return [
            "begin",
            "create temp table batch as from raw_events where updated_at > (select max(updated_at) from events)",
            "delete from events where id in (select id from batch)",
            "insert into events from batch",
            "commit",
        ]


class FullRefresh(Increment):
    title = "full refresh, {size:,} rows"
    arguments = ("run", "--full-refresh")
    peers, floor, place = (), None, "refresh"

    def set_up(self, folder, tool):
        if not (folder / "models").exists():
            super().set_up(folder, tool)

    def statements(self, folder):
        return ["create or replace table events as from raw_events"]


class Verify(FullRefresh):
    title = "verify, {size:,} rows"
    arguments = ("verify",)
    base, floor = FullRefresh, 1 / 3

    def reset(self, folder):
        super().reset(folder)
        FLOWSTONE.run(folder, "run")

    def check(self, folder):
        (result,) = artifact(folder, "verify.json")["results"]
        assert [result[key] for key in ("status", "missing", "extra", "different", "pending")] == ["match", 0, 0, 0, 0]

    def statements(self, folder):
        return []
