"""The workloads of the other commands, and of external and wide tables, on DuckDB."""

import json
import shutil

import duckdb
from bench.projects import Dag
from bench.tools import DBT1
from bench.workloads import (
    Build,
    Tests,
    Workload,
    artifact,
    ask,
    assert_all_ran,
    save_database,
    write_duckdb_project,
)


class Command(Tests):
    """A command on a project whose tables are there."""

    floor = 2

    def statements(self, folder):
        return []


class Compile(Command):
    title = "compile, {size:,} models with two tests each"
    arguments = ("compile",)

    def check(self, folder):
        assert len(list(folder.glob("target/compiled/bench/models/g*/m*.sql"))) == self.size


class Docs(Command):
    title = "docs generate, {size:,} models"
    arguments = ("docs", "generate")
    peers = (DBT1,)  # The alpha has no such command.

    def check(self, folder):
        assert len(artifact(folder, "catalog.json")["nodes"]) == self.size


class Show(Command):
    title = "show, one of {size:,} models"
    arguments = ("show", "-s", Dag.name(4))

    def check(self, folder):
        assert "price" in (folder / "output.txt").read_text()


class Lineage(Command):
    title = "lineage, of a column that feeds {size:,} models"
    arguments = ("lineage", Dag.name(0) + ".x")
    peers = ()

    def check(self, folder):
        assert Dag.name(self.size - 1) in (folder / "output.txt").read_text()


class Modified(Command):
    title = "list state:modified, {size:,} models"
    arguments = ("list", "-s", "state:modified", "--resource-type", "model", "--state", "state")

    def set_up(self, folder, tool):
        super().set_up(folder, tool)
        tool.run(folder, "parse")
        shutil.copytree(folder / "target", folder / "state")
        with (folder / self.dag.path(4)).open("a") as file:
            file.write("-- edited\n")

    def check(self, folder):
        text = (folder / "output.txt").read_text()
        assert [index for index in range(self.size) if Dag.name(index) in text] == [4]


class Clone(Modified):
    title = "clone, {size:,} models"
    arguments = ("clone", "--state", "state")
    peers = (DBT1,)  # The alpha fails on this project.

    def set_up(self, folder, tool):
        super().set_up(folder, tool)
        with (folder / "dbt_project.yml").open("a") as file:
            file.write("models: {+schema: copy}\n")

    def check(self, folder):
        last = self.size - 1
        assert ask(folder, f"select sum(x) from main_copy.{Dag.name(last)}") == (self.dag.sum_of_x(last),)


class Retry(Build):
    title = "retry, a build of {size:,} models whose first one failed"
    arguments = ("retry",)
    floor = 2

    def set_up(self, folder, tool):
        super().set_up(folder, tool)
        root = folder / self.dag.path(0)
        text = root.read_text()
        root.write_text(text + " where error('failed')")
        tool.run(folder, "build", exit=1)
        root.write_text(text)
        shutil.copytree(folder / "target", folder / "failed")

    def reset(self, folder):
        super().reset(folder)
        shutil.copytree(folder / "failed", folder / "target")

    def statements(self, folder):
        return []


class Freshness(Workload):
    title = "source freshness, {size:,} tables"
    arguments = ("source", "freshness")
    peers, floor = (DBT1,), 2  # The alpha leaves no sources.json to check.

    def set_up(self, folder, tool):
        config = {"loaded_at_field": "loaded", "freshness": {"error_after": {"count": 9, "period": "day"}}}
        tables = [{"name": f"t{i}", "config": config} for i in range(self.size)]
        sources = {"sources": [{"name": "raw", "schema": "main", "tables": tables}]}
        write_duckdb_project(folder, {"models/sources.yml": json.dumps(sources)})
        ask(folder, ";".join(f"create table t{i} as select now()::timestamp as loaded" for i in range(self.size)))

    def check(self, folder):
        results = artifact(folder, "sources.json")["results"]
        assert [result["status"].lower() for result in results] == ["pass"] * self.size


class External(Workload):
    title = "an external model, {size:,} rows of Parquet"
    arguments = ("run", "--full-refresh")
    peers, floor = (DBT1,), 2

    def query(self):
        return f"select range as id, 'note ' || range % 1000 as note from range({self.size})"

    def set_up(self, folder, tool):
        write_duckdb_project(folder, {"models/notes.sql": "{{ config(materialized='external') }}\n" + self.query()})

    def reset(self, folder):
        (folder / "notes.parquet").unlink(missing_ok=True)

    def check(self, folder):
        assert duckdb.sql(f"select count(*) from '{folder}/notes.parquet'").fetchall() == [(self.size,)]

    def statements(self, folder):
        return [f"copy ({self.query()}) to '{folder}/notes.parquet'"]


class Wide(Workload):
    title = "increment, 1,000 rows of {size:,} columns"
    arguments = ("run",)

    def set_up(self, folder, tool):
        model = "{{ config(materialized='incremental', unique_key='id', on_schema_change='sync_all_columns') }}\n"
        write_duckdb_project(folder, {"models/wide.sql": model + "select * from raw"})
        cells = ", ".join(f"range + {i} as c{i}" for i in range(self.size))
        ask(folder, f"create table raw as select range as id, {cells} from range(1000)")
        tool.run(folder, "run")
        ask(folder, "update raw set c0 = 1")
        save_database(folder)

    def check(self, folder):
        assert ask(folder, "select count(*), sum(c0) from wide") == (1000, 1000)
        assert_all_ran(folder, 1)
