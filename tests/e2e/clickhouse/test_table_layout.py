"""A table config that changes while the table is kept is named, with the statement that applies it."""

import re

import pytest
from support.views import config, definition, deploy, insert, select, target, view

QUERY = select("id, v, toDate('2100-01-01') as day")
LAYOUT = {
    "engine": "ReplacingMergeTree(v)",
    "order_by": ["id", "day"],
    "primary_key": "id",
    "partition_by": "toYYYYMM(day)",
    "ttl": "day + interval 5 year",
    "settings": {"merge_with_ttl_timeout": 60, "ttl_only_drop_parts": True},
    "indexes": [{"name": "by_v", "definition": "v type minmax"}],
}
CHANGES = {
    "engine": "MergeTree",
    "order_by": ["id", "day", "v"],
    "primary_key": ["id", "day"],
    "partition_by": "day",
    "ttl": "day + interval 3 year",
    "settings": {"merge_with_ttl_timeout": 90},
    "indexes": [{"name": "by_v", "definition": "v type set(5) granularity 2"}],
}


def models(kind, **keys):
    if kind == "target":
        columns = "toUInt64(0) as id, toInt64(0) as v, toDate(0) as day"
        return {"t": target(columns, **keys), "feed": view(QUERY, to="t")}
    return {"t": view(QUERY, **keys) if kind == "view" else config(materialized="incremental", **keys) + QUERY}


def named(out):
    return sorted(re.findall(r"The (\w+)[\w ]* of model \S+ \S+ is `", out))


@pytest.mark.parametrize("kind", ["view", "target", "incremental"])
def test_each_changed_config_is_named_until_the_table_has_it(s, kind):
    deploy(s, **models(kind, **LAYOUT))
    assert named(deploy(s)) == []
    before = definition(s, "t")
    for _ in range(2):
        out = deploy(s, **models(kind, **CHANGES))
        assert named(out) == ["engine", "index", "order_by", "partition_by", "primary_key", "setting", "ttl"], out
    assert definition(s, "t") == before

    for statement in re.findall(r"or send: (alter table .*)", s.run("run").out):
        s.query(statement)
    assert named(deploy(s)) == ["engine", "order_by", "partition_by", "primary_key"]
    insert(s, 3)
    deploy(s, "--full-refresh", **models(kind, **CHANGES, accept_history_loss=True))
    assert named(deploy(s)) == []


def test_a_changed_codec_and_a_new_projection_are_named(s):
    yaml = "models: [{name: t, columns: [{name: v, codec: '%s'}]}]"
    s.write({"models/t.yml": yaml % "Delta, ZSTD"})
    deploy(s, t=view(order_by="id"))
    assert named(deploy(s, t=view(order_by="(id)"))) == []
    s.write({"models/t.yml": yaml % "LZ4"})
    projections = [{"name": "by_v", "query": "select v, count() group by v"}]
    assert named(deploy(s, t=view(order_by="id", projections=projections))) == ["codec", "projection"]


def test_a_column_may_have_the_name_of_a_clause(s):
    query = select("id as comment, toDate('2100-01-01') as ttl, v as engine")
    keys = {"order_by": "comment", "partition_by": "engine", "ttl": "ttl + interval 1 day"}
    deploy(s, t=view(query, **keys))
    assert named(deploy(s, t=view(query + " where 1", **keys))) == []
