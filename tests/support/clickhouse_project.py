"""Scratch projects on a ClickHouse server and on embedded ClickHouse, with the methods of the one on DuckDB."""

import uuid

from support import clickhouse_values as values
from support.chdb_library import Database
from support.project import Project

# The test's own writes are done when they return.
SETTINGS = {**values.FORMAT_SETTINGS, "async_insert": 0, "mutations_sync": 2, "allow_nondeterministic_mutations": 1}
# As docs/materialized-views.md asks of writers on the releases that have another default.
SETTINGS["deduplicate_blocks_in_dependent_materialized_views"] = 1
STATE_TABLES = (
    "_flowstone_claims",
    "_flowstone_cluster_ledger",
    "_flowstone_ledger",
    "_flowstone_maintained",
    "_flowstone_views",
)
RELATION_TYPES = {"View": "VIEW", "MaterializedView": "MATERIALIZED VIEW", "Dictionary": "DICTIONARY"}


class ClickHouseProject(Project):
    """`schema` is a database that exists from the start, and the default one of the test's queries."""

    engine = "clickhouse"
    everywhere = ""  # What the test's own DDL needs to reach all hosts.
    family = ""  # What the name of a replicated engine starts with.

    def send(self, statement):
        raise NotImplementedError

    def query(self, sql, parameters=None):
        """Takes several statements, and gives the rows of the last. Raises QueryError."""
        statements = values.split(values.bind(sql, parameters) if parameters else sql, ";")
        return values.read_rows([self.send(statement) for statement in statements][-1])

    def replace_table(self, name, columns, rows):
        definitions = ", ".join(map(values.column_definition, values.split(columns, ",")))
        self.send(f"create or replace table {name} ({definitions}) engine MergeTree order by tuple()")
        if tuples := [f"({', '.join(map(values.literal, row))})" for row in rows]:
            self.send(f"insert into {name} values {', '.join(tuples)}")

    def columns(self, table):
        return {row[0]: row[1] for row in self.query(f"describe table {table}")}

    def relations(self):
        """Those of custom schemas too. Work tables are listed; the tables in which Flowstone keeps state are not."""
        found = self.query("select name, engine from system.tables where startsWith(database, ?)", [self.schema])
        return {name: RELATION_TYPES.get(engine, "BASE TABLE") for name, engine in found if name not in STATE_TABLES}


class ServerProject(ClickHouseProject):
    embedded = False

    def __init__(self, root, server):
        self.server = server
        self.port = server.port  # The one in the profile.
        self.schema = f"test_{uuid.uuid4().hex[:12]}"
        server.send(f"create database {self.schema} engine Atomic")
        super().__init__(root)

    def connection_keys(self):
        return {"type": "clickhouse", "host": "127.0.0.1", "port": self.port, "schema": self.schema}

    def send(self, statement):
        return self.server.send(statement, database=self.schema, default_format=values.FORMAT, **SETTINGS)

    def drop_databases(self):
        for name in self.server.send(f"show databases like '{self.schema}%'").splitlines():
            self.server.send("drop database {name:Identifier} sync", param_name=name, check_table_dependencies=0)


class EmbeddedProject(ClickHouseProject):
    """The first query opens the folder, and starting the binary releases it."""

    embedded = True
    schema = "shop"

    def __init__(self, root):
        self.folder = root / "dev.chdb"
        self.opened = None
        super().__init__(root)

    def connection_keys(self):
        return {"type": "clickhouse", "path": str(self.folder), "schema": self.schema}

    def send(self, statement):
        if not self.opened:
            self.opened = Database(self.folder)
            self.opened.send(f"create database if not exists {self.schema} engine Atomic")
            self.opened.send(f"use {self.schema}")
            self.opened.send("set " + ", ".join(f"{name} = {value}" for name, value in SETTINGS.items()))
        return self.opened.send(statement, values.FORMAT)

    def release(self):
        if self.opened:
            self.opened.close()
            self.opened = None

    def start(self, *args, **options):
        self.release()
        return super().start(*args, **options)
