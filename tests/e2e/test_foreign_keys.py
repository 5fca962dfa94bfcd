"""Rebuilding DuckDB tables that foreign keys tie together."""

import json

KEYS = (
    "select table_name, referenced_table from duckdb_constraints() where constraint_type = 'FOREIGN KEY' order by all"
)
ALL_KEYS = [("child", "left"), ("child", "right"), ("leaf", "child")]


def declare(project, keys=True):
    def model(name, columns, constraints=()):
        listed = [{"name": n, "data_type": "int", "constraints": c if keys else []} for n, c in columns.items()]
        config = {"contract": {"enforced": True}, "materialized": "table"}
        return {"name": name, "config": config, "columns": listed, "constraints": constraints if keys else []}

    primary = [{"type": "primary_key"}]
    to_left = [{"type": "foreign_key", "to": "ref('left')", "to_columns": ["id"]}]
    to_right = [{"type": "foreign_key", "columns": ["b"], "to": "ref('right')", "to_columns": ["id"]}]
    models = [
        model("left", {"id": primary}),
        model("right", {"id": primary}),
        model("child", {"id": primary, "a": to_left, "b": []}, to_right),
        model("leaf", {"id": [{"type": "foreign_key", "expression": "child (id)"}]}),
    ]
    project.write({"models/m.yml": json.dumps({"models": models})})


def test_tables_with_foreign_keys_are_rebuilt(project):
    project.profile(threads=4)
    project.write(
        {
            "models/left.sql": "select 1 as id",
            "models/right.sql": "select 1 as id",
            "models/child.sql": "select 5 id, {{ var('a', 1) }} a, 1 b -- {{ ref('left') }} {{ ref('right') }}",
            "models/leaf.sql": "select id from {{ ref('child') }}",
        }
    )
    declare(project)
    for _ in range(2):
        project.run("run", "--full-refresh")
        assert project.query(KEYS) == ALL_KEYS

    outcome = project.run("run", "--full-refresh", "-s", "left", "child", code=1)
    assert "leaf (model leaf is not selected in this run)" in outcome.out
    assert "foreign key constraint" in project.run("run", "-s", "child+", "--vars", "{a: 2}", code=1).out
    assert project.query(KEYS) == ALL_KEYS
    project.run("run", "--vars", "{a: 2}", code=1)
    assert (project.rows("child"), project.rows("leaf")) == ([(5, 1, 1)], [(5,)])

    project.run("run", "--empty")
    assert project.query(KEYS) == ALL_KEYS
    declare(project, keys=False)
    project.run("run")
    assert (project.query(KEYS), set(project.relations())) == ([], {"left", "right", "child", "leaf"})
