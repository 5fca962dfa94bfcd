"""`--defer` and `clone`: one environment reads from another."""

import pytest


@pytest.fixture
def shop(any_project):
    """Built as "prod", whose artifacts are in prod/. Later commands are in "dev"."""
    any_project.write(
        {
            "dbt_project.yml": "name: shop\nprofile: shop\nmodels: {+schema: \"{{ var('env', 'dev') }}\"}\n",
            "models/a.sql": "{{ config(materialized='table') }}select {{ var('n', 2) }} as n",
            "models/hidden.sql": "{{ config(materialized='ephemeral') }}select * from {{ ref('a') }}",
            "models/b.sql": "select n * 10 as n from {{ ref('hidden') }}",
        }
    )
    any_project.run("run", "--vars", "{env: prod, n: 1}", "--target-path", "prod")
    return any_project


def dev(project, table):
    return project.rows(f"{project.schema}_dev.{table}")


def messages(project):
    return {row["unique_id"].split(".")[-1]: row["message"] for row in project.results()["results"]}


def test_refs_defer_to_what_is_not_built_here(shop):
    shop.run("run", "-s", "b", "--defer", "--state", "prod")
    assert dev(shop, "b") == [(10,)]
    assert "defer_relation" not in shop.manifest()["nodes"]["model.shop.a"]
    shop.run("run", "--defer", "--favor-state", "--state", "prod")
    assert dev(shop, "b") == [(20,)]
    shop.run(
        "run", "-s", "b", env={"DBT_DEFER": "1", "DBT_FAVOR_STATE": "1", "DBT_DEFER_STATE": "prod", "DBT_STATE": "none"}
    )
    assert dev(shop, "b") == [(10,)]
    shop.run("run", "-s", "b", "--defer", "--state", "prod")
    assert dev(shop, "b") == [(20,)]


def test_clone_brings_what_is_missing_and_loses_nothing(shop):
    shop.run("clone", "--state", "prod")
    assert (dev(shop, "a"), dev(shop, "b")) == ([(1,)], [(10,)])
    shop.query(f"insert into {shop.schema}_prod.a values (5)")
    # ClickHouse has a table of its own, and DuckDB a view.
    assert dev(shop, "a") == ([(1,)] if shop.engine == "clickhouse" else [(1,), (5,)])

    shop.run("run", "-s", "a")
    shop.run("clone", "--state", "prod")
    assert messages(shop) == {"a": "No-op", "b": "No-op"}
    assert dev(shop, "a") == [(2,)]
    shop.run("clone", "--state", "prod", "--full-refresh", "--vars", "env: prod")
    assert shop.rows(f"{shop.schema}_prod.a") == [(1,), (5,)]

    shop.query(f"drop table {shop.schema}_prod.a")
    assert "to clone" in shop.run("clone", "--state", "prod", "-f", "-s", "a", code=1).out
    assert dev(shop, "a") == [(2,)]
    shop.run("run", "-s", "a", "--vars", "{env: prod, n: 7}", "--target-path", "prod")
    shop.run("retry")
    assert dev(shop, "a") == [(7,)]
