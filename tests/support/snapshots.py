"""Snapshots of a table `raw`, on a clock that the test sets."""

import datetime
import hashlib
import json

CLOCK = """
{% macro snapshot_get_time() %}cast('{{ var("now") }}' as timestamp){% endmacro %}
"""
COLUMNS = "id int, v text, changed timestamp"
TIMESTAMP = {"strategy": "timestamp", "updated_at": "changed"}
CHECK = {"strategy": "check", "check_cols": ["v"]}


def day(number):
    return datetime.datetime(2020, 1, 1) + datetime.timedelta(days=number - 1)


class Snapshots:
    def __init__(self, project):
        self.project = project
        self.on_duckdb = project.engine == "duckdb"
        project.write({"macros/clock.sql": CLOCK})

    def define(self, name, config, query="select * from raw", **more):
        settings = ", ".join(f"{key}={value!r}" for key, value in ({"unique_key": "id"} | config | more).items())
        block = f"{{% snapshot {name} %}}{{{{ config({settings}) }}}}\n{query}\n{{% endsnapshot %}}"
        self.project.write({f"snapshots/{name}.sql": block})

    def command(self, today):
        return "snapshot", "--vars", json.dumps({"now": str(day(today))})

    def take(self, today, rows, *args, columns=COLUMNS, code=0):
        self.project.replace_table("raw", columns, rows)
        return self.project.run(*self.command(today), *args, code=code).out

    def versions(self, name, columns="id, v"):
        """With the days on which each began and ended."""
        rows = self.project.query(f"select {columns}, dbt_valid_from, dbt_valid_to from {name} order by all")
        return [(*row[:-2], *(time and (time - day(1)).days + 1 for time in row[-2:])) for row in rows]

    def scd_id(self, *parts):
        digest = hashlib.md5("|".join("" if part is None else str(part) for part in parts).encode())
        return digest.hexdigest() if self.on_duckdb else int.from_bytes(digest.digest()[:8], "big")

    def leftovers(self):
        return {name for name in self.project.relations() if "__" in name or name.startswith("_")}
