"""`query-comment`, as the database receives it."""

import json

import pytest


def set_comment(project, comment):
    project.write({"dbt_project.yml": json.dumps({"name": "shop", "profile": "shop", "query-comment": comment})})


def logged(project):
    """DuckDB forgets a comment in front of a statement, so that one is looked for in the log."""
    project.write({"models/m.sql": "{{ config(materialized='table', tags='t') }} select current_query() as sent"})
    return project.run("run", "--debug").out


def test_the_default_comment_is_dbts(server_project):
    server_project.write({"models/m.sql": "select query from system.processes where query_id = queryID()"})
    out = server_project.run("show", "-s", "m", "--output", "json", "--quiet").out
    fields = {"app": "dbt", "dbt_version": "1.12.6", "profile_name": "shop", "target_name": "dev"}
    comment = json.dumps(fields | {"node_id": "model.shop.m"})
    assert json.loads(out)["show"][0]["query"].startswith(f"/* {comment} */\n")


def test_each_form_of_the_setting(project):
    project.write({"macros/tag.sql": "{% macro tag(node) %}{{ return(node.tags ~ node.nothing) }}{% endmacro %}"})
    set_comment(project, "{{ connection_name }} {{ node.config.materialized ~ tag(node) if node }}\n/* it's; --")
    assert "/* model.shop.m table['t']\n/ * it's; -- */\ncreate table" in logged(project)
    for nothing in (None, ""):
        set_comment(project, nothing)
        assert "/*" not in logged(project)
    set_comment(project, {"comment": "for {{ target.name }}", "append": True})
    logged(project)
    assert project.rows("m")[0][0].rstrip(";").endswith("\n/* for dev */")


@pytest.mark.parametrize(
    ("comment", "words"),
    [
        ("{{ '*' ~ '/' }} drop table t", 'illegal value "*/"'),
        ({"coment": "x"}, "Did you mean 'comment'"),
        (["x"], "must be text"),
        ("{{ nope() }}", "'nope' is undefined"),
    ],
)
def test_a_bad_comment_is_refused_before_anything_runs(project, comment, words):
    set_comment(project, comment)
    out = project.run("run", code=2).out
    assert words in out and "dbt_project.yml" in out


@pytest.mark.parametrize("append", [False, True])
def test_a_comment_moves_no_error(any_project, append):
    set_comment(any_project, {"comment": "one\ntwo\nthree", "append": append})
    any_project.write({"models/m.sql": "select\n  1 as a,\n  2 as as b c,\n  3 as d\n"})
    assert "models/m.sql:3" in any_project.run("run", code=1).out


@pytest.mark.parametrize("append", [False, True])
def test_clickhouse_gets_it_with_each_statement_and_never_among_rows(server_project, proxy, append):
    statements = [
        "create table t (a String) engine Memory",
        "insert into t values ('v')",
        "insert /* let finish */ into t select 'f'",
        "insert into t format TSV\nrow",
    ]
    set_comment(server_project, {"comment": "mine", "append": append})
    server_project.write({"macros/go.sql": "{% macro go(sql) %}{% do run_query(sql) %}{% endmacro %}"})
    server_project.run("run-operation", "go", "--args", json.dumps({"sql": ";".join(statements)}))
    in_front, behind = "/* mine */\n{}", "{}\n/* mine */"
    forms = [behind if append else in_front, in_front, behind, in_front]
    assert [sent.sql for sent in proxy.writes][-4:] == list(map(str.format, forms, statements))
    assert server_project.rows("t") == [("f",), ("row",), ("v",)]
