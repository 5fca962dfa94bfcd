"""dbt_project.yml, packages and the precedence of configs. Expected values are those of dbt's manifest."""

import textwrap


def settings(text):
    return "name: shop\nprofile: shop\n" + textwrap.dedent(text)


def nodes(project, files, *args):
    project.write(files)
    project.run("parse", *args)
    return project.manifest()["nodes"]


def test_folders_then_properties_then_the_model(project):
    found = nodes(
        project,
        {
            "dbt_project.yml": settings("""
                models:
                  +meta: {top: 1, k: project}
                  shop:
                    +tags: base
                    +grants: {select: [a], insert: [a]}
                    +post_hook: "select '{{ this }}'"
                    marts:
                      +schema: "{{ target.name }}_x"
                      materialized: table
                      +alias: from_project
                """),
            "models/s.yml": "models: [{name: m, config: {tags: [yml], alias: from_yml, materialized: view}}]",
            "models/marts/m.sql": """
                {{ config(materialized='incremental', tags=['own'], meta={'k': 'own'}) }}
                {{ config(grants={'+select': 'b', 'insert': 'c'}, post_hook=after_commit("from {{ ref('other') }}")) }}
                select 1
                """,
            "models/other.sql": "select 1",
        },
    )
    model = found["model.shop.m"]
    assert model["relation_name"] == '"dev"."main_dev_x"."from_yml"'
    assert model["config"]["materialized"] == "incremental"
    assert model["config"]["tags"] == ["base", "yml", "own"]
    assert model["meta"] == {"top": 1, "k": "own"}
    assert model["config"]["grants"] == {"select": ["a", "b"], "insert": ["c"]}
    assert [hook["transaction"] for hook in model["config"]["post-hook"]] == [True, False]
    assert model["depends_on"]["nodes"] == ["model.shop.other"]
    assert model["unrendered_config"]["schema"] == "{{ target.name }}_x"
    assert found["model.shop.other"]["config"]["tags"] == ["base"]


def test_on_schema_change_is_fail_by_default_which_suits_a_contract(project):
    files = {
        "models/m.sql": "{{ config(materialized='incremental', contract={'enforced': true}) }} select 1 as id",
        "models/s.yml": "models: [{name: m, columns: [{name: id, data_type: int}]}]",
    }
    assert nodes(project, files)["model.shop.m"]["config"]["on_schema_change"] == "fail"
    project.write({"dbt_project.yml": settings("models: {+on_schema_change: ignore}")})
    assert "'append_new_columns' or 'fail'" in project.run("parse", code=2).out


def test_the_root_overrides_a_local_package_that_was_never_installed(project):
    files = {
        "dbt_project.yml": settings("""
            vars: {a: global, b: global, lib: {b: scoped}}
            models: {lib: {+materialized: table}}
            """),
        "packages.yml": "packages: [{local: ../lib}]",
        "../lib/dbt_project.yml": "name: lib\nvars: {a: own, b: own, c: own, d: own}",
        "../lib/models/p.sql": """
            {{ config(materialized='ephemeral', meta={'seen': [var('a'), var('b'), var('c'), var('d')]}) }} select 1
            """,
        "models/m.sql": "{{ config(meta={'b': var('b'), 'c': var('c', 0)}) }} select * from {{ ref('p') }}",
    }
    found = nodes(project, files, "--vars", "{d: flag}")
    assert found["model.lib.p"]["config"]["materialized"] == "table"
    assert found["model.lib.p"]["meta"]["seen"] == ["global", "scoped", "own", "flag"]
    assert found["model.shop.m"]["meta"] == {"b": "global", "c": 0}
    assert found["model.shop.m"]["depends_on"]["nodes"] == ["model.lib.p"]


def test_a_listed_package_must_be_installed_and_its_macros_compile_when_used(project):
    project.write(
        {
            "dbt_project.yml": settings("packages-install-path: vendor"),
            "packages.yml": "packages:\n  - {package: acme/lib, version: 1.0.0}",
        }
    )
    out = project.run("parse", code=2).out
    assert "only 0 package(s) installed in vendor" in out
    assert "packages.yml:2" in out
    project.write(
        {"vendor/lib/dbt_project.yml": "name: lib", "vendor/lib/macros/m.sql": "{% macro bad() %}{{ + }}{% endmacro %}"}
    )
    project.run("parse")
    project.write({"models/m.sql": "{{ lib.bad() }}"})
    assert "vendor/lib/macros/m.sql:1" in project.run("parse", code=2).out


def test_vars_yml_reaches_the_project_file(project):
    files = {
        "vars.yml": "vars: {kind: table}",
        "dbt_project.yml": settings("models: {+materialized: \"{{ var('kind') }}\"}"),
        "models/m.sql": "select 1",
    }
    assert nodes(project, files)["model.shop.m"]["config"]["materialized"] == "table"
    project.write({"dbt_project.yml": settings("vars: {a: 1}")})
    assert "both vars.yml and dbt_project.yml" in project.run("parse", code=2).out


def test_naming_macros_see_the_node(project):
    files = {
        "macros/names.sql": """
            {% macro generate_schema_name(custom, node) %}
              {{ custom or node.resource_type }}_{{ node.config.materialized }}
            {% endmacro %}
            {% macro default__generate_alias_name(custom, node) %}{{ node.fqn | join('_') }}{% endmacro %}
            """,
        "models/a/m.sql": "select 1",
        "seeds/s.csv": "id\n1\n",
        "dbt_project.yml": settings("seeds: {+schema: raw}\nquoting: {identifier: false}"),
    }
    found = nodes(project, files)
    assert found["model.shop.m"]["relation_name"] == '"dev"."model_view".shop_a_m'
    assert found["seed.shop.s"]["schema"] == "raw_seed"


def test_which_files_are_read(project):
    files = {
        "dbt_project.yml": settings("model-paths: [models, ../shared]\non-run-end: 'select {{ ref(\"far\") }}'"),
        ".dbtignore": "drafts/\n",
        "../shared/far.sql": "select 1",
        "models/drafts/broken.sql": "{{",
        "models/.hidden.sql": "{{",
        "models/other_tool.yml": "pipeline: {steps: [a]}",
        "models/windows.sql": b"\xef\xbb\xbfselect 1\r\nfrom t\r\n",
    }
    found = nodes(project, files)
    assert sorted(found) == ["model.shop.far", "model.shop.windows", "operation.shop.shop-on-run-end-0"]
    assert found["model.shop.far"]["original_file_path"] == "../shared/far.sql"
    assert found["model.shop.windows"]["raw_code"] == "select 1\nfrom t"
    assert found["operation.shop.shop-on-run-end-0"]["depends_on"]["nodes"] == ["model.shop.far"]


def test_an_unused_config_path_is_a_warning(project):
    project.write({"dbt_project.yml": settings("models: {shop: {mart: {+tags: a}}}"), "models/marts/m.sql": "select 1"})
    assert "models.shop.mart (dbt_project.yml:3)" in project.run("parse").out
    project.run("parse", "--warn-error", code=2)


def test_the_required_dbt_version_is_checked(project):
    project.write({"dbt_project.yml": settings("require-dbt-version: ['>=1.0.0', '<1.5.0']")})
    assert "--no-version-check" in project.run("parse", code=2).out
    project.run("parse", "--no-version-check")


def test_a_packages_entry_describes_the_node_that_replaces_its_own(project):
    files = {
        "dbt_project.yml": settings("seeds: {lib: {+enabled: false}}"),
        "packages.yml": "packages: [{local: lib}]",
        "lib/dbt_project.yml": "name: lib",
        "lib/seeds/s.csv": "id\n",
        "lib/seeds/s.yml": "seeds: [{name: s, config: {column_types: {id: text}}}]",
        "seeds/s.csv": "id\n1\n",
    }
    assert nodes(project, files)["seed.shop.s"]["config"]["column_types"] == {"id": "text"}
