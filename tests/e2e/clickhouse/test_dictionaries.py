"""The `dictionary` materialization."""

import json

import pytest
from support.clickhouse_project import ServerProject
from support.clickhouse_server import PASSWORD

CONFIG = {
    "materialized": "dictionary",
    "fields": [["id", "UInt64"], ["name", "String default '?'"]],
    "primary_key": "id",
    "layout": "hashed()",
    "lifetime": "min 0 max 0",
}


def run(project, sql, *, code=0, **config):
    model = {"name": "d", "description": "it's", "config": {**CONFIG, **config}}
    model["columns"] = [{"name": "id", "description": "the key"}]
    project.write({"models/d.sql": sql, "models/d.yml": json.dumps({"models": [model]})})
    return project.run("run", code=code).out


def name_of(project, key):
    return project.query(f"select dictGet('{project.schema}.d', 'name', {key})")[0][0]


def test_a_dictionary_holds_its_query_as_written_and_is_replaced(clickhouse_project):
    run(clickhouse_project, "select 1 as id, 'old' as name")
    assert name_of(clickhouse_project, 1) == "old"
    sql = """select 1 as "id", 'it''s \\\\ "new"' as name -- it isn't old"""
    run(clickhouse_project, sql, persist_docs={"relation": True, "columns": True})
    assert (name_of(clickhouse_project, 1), name_of(clickhouse_project, 2)) == ('it\'s \\ "new"', "?")
    assert clickhouse_project.relations() == {"d": "DICTIONARY"}


def test_a_faulty_query_keeps_the_old_dictionary(server_project):
    run(server_project, "select 1 as id, 'old' as name")
    assert "nowhere" in run(server_project, "select id, name from system.nowhere", code=1)
    assert name_of(server_project, 1) == "old"


def test_a_table_may_be_the_source_and_the_key_may_have_parts(server_project):
    server_project.query("create table people (id UInt64, name String, age UInt8) engine Log as select 1, 'a', 30")
    fields = [["id", "UInt64"], ["name", "String"], ["age", "UInt8"]]
    run(
        server_project,
        "-- none",
        table="people",
        fields=fields,
        primary_key=["id", "name"],
        layout="complex_key_hashed()",
    )
    assert server_project.rows("d") == [(1, "a", 30)]


def test_a_model_becomes_a_dictionary_and_back(server_project):
    for kind, listed in [("table", "BASE TABLE"), ("dictionary", "DICTIONARY"), ("view", "VIEW")] * 2:
        run(server_project, f"select toUInt64(1) as id, '{kind}' as name", materialized=kind, order_by="id")
        assert server_project.relations() == {"d": listed}
        assert server_project.rows("d") == [(1, kind)]


def test_a_source_over_http_is_only_declared(server_project):
    run(server_project, "select 1", source_type="http", url="http://127.0.0.1:9/it's", format="CSV")
    assert "URL 'http://127.0.0.1:9/it\\'s' FORMAT 'CSV'" in server_project.query("show create dictionary d")[0][0]


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"layout": None}, "`layout`"),
        ({"fields": ["id UInt64"]}, "a name and a type"),
        ({"source_type": "mysql"}, "'mysql' is not supported"),
    ],
)
def test_a_bad_config_is_named(server_project, config, words):
    assert words in run(server_project, "select 1 as id, 'a' as name", code=1, **config)


def test_the_profiles_password_reaches_the_server_and_no_file(tmp_path, own_server):
    project = ServerProject(tmp_path / "shop", own_server)
    project.profile(user="guarded", password=PASSWORD)
    out = run(project, "select 1 as id, currentUser() as name")
    out += run(project, "select 1 as id, 'b' as name", code=1, lifetime="min min")
    assert name_of(project, 1) == "guarded"
    written = [path.read_text() for name in ("logs", "target") for path in (project.root / name).rglob("*.*")]
    assert "password '[HIDDEN]'" in "".join(written)
    assert PASSWORD[:6] not in out + "".join(written)
    project.drop_databases()
