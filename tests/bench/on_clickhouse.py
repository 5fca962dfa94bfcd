"""The workloads that run on a ClickHouse server."""

from bench import projects
from bench.tools import DBT1
from bench.workloads import Workload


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
