"""catalog.json. The expected entries are those that dbt-duckdb and dbt-clickhouse give."""

import json

FILES = {
    "dbt_project.yml": "name: shop\nprofile: shop\nasset-paths: [assets, missing]",
    "assets/img/logo.txt": "logo",
    "seeds/raw.csv": "id\n1\n",
    "models/orders.sql": """
        {{ config(materialized='table', persist_docs={'relation': true, 'columns': true}) }}
        select cast(1 as integer) as id, 'x' as note
    """,
    "models/recent.sql": "{{ config(schema='marts') }} select id from {{ ref('orders') }}",
    "models/inner.sql": "{{ config(materialized='ephemeral') }} select 1",
    "models/unbuilt.sql": "select 1 as id",
    "models/properties.yml": """
        models: [{name: orders, description: "It's all", columns: [{name: id, description: The key}]}]
        sources:
          - {name: app, schema: "{{ target.schema }}", tables: [{name: log, identifier: raw}, {name: gone}]}
          - {name: odd, schema: "it's", tables: [{name: t}]}
    """,
}
NO_STATS = {
    "id": "has_stats",
    "label": "Has Stats?",
    "value": False,
    "include": False,
    "description": "Indicates whether there are statistics for this table",
}


def generate(project, *flags, code=0):
    project.run("docs", "generate", *flags, code=code)
    return json.loads(project.read("target/catalog.json"))


def test_the_catalog_describes_what_is_built(any_project):
    project = any_project
    project.write(FILES)
    project.run("build", "--exclude", "unbuilt")
    catalog = generate(project, "--static")
    on_duckdb = project.engine == "duckdb"
    table, view, database, number, text = (
        ("BASE TABLE", "VIEW", "dev", "INTEGER", "VARCHAR") if on_duckdb else ("table", "view", "", "Int32", "String")
    )
    assert catalog["nodes"].keys() == {"seed.shop.raw", "model.shop.orders", "model.shop.recent"}
    assert catalog["nodes"]["model.shop.orders"] == {
        "metadata": {
            "type": table,
            "schema": project.schema,
            "name": "orders",
            "database": database,
            "comment": "It's all",
            "owner": None,
        },
        "columns": {
            "id": {"type": number, "index": 1, "name": "id", "comment": "The key"},
            "note": {"type": text, "index": 2, "name": "note", "comment": None},
        },
        "stats": {"has_stats": NO_STATS},
        "unique_id": "model.shop.orders",
    }
    assert catalog["nodes"]["model.shop.recent"]["metadata"]["type"] == view
    assert {key: found["metadata"]["name"] for key, found in catalog["sources"].items()} == {
        "source.shop.app.log": "raw"
    }
    assert catalog["errors"] is None
    assert project.read("logs/dbt.log").count("as table_database") == 1
    assert project.manifest()["nodes"]["model.shop.unbuilt"]["compiled"]
    assert project.read("target/assets/img/logo.txt") == "logo"

    many = [{"name": f"t{n}", "identifier": "orders"} for n in range(101)]
    project.write({"models/many.yml": json.dumps({"sources": [{"name": project.schema, "tables": many}]})})
    by_schema = generate(project, "--no-compile")
    assert (by_schema["nodes"], len(by_schema["sources"])) == (catalog["nodes"], 102)


def test_flags_narrow_the_catalog(project):
    project.write(FILES)
    project.run("build")
    catalog = generate(project, "--select", "orders", "source:app")
    assert [*catalog["nodes"], *catalog["sources"]] == ["model.shop.orders", "source.shop.app.log"]
    (project.root / "target/manifest.json").unlink()
    assert len(generate(project, "--no-compile")["nodes"]) == 4
    assert not (project.root / "target/manifest.json").exists()
    catalog = generate(project, "--empty-catalog")
    assert (catalog["nodes"], catalog["sources"]) == ({}, {})


def test_a_project_may_replace_the_catalog_macro(project):
    macro = """
        {%% macro duckdb__get_catalog_relations(information_schema, relations) %%}
          {{ return(run_query("select 'main' as table_schema, 'M' as table_name, 'X' as table_type, %s")) }}
        {%% endmacro %%}
    """
    columns = "'c' as column_name, 1 as column_index, 'T' as column_type"
    stats = {"label": "'Size'", "value": "2.5", "description": "'In MB'", "include": "true"}
    columns += "".join(f', {value} as \\"stats:size:{key}\\"' for key, value in stats.items())
    project.write({"models/m.sql": "select 1", "macros/c.sql": macro % columns})
    assert generate(project)["nodes"]["model.shop.m"]["stats"] == {
        "size": {"id": "size", "label": "Size", "value": 2.5, "include": True, "description": "In MB"},
        "has_stats": NO_STATS | {"value": True},
    }
    project.write({"macros/c.sql": macro % "1"})
    (error,) = generate(project, code=1)["errors"]
    assert "missing required key 'column_name'" in error
