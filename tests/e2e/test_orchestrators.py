"""What Airflow Cosmos and Dagster ask of a program named dbt, and the commands for one-off SQL."""

import json
import re

from support import project as harness


def test_the_binary_serves_under_the_name_dbt(project, tmp_path, monkeypatch):
    (tmp_path / "dbt").symlink_to(harness.BINARY)
    monkeypatch.setattr(harness, "BINARY", tmp_path / "dbt")
    version = project.run("--version").out
    assert version.startswith("Core:\n  - installed: 1.12.")
    assert re.search(r"^Plugins:\n(  - \w+: +\d+\.\d+\.\d+\n)+", version, re.MULTILINE)

    project.write(
        {
            "seeds/s.csv": "id\n1\n",
            "models/a.sql": "select * from {{ ref('s') }}",
            "tests/t.sql": "select * from {{ ref('a') }}",
            "models/raw.yml": """
                sources:
                  - name: raw
                    config: {loaded_at_query: select now(), freshness: {warn_after: {count: 1, period: day}}}
                    tables: [{name: b}]""",
        }
    )
    where = ["--project-dir", project.root, "--profiles-dir", project.root, "--profile", "shop", "--target", "dev"]
    keys = ["name", "unique_id", "resource_type", "depends_on", "original_file_path", "tags", "config", "freshness"]
    out = project.run("--no-partial-parse", "ls", "--output", "json", "--output-keys", *keys, *where, cwd=tmp_path).out
    nodes = {node["name"]: node for node in (json.loads(line) for line in out.splitlines() if line.startswith("{"))}
    assert nodes["a"]["depends_on"]["nodes"] == ["seed.shop.s"]
    assert nodes["b"]["freshness"]["warn_after"] == {"count": 1, "period": "day"}

    env = {"DBT_LOG_FORMAT": "json", "DBT_TARGET_PATH": "run-1", "DBT_INDIRECT_SELECTION": "empty"}
    out = project.run("build", "--select", "fqn:*", env=env, code=1).out
    out += project.run("--log-format", "json", "--no-use-colors", "source", "freshness", *where).out
    events = {event["info"]["name"]: event["data"] for event in map(json.loads, out.splitlines())}
    for name, unique_id, status in [
        ("LogSeedResult", "seed.shop.s", "success"),
        ("LogModelResult", "model.shop.a", "success"),
        ("LogTestResult", "test.shop.t", "fail"),
        ("LogFreshnessResult", "source.shop.raw.b", "pass"),
    ]:
        info = events[name]["node_info"]
        assert (info["unique_id"], info["node_status"]) == (unique_id, status)
        assert "" < info["node_started_at"] <= info["node_finished_at"]
    assert len(json.loads(project.read("run-1/run_results.json"))["results"]) == 3


def test_sql_runs_without_a_model(any_project):
    shop = any_project
    shop.replace_table("notes", "n integer", [(1,)])
    shop.run(
        "run-operation", "--sql", "insert into {{ target.schema }}.notes values ({{ var('n') }})", "--vars", "n: 2"
    )
    assert shop.rows("notes") == [(1,), (2,)]
    assert shop.results()["results"][0]["unique_id"] == "sql_operation.shop.inline_query"
    shop.run("run-operation", "--sql", "select nothing", code=1)

    shop.write({"models/broken.sql": "{{ ref('nowhere') }}"})
    query = f"select n, '{{{{ x }}}}' as text from {shop.schema}.notes order by n;"
    out = shop.run("-q", "show", "--inline-direct", query, "--limit", "1", "--output", "json").out
    assert json.loads(out) == {"show": [{"n": 1, "text": "{{ x }}"}]}


def test_run_operation_takes_a_macro_or_sql(project):
    assert "Either a macro name or --sql" in project.run("run-operation", code=2).out
    assert "Cannot specify both" in project.run("run-operation", "m", "--sql", "select 1", code=2).out
    assert "--args cannot be used" in project.run("run-operation", "--sql", "select 1", "--args", "a: 1", code=2).out


def test_compile_can_leave_ephemeral_parents_out(project):
    project.write(
        {
            "models/e.sql": "{{ config(materialized='ephemeral') }}select 1",
            "models/a.sql": "select * from {{ ref('e') }}",
        }
    )
    assert project.run("-q", "compile", "-s", "a", "--no-inject-ephemeral-ctes").out == "select * from __dbt__cte__e\n"
