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
        pass

    def check(self, folder):
        raise NotImplementedError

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
        assert len(json.loads((folder / "target/manifest.json").read_bytes())["nodes"]) == 3 * self.size


class OneModel(Parse):
    title = "edit one of {size:,} models, and run it"
    index = 4
    arguments = ("run", "-s", Dag.name(index))
    floor, most_megabytes = 40, None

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
    floor, most_megabytes, place = 3, None, None

    def reset(self, folder):
        super().reset(folder)
        (folder / "bench.duckdb").unlink(missing_ok=True)

    def check(self, folder):
        for index in range(self.size - 4, self.size):
            assert ask(folder, f"select sum(x) from {Dag.name(index)}") == (self.dag.sum_of_x(index),)
        if (artifact := folder / "target/run_results.json").exists():
            statuses = [result["status"] for result in json.loads(artifact.read_bytes())["results"]]
            assert len(statuses) == 3 * self.size and set(statuses) <= {"success", "pass"}

    def statements(self, folder):
        return [sql for index in range(self.size) for sql in [self.dag.create(index), *self.dag.tests(index)]]


class Rebuild(Build):
    title = "build, {size:,} models below an edited one"
    peers, floor, place = (), None, "edited"

    def set_up(self, folder, tool):
        super().set_up(folder, tool)
        if not (folder / "before.duckdb").exists():
            tool.run(folder, "build")
            shutil.copy(folder / "bench.duckdb", folder / "before.duckdb")
            root = folder / self.dag.path(0)
            root.write_text(root.read_text().replace("select", "select 1 as more,", 1))

    def reset(self, folder):
        shutil.copy(folder / "before.duckdb", folder / "bench.duckdb")

    def statements(self, folder):
        return []


class Plan(Rebuild):
    title = "plan, {size:,} models below an edited one"
    arguments = ("plan",)
    base, floor = Rebuild, 5

    def check(self, folder):
        nodes = json.loads((folder / "target/plan.json").read_bytes())["nodes"]
        assert len(nodes) == self.size and [column["name"] for column in nodes[0]["columns"]["added"]] == ["more"]


class Chain(Build):
    title = "build, a chain of {size:,} models"
    make_dag = Dag.chain


class Seed(Workload):
    title = "seed, {size:,} rows, DuckDB"
    arguments = ("seed",)
    floor = 1.3

    def set_up(self, folder, tool):
        text, self.total = projects.seed_file(self.size)
        write_duckdb_project(folder, {"seeds/customers.csv": text})

    def reset(self, folder):
        (folder / "bench.duckdb").unlink(missing_ok=True)

    def check(self, folder):
        assert ask(folder, "select count(*), sum(amount) from customers") == (self.size, self.total)

    def statements(self, folder):
        return [f"create table customers as from read_csv('{folder}/seeds/customers.csv')"]


class Increment(Workload):
    title = "increment, 100,000 rows into {size:,}"
    arguments = ("run",)
    floor = 1.2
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
        shutil.copy(folder / "bench.duckdb", folder / "before.duckdb")

    def reset(self, folder):
        shutil.copy(folder / "before.duckdb", folder / "bench.duckdb")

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
        (result,) = json.loads((folder / "target/verify.json").read_bytes())["results"]
        assert [result[key] for key in ("status", "missing", "extra", "different", "pending")] == ["match", 0, 0, 0, 0]

    def statements(self, folder):
        return []


class OnClickHouse(Workload):
    peers, floor = (DBT1,), 15

    def write(self, folder, files):
        self.server.send("drop database if exists bench sync")
        self.server.send("create database bench engine Atomic")
        output = {"type": "clickhouse", "host": "127.0.0.1", "port": self.server.port, "schema": "bench"}
        projects.write(folder, files, output)


class ClickHouseSeed(OnClickHouse):
    title = "seed, {size:,} rows, ClickHouse"
    arguments = ("seed",)

    def set_up(self, folder, tool):
        text, self.total = projects.seed_file(self.size)
        self.write(folder, {"seeds/customers.csv": text})

    def reset(self, folder):
        self.server.send("drop table if exists bench.customers sync")

    def check(self, folder):
        assert self.server.send("select count(), sum(amount) from bench.customers") == f"{self.size}\t{self.total}\n"


class Views(OnClickHouse):
    title = "a plain run over {size:,} unchanged materialized views"
    arguments = ("run",)

    def set_up(self, folder, tool):
        self.write(folder, projects.view_files(self.size))
        self.server.send("create table bench.src engine MergeTree order by id as select 1 as id, 0 as v")
        tool.run(folder, "run")

    def check(self, folder):
        total = self.size * (self.size - 1) // 2
        assert self.server.send("select count(), sum(v) from merge('bench', '^v[0-9]+$')") == f"{self.size}\t{total}\n"
