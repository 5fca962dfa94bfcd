"""manifest.json and run_results.json. The keys are those that dbt 1.12.6 writes."""

import hashlib
import os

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


def test_a_run_changes_in_the_manifest_only_the_nodes_that_it_compiles(project):
    project.write({f"models/m{i}.sql": f"select {i} as id" for i in range(300)})
    project.write(
        {
            "models/inner.sql": "{{ config(materialized='ephemeral') }} select 1 as id",
            "models/top.sql": "select * from {{ ref('inner') }}",
        }
    )

    def nodes(*command):
        project.run(*command)
        return {node["name"]: node | {"created_at": 0} for node in project.manifest()["nodes"].values()}

    parsed, built = nodes("parse"), nodes("run", "-s", "top")
    assert sorted(built) == sorted(parsed)
    assert {name for name in parsed if built[name] != parsed[name]} == {"inner", "top"}
    assert built["inner"]["compiled_code"].strip() == "select 1 as id"


def test_each_of_many_nodes_has_its_own_config_and_edges(project):
    """There are more configs than the writer remembers, and each comes again."""
    model = "{{{{ config(meta={{'n': {}}}) }}}} select * from {{{{ ref('root') }}}}"
    project.write({f"models/m{i:04}.sql": model.format(i % 600) for i in range(1200)} | {"models/root.sql": "select 1"})
    project.run("parse")
    manifest = project.manifest()
    ids = [f"model.shop.m{i:04}" for i in range(1200)]
    assert [manifest["nodes"][id]["config"]["meta"] for id in ids] == [{"n": i % 600} for i in range(1200)]
    assert manifest["child_map"] == {"model.shop.root": ids} | {id: [] for id in ids}
    assert manifest["parent_map"] == {"model.shop.root": []} | {id: ["model.shop.root"] for id in ids}


def test_a_checksum_takes_each_run_of_white_space_for_one_space(project):
    sql = " \nselect\t1 as é ,\n\n \v\f 2  as b\n"
    project.write({"models/m.sql": sql})
    project.run("parse")
    expected = hashlib.sha256(" ".join(sql.split()).encode()).hexdigest()
    assert project.manifest()["nodes"]["model.shop.m"]["checksum"] == {"name": "sha256", "checksum": expected}


def test_the_manifest_is_whole_though_target_was_emptied_during_the_run(project):
    empty = "copy (select 1 as a, 2 as b) to 'target' (format csv, partition_by (a), overwrite)"
    project.write({"models/m.sql": f'{{{{ config(post_hook="{empty}") }}}} select 1 as id', "target/witness": ""})
    project.write({"models/other.sql": "select 1 as id"})
    project.run("run", "-s", "m")
    assert not (project.root / "target/witness").exists()
    assert sorted(project.manifest()["nodes"]) == ["model.shop.m", "model.shop.other"]


def test_the_draft_of_a_killed_run_is_removed_once_it_is_old(project):
    project.write({"target/manifest.json.1.tmp": "{", "target/manifest.json.2.tmp": "{", "target/mine.tmp": ""})
    for name in ("manifest.json.1.tmp", "mine.tmp"):
        os.utime(project.root / "target" / name, (0, 0))
    project.run("parse")
    assert {path.name for path in project.root.glob("target/*.tmp")} == {"manifest.json.2.tmp", "mine.tmp"}


def test_a_node_depends_on_the_macros_that_its_own_code_calls_in_the_order_of_the_calls(project):
    plain = ["late", "outer", "inner", "named", "in_block", "default__chosen", "passed"]
    project.write(
        {
            "macros/m.sql": "".join(f"{{% macro {name}(x) %}}{{% endmacro %}}" for name in plain)
            + "{% macro block() %}{{ caller() }}{% endmacro %}{% macro apply(f) %}{{ f() }}{% endmacro %}",
            "models/a.sql": "{% if execute and graph %}{{ late() }}{% endif %}{{ outer(inner()) }}"
            "{% if named %}{% endif %}{% call block() %}{{ in_block() }}{% endcall %}"
            "{{ adapter.dispatch('chosen')() }}{{ apply(passed) }}select 1 as id",
            "models/b.sql": "{% set a = graph.nodes['model.shop.a'] if execute %}"
            "select '{{ a.compiled_code }}' as code, '{{ a.depends_on.macros[-1] }}' as last from {{ ref('a') }}",
        }
    )

    def macros(command):
        project.run(command)
        return [name.split(".")[-1] for name in project.manifest()["nodes"]["model.shop.a"]["depends_on"]["macros"]]

    assert macros("parse") == ["inner", "outer", "block", "default__chosen", "apply"]
    assert macros("run") == ["inner", "outer", "block", "default__chosen", "apply", "late"]
    # The graph was in use before `a` was compiled, and shows it all the same.
    assert project.query("from b") == [("select 1 as id", "macro.shop.late")]
