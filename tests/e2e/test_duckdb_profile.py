"""The keys of a target of type duckdb."""

import duckdb
import pytest

TABLE = "{{ config(materialized='table') }}"


def test_settings_and_options_apply(project):
    project.profile(settings={"TimeZone": "Asia/Tokyo"}, config_options={"threads": 3}, extensions=["json"])
    project.write({"models/m.sql": TABLE + "select current_setting('TimeZone'), current_setting('threads')"})
    project.run("run")
    assert project.rows("m") == [("Asia/Tokyo", 3)]


def test_attached_databases_are_read_and_written(project):
    source, mart = project.root / "it's.duckdb", project.root / "mart.duckdb"
    with duckdb.connect(source) as connection:
        connection.execute("create table t as select 7 as n")
    project.profile(attach=[{"path": str(source), "alias": "raw", "read_only": True}, {"path": str(mart)}])
    project.write(
        {
            "models/s.yml": "sources: [{name: raw, database: raw, schema: main, tables: [{name: t}]}]",
            "models/m.sql": "{{ config(materialized='incremental', database='mart') }} from {{ source('raw', 't') }}",
        }
    )
    for _ in range(2):
        project.run("run")
    with duckdb.connect(mart) as connection:
        assert connection.execute("from m").fetchall() == [(7,), (7,)]


def test_a_secret_is_created_and_never_shown(project):
    project.profile(secrets=[{"type": "http", "name": "api", "bearer_token": "hunter'2", "scope": "http://127.0.0.1"}])
    project.write({"models/m.sql": TABLE + "select name, scope from duckdb_secrets() -- {{ target }}"})
    out = project.run("run", "--debug").out + project.run("debug").out
    assert project.rows("m") == [("api", ["http://127.0.0.1"])]
    files = [path for folder in ("target", "logs") for path in (project.root / folder).rglob("*") if path.is_file()]
    assert "hunter" not in out + "".join(path.read_text() for path in files)


def test_a_secret_variable_reaches_no_output(project):
    project.profile(schema="s_{{ env_var('DBT_ENV_SECRET_X') }}")
    project.write({"models/m.sql": "select '{{ target.schema }}'::int, " + "1, " * 40 + "{{ target.schema }}"})
    out = project.run("run", "--debug", env={"DBT_ENV_SECRET_X": "hunter2"}, code=1).out
    files = [path for folder in ("target", "logs") for path in (project.root / folder).rglob("*") if path.is_file()]
    assert "*****" in out
    assert "hunter" not in out + "".join(path.read_text() for path in files)


def test_an_in_memory_database_lasts_for_one_command(project):
    project.profile(path=":memory:")
    project.write({"models/m.sql": TABLE + "select 1 as n", "tests/t.sql": "from {{ ref('m') }} where n != 1"})
    assert "PASS=2" in project.run("build").out


def test_a_source_may_be_a_file(project):
    project.write(
        {
            "data/t.csv": "n\n5\n",
            "models/s.yml": "sources: [{name: raw, meta: {external_location: 'data/{name}.csv'}, tables: [{name: t}]}]",
            "models/m.sql": TABLE + "from {{ source('raw', 't') }}",
        }
    )
    project.run("run")
    assert project.rows("m") == [(5,)]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"type": "snowflake"}, "'snowflake', which is not supported"),
        ({"filesystems": [{"fs": "gcs"}]}, "`filesystems` is not supported"),
        ({"database": "other"}, "`database` is 'other'"),
        ({"attach": "x.duckdb"}, "`attach` must be a list"),
        ({"settings": {"no_such_setting": 1}}, "no_such_setting"),
        ({"path": "no/such/folder/x.duckdb"}, "no/such/folder"),
    ],
)
def test_a_bad_target_is_named(project, keys, words):
    project.profile(**keys)
    project.write({"models/m.sql": "select 1"})
    out = project.run("run", code=2).out
    assert words in out
    assert "profiles.yml" in out


def test_a_missing_library_says_what_to_do(project):
    project.write({"models/m.sql": "select 1"})
    missing = {"FLOWSTONE_DUCKDB_LIBRARY": str(project.root / "none.so")}
    project.run("parse", env=missing)
    assert "FLOWSTONE_DUCKDB_LIBRARY" in project.run("run", env=missing, code=2).out


@pytest.mark.parametrize(
    "statement",
    [
        "set variable leaked = 1",
        "create temporary table leaked as select 1",
        "select 1; set variable leaked = 1; select 2",
        "set global default_order = 'asc'",
    ],
)
def test_what_one_test_does_to_its_connection_does_not_reach_the_next(project, statement):
    project.profile(threads=1, settings={"default_order": "desc"})
    clean = (
        "select 1 where getvariable('leaked') is not null or current_setting('default_order') not ilike 'desc%'"
        " or exists (from duckdb_tables() where table_name = 'leaked')"
    )
    leak = f'{{% do run_query("{statement}") %}} select 1 where false'
    project.write({"tests/a.sql": clean, "tests/b.sql": leak, "tests/c.sql": clean, "tests/d.sql": clean})
    assert "PASS=4" in project.run("test").out
