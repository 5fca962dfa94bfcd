"""manifest.json and run_results.json. The keys are those that dbt 1.12.6 writes."""

import pytest


@pytest.fixture
def shop(project):
    project.write(
        {
            "seeds/s.csv": "id\n1\n2\n",
            "models/a.sql": "{{ config(group='finance') }}select * from {{ ref('s') }}",
            "models/off.sql": "{{ config(enabled=false) }}select 1",
            "models/g.yml": "groups: [{name: finance, owner: {name: Ann}}]",
        }
    )
    return project


def artifacts(project):
    return {path.name for path in (project.root / "target").glob("*.*")}


def test_the_manifest_has_dbts_sections(shop):
    shop.run("parse", env={"DBT_ENV_CUSTOM_ENV_JOB": "7"})
    manifest = shop.manifest()
    sections = """metadata nodes sources macros docs exposures metrics groups selectors disabled parent_map child_map
        group_map saved_queries semantic_models unit_tests functions"""
    assert set(manifest) == set(sections.split())
    metadata = manifest["metadata"]
    assert metadata["dbt_schema_version"] == "https://schemas.getdbt.com/dbt/manifest/v12.json"
    assert (metadata["project_id"], metadata["env"]) == ("fb54f3c5992b96d001bb16e8e92d968d", {"JOB": "7"})
    assert manifest["parent_map"] == {"model.shop.a": ["seed.shop.s"], "seed.shop.s": []}
    assert manifest["child_map"] == {"model.shop.a": [], "seed.shop.s": ["model.shop.a"]}
    assert manifest["group_map"] == {"finance": ["model.shop.a"]}
    assert [node["name"] for node in manifest["disabled"]["model.shop.off"]] == ["off"]


def test_run_results_have_dbts_rows(shop):
    shop.run("build", "--vars", "{n: 1}", "-s", "+a")
    results = shop.results()
    seed, model = results["results"]
    keys = """status timing thread_id execution_time adapter_response message failures unique_id compiled
        compiled_code relation_name batch_results"""
    assert set(model) == set(keys.split())
    assert seed["adapter_response"] == {"_message": "INSERT 2", "code": "INSERT", "rows_affected": 2}
    assert (seed["compiled"], seed["relation_name"], model["compiled"]) == (None, None, True)
    assert [phase["name"] for phase in model["timing"]] == ["compile", "execute"]
    assert model["compiled_code"] == shop.manifest()["nodes"]["model.shop.a"]["compiled_code"]
    assert model["relation_name"].endswith('"main"."a"')
    assert [results["args"][key] for key in ("which", "select", "vars")] == ["build", ["+a"], {"n": 1}]
    assert results["metadata"]["invocation_id"] == shop.manifest()["metadata"]["invocation_id"]


@pytest.mark.parametrize(
    ("command", "written"),
    [
        ("parse", {"manifest.json", "semantic_manifest.json"}),
        ("ls", {"manifest.json", "semantic_manifest.json"}),
        ("compile", {"manifest.json", "semantic_manifest.json", "run_results.json"}),
        ("test", {"manifest.json", "semantic_manifest.json", "run_results.json"}),
        ("seed --no-write-json", set()),
        ("seed --target-path other", set()),
        ("debug", set()),
    ],
)
def test_which_command_writes_which_artifact(shop, command, written):
    shop.run(*command.split())
    assert artifacts(shop) == written


def test_an_inline_query_is_not_in_the_manifest(shop):
    shop.run("compile", "--inline", "select 1")
    assert set(shop.manifest()["nodes"]) == {"model.shop.a", "seed.shop.s"}


@pytest.mark.parametrize("secret", ["1", "name", "dbt", "null"])
def test_a_short_secret_does_not_break_the_artifacts(shop, secret):
    shop.run("parse", env={"DBT_ENV_SECRET_KEY": secret})
    manifest = shop.manifest()
    assert manifest["metadata"]["dbt_schema_version"].endswith("/dbt/manifest/v12.json")
    assert manifest["nodes"]["model.shop.a"]["name"] == "a"


def test_a_var_named_like_a_secret_is_hidden(shop):
    shop.run("seed", "--vars", "{DBT_ENV_SECRET_KEY: hidden}")
    assert "hidden" not in str(shop.results()["args"])
