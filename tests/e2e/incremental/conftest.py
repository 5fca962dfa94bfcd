import re

import pytest


class Feed:
    """An incremental model `fact` over a table `raw` that the test fills."""

    def __init__(self, project):
        self.project = project

    def model(self, query="select * from raw", **config):
        settings = "".join(f", {name}={value!r}" for name, value in config.items())
        self.project.write({"models/fact.sql": f"{{{{ config(materialized='incremental'{settings}) }}}}\n{query}"})

    def watermarked(self, **config):
        where = "{% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}"
        self.model(f"select * from raw {where}", **config)

    def fill(self, columns, rows):
        """Replaces `raw`. `columns` is like "id int, v text"."""
        self.project.replace_table("raw", columns, rows)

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


@pytest.fixture
def feed(project):
    return Feed(project)
