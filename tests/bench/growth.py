"""Inputs whose cost could grow with the square of their size. Only Flowstone runs them."""

import json

from bench.on_clickhouse import OnClickHouse
from bench.workloads import Workload, artifact, ask, save_database, write_duckdb_project

INCREMENTAL = "{{ config(materialized='incremental', unique_key='id') }}\n"
NEWER = "{% if is_incremental() %}id > (select max(id) from {{ this }}){% else %}true{% endif %}"


def verdict(folder):
    (result,) = artifact(folder, "verify.json")["results"]
    return result


class InList(Workload):
    title = "increment, a model with {size:,} literals in `in`"
    arguments = ("run",)

    def query(self):
        literals = ", ".join(map(str, range(self.size)))
        return f"select id from (select range as id from range(100000)) where id in ({literals}) and "

    def set_up(self, folder, tool):
        write_duckdb_project(folder, {"models/listed.sql": INCREMENTAL + self.query() + NEWER})

    def reset(self, folder):
        (folder / "bench.duckdb").unlink(missing_ok=True)
        ask(folder, "create table listed as select 0::bigint as id")

    def check(self, folder):
        assert ask(folder, "select count(*) from listed") == (self.size,)


class Values(InList):
    title = "increment, a model with {size:,} literals in `values`"

    def query(self):
        return f"select id::bigint as id from (values {', '.join(f'({i})' for i in range(self.size))}) t(id) where "


class Refs(Workload):
    title = "compile, {size:,} `ref`s on one line"
    arguments = ("compile",)

    def set_up(self, folder, tool):
        line = " union all ".join(["select id from {{ ref('one') }}"] * self.size)
        write_duckdb_project(folder, {"models/one.sql": "select 1 as id", "models/many.sql": line})

    def check(self, folder):
        assert (folder / "target/compiled/bench/models/many.sql").read_text().count('"one"') == self.size


class WideVerify(Workload):
    title = "verify, 1,000 rows of {size:,} doubles"
    exit = 1
    arguments = ("verify",)

    def set_up(self, folder, tool):
        write_duckdb_project(folder, {"models/wide.sql": INCREMENTAL + "select * from raw where " + NEWER})
        cells = ", ".join(f"range / {i + 3} as c{i}" for i in range(self.size))
        ask(folder, f"create table raw as select range as id, {cells} from range(1000)")
        tool.run(folder, "run")
        ask(folder, "update raw set c0 = c0 + 1 where id = 7")

    def check(self, folder):
        assert verdict(folder)["different"] == 1


class Drift(Workload):
    title = "verify, {size:,} drifted rows"
    arguments = ("verify",)
    exit = 1

    def set_up(self, folder, tool):
        write_duckdb_project(folder, {"models/events.sql": INCREMENTAL + "select * from raw where " + NEWER})
        cells = "range as id, 1 as amount, range / 7 as share, 'note ' || range as note"
        ask(folder, f"create table raw as select {cells} from range({self.size})")
        tool.run(folder, "run")
        ask(folder, "update raw set amount = 2")
        save_database(folder)

    def check(self, folder):
        assert verdict(folder)["different"] == self.size


class WideSnapshot(OnClickHouse):
    title = "snapshot, 100 rows of {size:,} columns, ClickHouse"
    arguments = ("snapshot",)

    def set_up(self, folder, tool):
        snapshot = {"name": "history", "relation": "source('raw', 'raw')"}
        snapshot["config"] = {"unique_key": "id", "strategy": "check", "check_cols": "all"}
        source = {"name": "raw", "schema": "bench", "tables": [{"name": "raw"}]}
        self.write(folder, {"snapshots/all.yml": json.dumps({"snapshots": [snapshot], "sources": [source]})})
        cells = ", ".join(f"number + {i} as c{i}" for i in range(self.size))
        self.server.send(
            f"create table bench.raw engine MergeTree order by id as select number as id, {cells} from numbers(100)"
        )
        tool.run(folder, "snapshot")
        self.changes = 0

    def reset(self, folder):
        self.changes += 1
        self.server.send("alter table bench.raw update c0 = c0 + 1 where id = 7", mutations_sync=2)

    def check(self, folder):
        assert self.server.send("select count() from bench.history") == f"{100 + self.changes}\n"
