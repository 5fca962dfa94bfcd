"""A microbatch model to test. Days count back from today, since a plain run ends at the clock."""

import datetime as dt
import re
import time

import pytest

SOURCES = """
    sources:
      - name: app
        schema: "{{ target.schema }}"
        tables: [{name: raw, config: {event_time: ts}}]
"""
QUERY = "select id, ts from {{ source('app', 'raw') }}"


def now():
    return dt.datetime.now(dt.UTC).replace(tzinfo=None, microsecond=0)


def day(ago):
    return now().date() - dt.timedelta(days=ago)


def at(ago, hour=0, minute=0):
    return dt.datetime.combine(day(ago), dt.time(hour, minute))


def between(start, end):
    return "--event-time-start", str(start), "--event-time-end", str(end)


class Batches:
    """A microbatch model `fact` over a source `raw`."""

    def __init__(self, project):
        self.project = project
        self.on_duckdb = project.engine == "duckdb"
        project.write({"models/sources.yml": SOURCES})

    def model(self, query=QUERY, name="fact", **config):
        config = {"event_time": "ts", "batch_size": "day", "begin": str(day(4))} | config
        settings = "".join(f", {key}={value!r}" for key, value in config.items())
        header = f"{{{{ config(materialized='incremental', incremental_strategy='microbatch'{settings}) }}}}"
        self.project.write({f"models/{name}.sql": f"{header}\n{query}"})

    def fill(self, rows):
        self.project.replace_table("raw", "id int, ts timestamp", rows)

    def run(self, *args, code=0, command="run"):
        self.out = self.project.run(command, *args, code=code).out
        return re.findall(r"START batch (\S+) of", self.out)

    def ids(self, table="fact"):
        return [row[0] for row in self.project.query(f"select id from {table} order by id")]

    def result(self):
        return next(r for r in self.project.results()["results"] if r["unique_id"] == "model.shop.fact")

    def fail_on(self, ago):
        """A query that fails in one day's batch."""
        batch = day(ago).strftime("%Y%m%d")
        return QUERY + f"{{% if model.batch and model.batch.id == '{batch}' %}} where no_such_column {{% endif %}}"


@pytest.fixture(autouse=True)
def same_day():
    """No test may straddle midnight."""
    left = (at(-1) - now()).total_seconds()
    time.sleep(left + 1 if left < 120 else 0)
