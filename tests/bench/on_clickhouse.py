"""The workloads that run on a ClickHouse server."""

from bench import projects
from bench.features import SNAPSHOT
from bench.projects import Dag
from bench.tools import DBT1
from bench.workloads import Workload
from support.latency import Distant


class OnClickHouse(Workload):
    peers, floor = (DBT1,), 15

    def write(self, folder, files, port=None):
        self.server.send("drop database if exists bench sync")
        self.server.send("create database bench engine Atomic")
        output = {"type": "clickhouse", "host": "127.0.0.1", "port": port or self.server.port, "schema": "bench"}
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


class FarBuild(OnClickHouse):
    title = "build, {size:,} changed models with two tests each, ClickHouse 30 ms away"
    arguments = ("build",)
    floor = None

    def set_up(self, folder, tool):
        self.dag, self.proxy = Dag.random(self.size), Distant(self.server.port)
        files = {name: text.replace("select a.id,", "select a.id as id,") for name, text in self.dag.files().items()}
        self.write(folder, files, self.proxy.port)
        self.edits = 0
        self.reset(folder)
        tool.run(folder, "build")

    def reset(self, folder):
        """All rows change, so that nothing can be skipped."""
        self.edits += 1
        root = f"select toInt64(number) as id, id % 7 as x, id + {self.edits} as y from numbers(200)"
        (folder / self.dag.path(0)).write_text("{{ config(materialized='table') }}\n" + root)
        self.proxy.trips = 0

    def run(self, folder, tool):
        sample = super().run(folder, tool)
        sample.trips = self.proxy.trips
        return sample

    def check(self, folder):
        last = self.size - 1
        assert self.server.send(f"select sum(x) from bench.{Dag.name(last)}") == f"{self.dag.sum_of_x(last)}\n"


class Changing(OnClickHouse):
    """Before each run, 1% of the rows of `raw` get a later time and one more as their amount."""

    floor = None

    def set_up(self, folder, tool):
        self.write(folder, self.files)
        self.server.send(
            "create table bench.raw engine MergeTree order by id as select number as id, concat('name ', number) as "
            f"name, toInt64(0) as amount, toDateTime('2024-01-01') as updated_at from numbers({self.size})"
        )
        tool.run(folder, *self.arguments)
        self.changes = 0

    def reset(self, folder):
        self.changes += 1
        change = f"amount = amount + 1, updated_at = updated_at + 1 where id >= {self.size - self.size // 100}"
        self.server.send(f"alter table bench.raw update {change}", mutations_sync=2)

    def check(self, folder):
        total = self.changes * (self.size // 100)
        assert self.server.send(f"select count(), sum(amount) from bench.{self.current}") == f"{self.size}\t{total}\n"


class ClickHouseIncrement(Changing):
    title = "increment, 1% of {size:,} rows, ClickHouse"
    arguments = ("run",)
    current = "events"
    files = {"models/events.sql": "{{ config(order_by='id') }}" + projects.EVENTS.replace("raw_events", "bench.raw")}


class ClickHouseSnapshot(Changing):
    title = "snapshot, {size:,} rows of which 1% changed, ClickHouse"
    arguments = ("snapshot",)
    current = "history where dbt_valid_to is null"
    files = {"snapshots/history.sql": SNAPSHOT.replace("customers", "bench.raw")}
