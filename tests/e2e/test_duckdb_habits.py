"""What users of DuckDB 1.x expect: shared files, their format, lambdas, and updates under foreign keys."""

import json
import os
import struct

import duckdb
import pytest
from support.plans import model, write_models

NEWEST_1X_STORAGE = 68
NEW_ROWS = "{% if is_incremental() %} where id > (select max(id) from {{ this }}){% endif %}"
READING = ["compile", "show --select m", "test", "docs generate", "verify", "check", "source freshness"]


@pytest.fixture
def built(project):
    project.profile(lock_timeout=1, attach=[{"path": str(project.root / "other.duckdb")}])
    write_models(project, m=model("select 1 as id" + NEW_ROWS, "incremental", unique_key="id"))
    project.write({"tests/positive.sql": "select * from {{ ref('m') }} where id < 0"})
    project.run("run")
    return project


def test_commands_that_only_read_work_beside_a_reader(built):
    with duckdb.connect(built.database, read_only=True), duckdb.connect(built.root / "other.duckdb", read_only=True):
        for command in READING:
            built.run(*command.split())
        assert f"PID {os.getpid()}" in built.run("run", code=2).out


@pytest.mark.parametrize("how", ["hook", "template", "failures"])
def test_such_a_command_can_still_write(built, how):
    create = "create table other.main.made as select 1 as id; create table made as select 2 as id"
    if how == "hook":
        built.write({"dbt_project.yml": json.dumps({"name": "shop", "profile": "shop", "on-run-start": create})})
    if how == "template":
        built.write({"tests/writes.sql": f"{{% do run_query('{create}') if execute %}} select 1 where false"})
        built.write({f"tests/t{index}.sql": "select * from {{ ref('m') }} where false" for index in range(20)})
    built.run("test", *["--store-failures"] * (how == "failures"))
    assert ("positive" if how == "failures" else "made") in built.relations()


def test_a_new_file_opens_in_duckdb_1(built):
    for name in ["dev.duckdb", "other.duckdb"]:
        assert struct.unpack("<12xQ", (built.root / name).read_bytes()[:20])[0] <= NEWEST_1X_STORAGE
    assert built.query("select tags['storage_version'] from duckdb_databases() where database_name = 'dev'") == [
        ("v1.5.0+",)
    ]


def test_a_new_file_takes_the_newer_format_if_a_model_needs_it(project):
    write_models(project, a=model("select 1 as id"), b=model("select (id, 2) as pair from {{ ref('a') }}"))
    write_models(project, c=model("select pair from {{ ref('b') }}"))
    project.run("run")
    project.run("run", "--full-refresh")
    assert project.rows("c") == [((1, 2),)]


def test_an_older_file_changes_its_format_only_if_asked(built):
    write_models(built, pairs=model("select (1, 2) as pair"))
    assert "storage_compatibility_version: latest" in built.run("run", code=1).out
    built.profile(config_options={"storage_compatibility_version": "latest"})
    built.run("run")
    assert (built.rows("pairs"), built.rows("m")) == ([((1, 2),)], [(1,)])


def test_a_lambda_may_have_an_arrow(project):
    write_models(project, m=model("select list_reduce(list_transform([1, 2], x -> x + 1), (a, b) -> a * b)"))
    project.run("run")
    assert project.rows("m") == [(6,)]


@pytest.fixture(params=["merge", "delete+insert"])
def family(project, request):
    project.query(
        """create table parent (id int primary key, code varchar unique, name varchar, tags int[]);
        create table child (parent int references parent (id));
        insert into parent values (1, 'a', 'old', [1]), (2, 'b', 'old', [1]), (4, 'd', 'old', null);
        insert into child values (1);
        create table raw as from parent limit 0;
        insert into raw values (1, 'a', 'new', [1]), (2, 'z', 'new', [2]), (3, 'c', 'new', null)"""
    )
    write_models(project, parent=model("from raw", "incremental", unique_key="id", incremental_strategy=request.param))
    return project


def test_an_increment_updates_a_row_that_a_foreign_key_refers_to(family):
    family.run("run")
    assert family.rows("parent") == [*family.rows("raw"), (4, "d", "old", None)]
    assert family.query("select count(*) from duckdb_constraints() where constraint_type = 'FOREIGN KEY'") == [(1,)]


def test_a_key_that_comes_twice_still_fails_there(family):
    family.query("insert into raw values (1, 'a', 'newer', [1])")
    family.run("run", code=1)
    assert {name for (name,) in family.query("select name from parent")} == {"old"}


@pytest.mark.parametrize("key", ["config_options", "settings"])
def test_a_profile_may_ask_for_an_older_format(project, key):
    project.profile(**{key: {"storage_compatibility_version": "v1.0.0"}})
    write_models(project, a=model("select 1 as id"), b=model("select id from {{ ref('a') }}"))
    for _ in range(2):
        project.run("build")
    assert project.rows("b") == [(1,)]
    assert struct.unpack("<12xQ", project.database.read_bytes()[:20])[0] == (64 if key == "config_options" else 68)
