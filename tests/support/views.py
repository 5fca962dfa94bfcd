"""Models and tables for the tests of materialized views."""

import pytest


@pytest.fixture
def p(clickhouse_project):
    """A project with the table `src`, on a server and on an embedded database."""
    make_source(clickhouse_project)
    return clickhouse_project


@pytest.fixture
def s(server_project):
    """A project with the table `src`, on a server."""
    make_source(server_project)
    return server_project


def config(**keys):
    return "{{ config(" + ", ".join(f"{name}={value!r}" for name, value in keys.items()) + ") }}\n"


def select(columns="id, v", source="src"):
    """From a table that the test made."""
    return f"select {columns} from {{{{ target.schema }}}}.{source}"


def sections(**queries):
    return "\nunion all\n".join(f"--{name}:begin\n{query}\n--{name}:end" for name, query in queries.items())


def view(query=None, to=None, **keys):
    marker = f"{{{{ materialization_target_table(ref('{to}')) }}}}\n" if to else ""
    return config(materialized="materialized_view", **keys) + marker + (query or select())


def target(columns="toUInt64(0) as id, toInt64(0) as v", **keys):
    return config(materialized="table", **keys) + f"select {columns} where 0"


def write_models(project, **models):
    """None removes a model."""
    for name, text in models.items():
        if text is None:
            (project.root / f"models/{name}.sql").unlink()
        else:
            project.write({f"models/{name}.sql": text})


def deploy(project, *args, code=0, **models):
    """Writes the models, runs, and gives the log on one line."""
    write_models(project, **models)
    return " ".join(project.run("run", *args, code=code).out.split())


def make_source(project, name="src", ids=(1, 2), engine="MergeTree order by id"):
    project.query(f"create table {name} (id UInt64, v Int64) engine {engine}")
    insert(project, *ids, into=name)


def insert(project, *ids, into="src"):
    """Each row's `v` is ten times its id."""
    if ids:
        project.query(f"insert into {into} (id, v) values " + ", ".join(f"({i}, {10 * i})" for i in ids))


def ids(project, table):
    return [row[0] for row in project.query(f"select id from {table} order by id")]


def definition(project, name):
    return project.query(f"select create_table_query from system.tables where {_named(name)}")[0][0]


def uuid(project, name):
    return project.query(f"select toString(uuid) from system.tables where {_named(name)}")[0][0]


def views(project):
    return sorted(name for name, kind in project.relations().items() if kind == "MATERIALIZED VIEW")


def work_tables(project):
    return [name for name in project.relations() if name.startswith("_flowstone_")]


def _named(name):
    return f"database = currentDatabase() and name = '{name}'"
