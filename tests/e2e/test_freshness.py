"""`source freshness` and `source_status:fresher`."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest

LIMITS = {"warn_after": {"count": 90, "period": "minute"}, "error_after": {"count": 1, "period": "day"}}


def declare(project, tables):
    """Each reads the table `loads`."""
    entries = [{"name": name, "identifier": "loads", "config": config} for name, config in tables.items()]
    config = {"freshness": LIMITS, "loaded_at_field": "seen"}
    source = {"name": "raw", "schema": project.schema, "config": config, "tables": entries}
    project.write({"models/sources.yml": json.dumps({"sources": [source]}, indent=1)})


def rows_of(project, path="target/sources.json"):
    return {row["unique_id"].split(".")[-1]: row for row in json.loads(project.read(path))["results"]}


def test_each_source_gets_its_status(any_project):
    shop = any_project
    now = datetime.now(UTC).replace(microsecond=0)
    times = [now - timedelta(hours=hours) for hours in (1, 2, 25)]
    shop.replace_table(
        "loads", "id integer, seen timestamp", [(i, t.replace(tzinfo=None)) for i, t in enumerate(times)]
    )
    in_tokyo = {"duckdb": "timezone('UTC', seen)", "clickhouse": "toTimeZone(seen, 'Asia/Tokyo')"}[shop.engine]
    declare(
        shop,
        {
            "fresh": {},
            "zoned": {"loaded_at_field": in_tokyo},
            "late": {"freshness": {**LIMITS, "filter": "id > 0"}},
            "stale": {"loaded_at_query": "select min(seen) from {{ this }}; -- the oldest"},
            "empty": {"freshness": {**LIMITS, "filter": "id > 9"}},
            "number": {"loaded_at_field": "id"},
            "unchecked": {"freshness": None},
        },
    )
    out = shop.run("source", "freshness", code=1, env={"TZ": "America/Lima"}).out
    rows = rows_of(shop)
    assert {name: row["status"] for name, row in rows.items()} == {
        "fresh": "pass",
        "zoned": "pass",
        "late": "warn",
        "stale": "error",
        "empty": "error",
        "number": "runtime error",
    }
    assert rows["fresh"]["max_loaded_at"] == rows["zoned"]["max_loaded_at"] == times[0].isoformat()
    measured = datetime.fromisoformat(rows["late"]["snapshotted_at"]) - times[1]
    assert rows["late"]["max_loaded_at_time_ago_in_s"] == pytest.approx(measured.total_seconds())
    assert rows["late"]["criteria"] == {**LIMITS, "filter": "id > 0"}
    for line in ["PASS freshness of raw.fresh", "WARN freshness of raw.late", "ERROR STALE freshness of raw.stale"]:
        assert line in out
    assert "Expected a timestamp value" in out
    assert not (shop.root / "target/run_results.json").exists()

    shop.run("source", "snapshot-freshness", "-s", "source:raw.late", "-o", "out/late.json")
    assert set(rows_of(shop, "out/late.json")) == {"late"}


def test_fresher_sources_select_their_children(project):
    project.replace_table("loads", "id integer, seen timestamp", [(0, "2020-01-01"), (1, "2020-01-01")])
    declare(project, {name: {"freshness": {**LIMITS, "filter": f"id = {i}"}} for i, name in enumerate("ab")})
    project.write({f"models/from_{name}.sql": f"select * from {{{{ source('raw', '{name}') }}}}" for name in "ab"})
    project.run("source", "freshness", code=1)
    shutil.copytree(project.root / "target", project.root / "old")
    project.query("insert into loads values (1, '2020-01-01 00:00:00.5')")
    project.run("source", "freshness", code=1)
    out = project.run("-q", "ls", "-s", "source_status:fresher+", "--state", "old", "--output", "name").out
    assert out.split() == ["from_b", "raw.b"]


@pytest.mark.parametrize("runs", [True, False])
def test_project_hooks_run_unless_the_flag_is_off(project, runs):
    flags = "" if runs else "flags: {source_freshness_run_project_hooks: false}"
    hook = "on-run-end: \"{{ log('checked ' ~ results[0].status ~ results[0].age, true) if execute }}\""
    project.write({"dbt_project.yml": f"name: shop\nprofile: shop\n{hook}\n{flags}"})
    declare(project, {"a": {"loaded_at_query": "select now()"}})
    assert ("checked pass0.0" in project.run("source", "freshness").out) == runs
