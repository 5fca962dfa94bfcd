"""Runs `plan`, and reads what it and `docs generate` write."""

import json


def plan(project, *args, code=0, **options):
    """The entries of plan.json, by the names of their nodes."""
    project.run("plan", *args, code=code, **options)
    return {entry["unique_id"].split(".")[2]: entry for entry in json.loads(project.read("target/plan.json"))["nodes"]}


def actions_of(entries):
    return {name: entry["action"] for name, entry in entries.items()}


def model(query, materialized="table", **keys):
    arguments = ", ".join(f"{name}={value!r}" for name, value in {"materialized": materialized, **keys}.items())
    return f"{{{{ config({arguments}) }}}}\n{query}"


def write_models(project, **models):
    project.write({f"models/{name}.sql": text for name, text in models.items()})


def declare_sources(project, *tables):
    source = {"name": "raw", "schema": project.schema, "tables": [{"name": name} for name in tables]}
    project.write({"models/sources.yml": json.dumps({"sources": [source]})})


def traced(project, *args):
    """The nodes of column_lineage.json, by their names."""
    project.run("docs", "generate", *args)
    nodes = json.loads(project.read("target/column_lineage.json"))["nodes"]
    return {unique_id.split(".")[-1]: node for unique_id, node in nodes.items()}


def names(origins):
    return {f"{origin['unique_id'].split('.')[-1]}.{origin['column']}" for origin in origins}
