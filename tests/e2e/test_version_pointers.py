"""The view that stands for a model's latest version."""

import json


def declare(project, latest, pointer, first=None):
    config = {"materialized": "table", "post_hook": "insert into {{ target.schema }}.runs values (1)"}
    model = {
        "name": "m",
        "latest_version": latest,
        "config": config if pointer is None else {**config, "latest_version_pointer": pointer},
        "versions": [{"v": 1, "config": first or {}}, {"v": 2}],
    }
    project.write({"models/m.yml": json.dumps({"models": [model]})})


def test_the_pointer_follows_the_latest_version(any_project):
    project = any_project
    project.replace_table("runs", "n integer", [])
    project.write({"models/m_v1.sql": "select 1 as a", "models/m_v2.sql": "select 2 as b"})
    declare(project, 1, True)
    project.run("run")
    assert (project.rows("m"), project.relations()["m"], len(project.rows("runs"))) == ([(1,)], "VIEW", 2)

    project.write(
        {"dbt_project.yml": "name: shop\nprofile: shop\nflags: {latest_version_pointer_enabled_by_default: true}"}
    )
    declare(project, 2, None)
    project.run("run")
    assert project.query("select b from m") == [(2,)]


def test_the_name_of_a_pointer(project):
    project.replace_table("runs", "n integer", [])
    project.write({"models/m_v1.sql": "select 1 as a", "models/m_v2.sql": "select 2 as b"})
    declare(project, 2, {"enabled": True}, first={"alias": "m"})
    assert "is already aliased to 'm'" in project.run("run", "--threads", "1", code=1).out
    assert project.rows("m") == [(1,)]

    macro = "{% macro generate_latest_version_pointer_alias(name, node) %} {{ node.name }}_{{ name }} {% endmacro %}"
    project.write({"macros/alias.sql": macro})
    declare(project, 2, {"enabled": True, "alias": "now"})
    project.run("run")
    assert project.rows("m_now") == [(2,)]
