import re

import pytest


class Feed:
    """An incremental model `fact` over a table `raw` that the test fills."""

    def __init__(self, project, **defaults):
        self.project = project
        self.defaults = defaults
        self.on_duckdb = project.engine == "duckdb"

    def model(self, query="select * from raw", **config):
        settings = "".join(f", {name}={value!r}" for name, value in (self.defaults | config).items())
        self.project.write({"models/fact.sql": f"{{{{ config(materialized='incremental'{settings}) }}}}\n{query}"})

    def watermarked(self, **config):
        where = "{% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}"
        self.model(f"select * from raw {where}", **config)

    def fill(self, columns, rows):
        """Replaces `raw`. `columns` is like "id int, v text"."""
        self.project.replace_table("raw", columns, rows)

    def run_until(self, words, *args):
        """Starts a run, and returns it with the first line that has these words."""
        process = self.project.start("run", *args)
        for line in process.stdout:
            if words in line:
                return process, line
        pytest.fail(f"the run ended without printing {words!r}")

    def run(self, *args, code=0):
        return self.project.run("run", *args, code=code).out

    def load(self, columns, rows, *args, code=0):
        self.fill(columns, rows)
        return self.run(*args, code=code)

    def rows(self):
        return self.project.rows("fact")

    def columns(self):
        return self.project.columns("fact")

    def written(self, out):
        """The count of the log line, which run_results.json must have too."""
        count = int(re.search(r"\[INSERT (\d+) in \d+\.\d\ds\]", out)[1])
        assert self.project.results()["results"][0]["adapter_response"]["rows_affected"] == count
        return count


KEYED = ["duckdb delete+insert", "duckdb merge", "server legacy", "server delete+insert", "embedded delete+insert"]


def with_strategy(request):
    engine, strategy = request.param.split()
    project = request.getfixturevalue("project" if engine == "duckdb" else f"{engine}_project")
    return Feed(project, incremental_strategy=strategy)


@pytest.fixture
def feed(any_project):
    return Feed(any_project)


@pytest.fixture
def duck(project):
    return Feed(project)


@pytest.fixture
def house(server_project):
    return Feed(server_project)


@pytest.fixture
def any_house(clickhouse_project):
    return Feed(clickhouse_project)


@pytest.fixture
def restricted(guarded):
    return Feed(guarded)


@pytest.fixture(params=KEYED)
def keyed(request):
    """Each engine's strategies that replace rows by key."""
    return with_strategy(request)


@pytest.fixture(params=[*KEYED, "duckdb append", "server append"])
def every(request):
    return with_strategy(request)
