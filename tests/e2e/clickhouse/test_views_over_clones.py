"""Materialized views that read a table which `clone` replaces."""

import json

from support.views import config, deploy, view


def test_a_target_is_refilled_when_its_source_is_replaced_by_a_clone(server_project):
    project = server_project
    total = view("select 1 as k, sum(v) as v from {{ ref('m') }} group by k", engine="SummingMergeTree", order_by="k")
    deploy(project, m=config(materialized="table") + "select toInt64(1) as v", total=total)
    project.query("create table original engine MergeTree order by v as select toInt64(5) as v")
    manifest = project.manifest()
    manifest["nodes"]["model.shop.m"] |= {"alias": "original", "relation_name": f"`{project.schema}`.`original`"}
    project.write({"state/manifest.json": json.dumps(manifest).encode()})
    project.run("clone", "--state", "state", "--select", "m", "--full-refresh")
    assert project.query("select (select sum(v) from m), (select sum(v) from total)") == [(5, 5)]
