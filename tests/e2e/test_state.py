"""Selecting by the artifacts of an earlier run.

state_project/by_dbt/manifest.json is what `dbt parse` 1.12.6 wrote for that project, cut down to the sections that are
compared, and without the text of dbt's own macros.
"""

import json
import shutil
from pathlib import Path

import pytest

PROJECT = Path(__file__).with_name("state_project")
ASPECTS = ["body", "configs", "relation", "persisted_descriptions", "macros", "contract"]


@pytest.fixture
def shop(project):
    shutil.copytree(PROJECT, project.root, dirs_exist_ok=True)
    return project


def edit(project, path, old, new):
    text = project.read(path)
    assert old in text
    project.write({path: text.replace(old, new).encode()})


def listed(project, *words, state="by_dbt", env=None):
    flags = ["--state", state, "--indirect-selection", "empty", "--output", "name"]
    return set(project.run("-q", "ls", *flags, "-s", *words, env=env).out.split())


@pytest.mark.parametrize("state", ["by_dbt", "ours"])
def test_an_unchanged_project_has_nothing_modified(shop, state):
    shop.run("parse", "--target-path", "ours")
    assert not listed(shop, "state:modified", "state:new", *(f"state:modified.{a}" for a in ASPECTS), state=state)
    assert len(listed(shop, "state:unmodified,state:old", state=state)) == 15


def test_each_aspect_finds_its_own_change(shop):
    edit(shop, "seeds/people.csv", "Bo", "Cy")
    edit(shop, "macros/money.sql", "* 100", "* 1000")
    edit(shop, "models/schema.yml", "In euros.", "In cents.")
    edit(shop, "models/schema.yml", "severity: warn", "severity: error")
    edit(shop, "models/schema.yml", "  - name: terms\n", "  - {name: events, config: {alias: log}}\n  - name: terms\n")
    edit(shop, "models/schema.yml", "varchar(10)", "varchar(20)")
    edit(shop, "models/schema.yml", "total\\n3", "total\\n4")
    edit(shop, "models/schema.yml", "name: Ann", "name: Bo")
    edit(shop, "dbt_project.yml", "[all]", "[other]")
    shop.write({"models/fresh.sql": "select 1"})
    expected = {
        "body": {"people", "unique_orders_amount", "fresh"},
        "configs": {"unique_orders_amount", "fresh"},
        "relation": {"events", "fresh"},
        "persisted_descriptions": {"orders", "fresh"},
        "macros": {"orders"},
        "contract": {"terms.v1", "fresh"},
    }
    assert {aspect: listed(shop, f"state:modified.{aspect}") for aspect in ASPECTS} == expected
    assert listed(shop, "state:modified") == set().union(*expected.values(), {"adds_up", "board"})
    assert listed(shop, "state:new") == {"fresh"}


def test_macros_are_followed_through_packages_and_built_in_ones(project):
    override = "{% macro duckdb__concat(fields) %}1{% endmacro %}"
    project.write(
        {
            "dbt_packages/kit/dbt_project.yml": "name: kit",
            "dbt_packages/kit/macros/m.sql": """
                {% macro outer() %}{# unused() #}{{ adapter.dispatch('inner', macro_namespace='kit')() }}{% endmacro %}
                {% macro default__inner() %}{{ {'a': {'b': kit.leaf()}} | length }}{{ 'unused()' }}{% endmacro %}
                {% macro leaf() %}1{% endmacro %}
                {% macro unused() %}1{% endmacro %}""",
            "models/a.sql": "select {{ kit.outer() }}",
            "models/b.sql": "select {{ dbt.concat(['1']) }}",
        }
    )
    project.run("parse", "--target-path", "old")
    macros = json.loads(project.read("old/manifest.json"))["macros"]
    assert macros["macro.kit.outer"]["depends_on"]["macros"] == ["macro.kit.default__inner"]
    assert macros["macro.kit.default__inner"]["depends_on"]["macros"] == ["macro.kit.leaf"]
    project.write({"macros/m.sql": override})
    assert listed(project, "state:modified", state="old") == {"b"}
    project.run("parse", "--target-path", "old")
    project.write({"macros/m.sql": ""})
    edit(project, "dbt_packages/kit/macros/m.sql", "leaf() %}1", "leaf() %}2")
    assert listed(project, "state:modified.macros", state="old") == {"a", "b"}


def test_a_source_is_compared_as_typed_unless_the_flag_is_off(shop):
    elsewhere = {"RAW_SCHEMA": "other"}
    assert not listed(shop, "state:modified", env=elsewhere)
    edit(shop, "dbt_project.yml", "seeds:", "flags: {state_modified_compare_more_unrendered_values: false}\nseeds:")
    assert listed(shop, "state:modified.relation,resource_type:source", env=elsewhere) == {"raw.events", "raw.plain"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("data_type: int,", "data_type: bigint,", "id (int -> bigint)"),
        ("      - {name: label, data_type: varchar(10)}\n", "", "Columns were removed: label"),
        (", constraints: [{type: not_null}]", "", "'not_null' constraint on column id"),
        ("enforced: true", "enforced: false", "Contract enforcement was removed"),
        ("materialized: table,", "materialized: view,", "table -> view"),
        ("materialized: table,", "enabled: false,", "'model.shop.terms.v1' was disabled"),
    ],
)
def test_breaking_the_contract_of_a_versioned_model_is_an_error(shop, old, new, message):
    edit(shop, "models/schema.yml", old, new)
    out = shop.run("ls", "-s", "state:modified", "--state", "by_dbt", code=2).out
    assert "Breaking change to contract" in out
    assert message in out


def test_breaking_the_contract_of_an_unversioned_model_warns(project):
    model = "models: [{name: a, config: {contract: {enforced: true}}, columns: [{name: id, data_type: int}]}]"
    project.write({"models/a.sql": "select 1 as id", "models/a.yml": model})
    project.run("parse", "--target-path", "old")
    edit(project, "models/a.yml", "int}", "text}")
    command = ["ls", "-s", "state:modified.contract"]
    assert "unversioned model a" in project.run(*command, env={"DBT_STATE": "old"}).out
    project.run(*command, "--warn-error", env={"DBT_ARTIFACT_STATE_PATH": "old"}, code=2)


def test_bad_state_is_refused(shop):
    head = '{"metadata": {"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v%d.json"}, %s}'
    cases = {
        "{": "Invalid JSON",
        "[]": "schema version",
        head % (99, '"a": 1'): "v99",
        head % (12, '"nodes": 1'): "`nodes`",
    }
    for text, message in cases.items():
        shop.write({"bad/manifest.json": text})
        out = shop.run("ls", "-s", "state:new", "--state", "bad", code=2).out
        assert message in out
        assert "bad/manifest.json" in out
    odd = {"model.shop.terms.v1": {"contract": {"enforced": 1}, "columns": {"a": 1}, "constraints": [1]}, "x": 1}
    shop.write({"bad/manifest.json": head % (12, f'"nodes": {json.dumps(odd)}, "macros": {{"m": []}}')})
    assert "Columns were removed: a" in shop.run("ls", "-s", "state:modified", "--state", "bad", code=2).out
    assert "Could not find run_results.json" in shop.run("ls", "-s", "result:error", "--state", "bad", code=2).out
    assert "Invalid state selector" in shop.run("ls", "-s", "state:changed", "--state", "by_dbt", code=2).out
    assert "--state or --defer-state are required" in shop.run("run", "--defer", code=2).out
