"""Drives the real binary on a scratch project."""

import json
import os
import subprocess
import textwrap
from dataclasses import dataclass
from pathlib import Path

import duckdb

ROOT = Path(__file__).parents[2]
BINARY = ROOT / os.environ.get("FLOWSTONE_BUILD", "build") / "flowstone"


@dataclass
class Outcome:
    code: int
    out: str
    err: str


class Project:
    """On DuckDB."""

    binary = BINARY
    engine = "duckdb"
    schema = "main"
    process = None  # The one started last.

    def __init__(self, root):
        self.root = root
        self.database = root / "dev.duckdb"
        self.write({"dbt_project.yml": "name: shop\nprofile: shop\n"})
        self.profile()

    def write(self, files):
        """Text loses its common indent; bytes are written as they are."""
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())

    def connection_keys(self):
        return {"type": "duckdb", "path": str(self.database)}

    def profile(self, **keys):
        output = {**self.connection_keys(), "threads": 2, **keys}
        self.write({"profiles.yml": json.dumps({"shop": {"target": "dev", "outputs": {"dev": output}}}, indent=2)})

    def start(self, *args, env=None, cwd=None):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("DBT_")}
        self.process = subprocess.Popen(
            [BINARY, *map(str, args)],
            cwd=cwd or self.root,
            env={**inherited, "HOME": str(self.root.parent), "TZ": "UTC", "no_proxy": "*", **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )
        return self.process

    def run(self, *args, code=0, env=None, cwd=None):
        """Checks the exit code, unless `code` is None. An internal error fails even a test that expects an error."""
        with self.start(*args, env=env, cwd=cwd) as process:
            try:
                out, err = process.communicate(timeout=300)
            finally:
                process.kill()
        assert "Internal Error" not in out, out
        assert process.returncode == code or (code is None and process.returncode in (0, 1, 2)), out + err
        return Outcome(process.returncode, out, err)

    def connect(self):
        return duckdb.connect(self.database, config={"threads": 1, "autoinstall_known_extensions": False})

    def query(self, sql, parameters=None):
        with self.connect() as connection:
            return connection.execute(sql, parameters).fetchall()

    def replace_table(self, name, columns, rows):
        with self.connect() as connection:
            connection.execute(f"create or replace table {name} ({columns})")
            for row in rows:
                connection.execute(f"insert into {name} values ({', '.join('?' * len(row))})", row)

    def rows(self, table):
        return self.query(f"select * from {table} order by all")

    def columns(self, table):
        return {row[0]: row[1] for row in self.query(f"describe {table}")}

    def relations(self):
        """Without the tables in which Flowstone keeps state."""
        return dict(
            self.query(
                "select table_name, table_type from information_schema.tables where table_schema != '_flowstone'"
            )
        )

    def read(self, path):
        return (self.root / path).read_text(encoding="utf-8")

    def manifest(self):
        return json.loads(self.read("target/manifest.json"))

    def results(self):
        return json.loads(self.read("target/run_results.json"))
