"""Runs `flowstone verify`, and reads its artifact."""

import json

from support.views import config

COUNTS = ("missing", "extra", "different", "pending")


def incremental(query, watermark=None, **keys):
    """`watermark` is a column of the query's source, and of the table."""
    newer = f"where {watermark} > (select max({watermark}) from {{{{ this }}}})"
    tail = f" {{% if is_incremental() %}} {newer} {{% endif %}}" if watermark else ""
    return config(materialized="incremental", **keys) + query + tail


def verify(project, *args, code):
    """The results by the names of their models, and the log."""
    out = project.run("verify", *args, code=code).out
    results = json.loads(project.read("target/verify.json"))["results"]
    return {result["unique_id"].removeprefix("model.shop."): result for result in results}, out


def outcomes(project, *args, code):
    return summary(verify(project, *args, code=code)[0])


def summary(results):
    """Such as "drift missing=1 pending=2" for each model."""
    return {
        name: " ".join([result["status"], *(f"{count}={result[count]}" for count in COUNTS if result[count])])
        for name, result in results.items()
    }
