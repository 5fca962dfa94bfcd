"""The `plugins` of a DuckDB profile."""

import json

import openpyxl
from support.plans import model, write_models

OWN = """
    import pathlib

    import pandas
    from dbt.adapters.duckdb.plugins import BasePlugin
    from dbt.adapters.duckdb.utils import SourceConfig

    def shout(text: str, times: int) -> str:
        if times < 0:
            raise ValueError("too quiet")
        return text.upper() + "!" * times

    class Plugin(BasePlugin):
        def initialize(self, config):
            self.start = config["start"]

        def configure_connection(self, conn):
            conn.create_function("shout", shout)
            conn.execute("create or replace macro twice(x) as 2 * x")

        def load(self, source: SourceConfig):
            with open("loads", "a") as log:
                log.write(source.name + "\\n")
            return pandas.DataFrame({"n": range(self.start, self.start + source["rows"])})

        def store(self, target):
            names = [column.column for column in target.column_list]
            pathlib.Path("stored").write_text(f"{target.relation.identifier} {target.location.format} {names}")
    """


def declare(project, **meta):
    project.write(
        {"models/sources.yml": json.dumps({"sources": [{"name": "raw", "tables": [{"name": "t", "meta": meta}]}]})}
    )
    write_models(project, a=model("from {{ source('raw', 't') }}"), b=model("from {{ source('raw', 't') }}"))


def use_own(project):
    project.write({"lib/mine.py": OWN})
    project.profile(module_paths=["lib"], plugins=[{"module": "mine", "config": {"start": 5}}])


def test_an_excel_sheet_is_a_source(project):
    def save(*rows):
        book = openpyxl.Workbook()
        sheet = book.create_sheet("second")
        for row in [("id", "name"), *rows]:
            sheet.append(row)
        book.save(project.root / "t.xlsx")

    project.profile(plugins=[{"module": "excel"}])
    declare(project, plugin="excel", external_location="{name}.xlsx", sheet_name="second")
    save((1, "tea"))
    project.run("run")
    assert project.rows("a") == project.rows("raw.t") == [(1, "tea")]
    save((2, "rice"))
    assert "rice" in project.run("show", "--select", "a").out
    project.run("run")
    assert project.rows("b") == [(2, "rice")]


def test_an_own_module_loads_a_source_once(project):
    use_own(project)
    declare(project, plugin="mine", rows=2)
    project.run("run")
    assert (project.rows("a"), project.read("loads")) == ([(5,), (6,)], "t\n")
    declare(project, plugin="mine", rows=3, save_mode="ignore")
    project.run("run")
    assert project.rows("a") == [(5,), (6,)]


def test_sql_and_python_call_an_own_module_s_functions(project):
    use_own(project)
    texts = "(values ('a\"\\é', 1), (null, 1), ('null', 0)) t(text, times)"
    write_models(project, a=model(f"select shout(text, times), twice(times) from {texts}"))
    write_models(project, many=model("select sum(length(shout(range::varchar, 1))) from range(10000)"))
    project.write(
        {"models/p.py": "def model(dbt, session):\n    return session.sql(\"select shout('p', 2), twice(2)\")"}
    )
    project.run("run")
    assert project.rows("a") == [('A"\\É!', 2), ("NULL", 0), (None, 2)]
    assert project.rows("many") == [(sum(len(str(n)) + 1 for n in range(10000)),)]
    assert project.rows("p") == [("P!!", 4)]
    assert "too quiet" in project.run("show", "--inline", "select shout('a', -1)", code=2).out
    project.run("plan")


def test_an_own_module_is_told_of_an_external_model(project):
    use_own(project)
    write_models(project, e=model("select 1 as id", "external", plugin="mine", location="e.parquet"))
    project.run("run")
    assert project.read("stored") == "e parquet ['id']"


def test_another_plugin_fails_only_the_nodes_that_need_it(project):
    project.profile(plugins=[{"module": "gsheet", "alias": "sheets"}])
    declare(project, plugin="sheets")
    write_models(project, apart=model("select 1"))
    out = project.run("run", code=1, env={"FLOWSTONE_PYTHON": "/no/python"}).out
    assert "plugin 'gsheet', which is not supported" in out
    assert list(project.relations()) == ["apart"]
