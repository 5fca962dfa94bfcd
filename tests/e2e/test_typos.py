"""What a project says is either followed or named."""

import json

import pytest

SNAPSHOT = "{%% snapshot m %%}{{ config(unique_key='id', updated_at='at', %s) }} select 1 as id {%% endsnapshot %%}"


def model(config):
    return {"models/m.sql": "{{ config(" + config + ") }} select 1 as id"}


@pytest.mark.parametrize("engine", ["duckdb", "clickhouse"])
@pytest.mark.parametrize(
    ("files", "word"),
    [
        (model("materialized='incremental', incremental_strategy='merg'"), "merg"),
        (model("materialized='incremental', on_schema_change='sync_all_column'"), "sync_all_column"),
        (model("materialized='tabel'"), "tabel"),
        ({"snapshots/m.sql": SNAPSHOT % "strategy='timestmp'"}, "timestmp"),
        ({"snapshots/m.sql": SNAPSHOT % "strategy='timestamp', hard_deletes='invalid'"}, "invalid"),
    ],
)
def test_parse_names_a_misspelt_config_value(project, engine, files, word):
    if engine == "clickhouse":
        output = {"type": engine, "host": "127.0.0.1"}
        project.write({"profiles.yml": json.dumps({"shop": {"target": "dev", "outputs": {"dev": output}}})})
    project.write(files)
    out = project.run("parse").out
    assert f"'{word}'" in out
    assert "m.sql" in out
    project.run("parse", "--warn-error", code=2)


def test_parse_accepts_what_the_project_defines(project):
    strategies = ["default", "append", "delete+insert", "merge", "mine"]
    for n, strategy in enumerate(strategies):
        config = f"materialized='incremental', incremental_strategy='{strategy}'"
        project.write({f"models/m{n}.sql": "{{ config(" + config + ") }} select 1"})
    project.write(
        {
            **model("materialized='stacked', incremental_strategy='any'"),
            "models/days.sql": "{{ config(materialized='incremental', incremental_strategy='microbatch', "
            "event_time='at', begin='2026-01-01', batch_size='day') }} select 1",
            "snapshots/s.sql": (SNAPSHOT % "strategy='own'").replace("snapshot m", "snapshot s"),
            "macros/own.sql": """
                {% macro get_incremental_mine_sql(arg_dict) %}{% endmacro %}
                {% macro snapshot_own_strategy() %}{% endmacro %}
                {% materialization stacked, default %}{% endmaterialization %}
            """,
        }
    )
    assert "WARNING" not in project.run("parse").out


@pytest.mark.parametrize(
    "source",
    [
        "meta: {plugin: excel}, tables: [{name: t}]",
        "tables: [{name: t, meta: {plugin: excel}}]",
        "tables: [{name: t, config: {plugin: excel}}]",
        "config: {meta: {plugin: excel}}, tables: [{name: t}]",
    ],
)
def test_a_source_that_a_plugin_would_load_is_refused(project, source):
    project.replace_table("t", "id integer", [(1,)])
    project.write(
        {
            "models/s.yml": "sources: [{name: main, " + source + "}]",
            "models/m.sql": "select * from {{ source('main', 't') }}",
            "models/other.sql": "select 1 as id",
        }
    )
    assert "plugin 'excel'" in project.run("run", code=1).out
    assert set(project.relations()) == {"t", "other"}
    project.run("docs", "generate")


@pytest.mark.parametrize(
    "call", ["var('names')", "var('deep').names", "config.get('names')", "config.meta_get('names')"]
)
def test_an_item_appended_to_a_list_stays_for_that_node(project, call):
    config = "{{ config(materialized='table', names=['a'], meta={'names': ['a']}) }}"
    project.write(
        {
            "dbt_project.yml": "name: shop\nprofile: shop\nvars: {names: [a], deep: {names: [a]}}",
            "macros/add.sql": "{% macro add(item) %}{% do " + call + ".append(item) if execute %}{% endmacro %}",
        }
    )
    for name in "bc":
        project.write(
            {f"models/{name}.sql": f"{config}{{{{ add('{name}') }}}} select '{{{{ {call} | join }}}}' as names"}
        )
    project.run("run")
    assert project.rows("b") + project.rows("c") == [("ab",), ("ac",)]


def test_a_wrong_config_value_is_shown_at_its_line(project):
    config = "{{ config(\n  materialized='incremental',\n  on_schema_change='sync_all_column') }}"
    project.write({"models/m.sql": f"-- on_schema_change: see below\n{config} select 1 as id"})
    out = project.run("run", code=1).out
    assert "models/m.sql:4" in out
    assert "Did you mean 'sync_all_columns'?" in out


def test_a_wrong_config_value_fails_only_the_models_that_use_it(project):
    wrong = {"+on_schema_change": "grow", "+cutover": 3, "+verify_ignore": 1, "+merge_update_columns": [2]}
    project.write(
        {
            "dbt_project.yml": json.dumps({"name": "shop", "profile": "shop", "models": wrong}),
            "models/t.sql": "{{ config(materialized='table') }} select 1 as id",
            "models/v.sql": "select 1 as id",
            **model("materialized='incremental'"),
        }
    )
    out = project.run("run", code=1).out
    assert "Look for `on_schema_change` in the property file and in dbt_project.yml." in out
    assert set(project.relations()) == {"t", "v"}
