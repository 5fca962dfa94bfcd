"""Column lineage across a project: `lineage`, the selector `column:`, and each kind of node."""

import json

import pytest
from support.plans import model, names, traced, write_models
from support.views import make_source, sections, target, view

STAR = "{% for c in adapter.get_columns_in_relation(ref('stg')) if c.name != 'id' %}{{ c.name }}, {% endfor %}"


@pytest.fixture
def shop(p):
    write_models(
        p,
        stg=model("select id, customer, amount * 100 as cents from {{ source('raw', 'orders') }}", "view"),
        passed=model("select * from {{ ref('stg') }}", "ephemeral"),
        totals=model("select customer, sum(cents) as total from {{ ref('passed') }} group by customer"),
        listed=model(f"select {STAR} 1 as one from {{{{ ref('stg') }}}}"),
        big=model("select id from {{ ref('stg') }} where cents > 1000"),
        big_count=model("select count(*) as n from {{ ref('big') }}"),
        ids=model("select id from {{ ref('stg') }}"),
        buyers=model("select customer from {{ ref('totals') }}"),
    )
    board = {"name": "board", "type": "dashboard", "owner": {"name": "Ada"}, "depends_on": ["ref('totals')"]}
    p.write({"models/board.yml": json.dumps({"exposures": [board]})})
    return p


def listed(p, selector):
    return set(p.run("ls", "--select", selector, "--output", "name", "--quiet").out.split())


def test_a_column_is_followed_from_its_source_to_an_exposure_before_any_build(shop):
    text = shop.run("lineage", "totals.total").out
    assert "totals.total is fed by:\n  passed.cents\n    stg.cents\n      raw.orders.amount\n" in text
    assert "totals.total feeds:\n  the exposure board\n" in text
    assert "  passed.customer (group)\n" in text
    answer = json.loads(shop.run("lineage", "raw.orders.amount", "--output", "json").out)
    below = {
        (link["to"]["unique_id"].split(".")[-1], link["to"]["column"], *link["kinds"]) for link in answer["downstream"]
    }
    assert below == {
        ("stg", "cents", "value"),
        ("passed", "cents", "value"),
        ("listed", "cents", "value"),
        ("totals", "total", "value"),
        ("big", None, "filter"),
        ("big_count", None, "rows"),
        ("board", None, "exposure"),
    }
    drawn = shop.run("lineage", "stg.cents", "--output", "mermaid").out
    assert drawn.startswith('flowchart LR\n  c0["stg.cents"]\n')
    assert "-. filter .->" in drawn
    assert set(shop.relations()) == {"orders", "customers"}


def test_a_wrong_name_gets_the_nearest(shop):
    assert "Did you mean 'total'?" in shop.run("lineage", "totals.totl", code=2).out
    assert "Did you mean 'totals'?" in shop.run("lineage", "total.total", code=2).out
    assert "orders.amount" in shop.run("lineage", "totals", code=2).out


def test_the_selector_builds_what_a_column_affects(shop):
    affected = {"stg", "passed", "totals", "listed", "big", "big_count", "board"}
    assert listed(shop, "column:stg.cents+") == affected
    assert listed(shop, "column:stg.cents+1") == {"stg", "passed", "listed", "big"}
    assert listed(shop, "column:stg.cents") == {"stg"}
    assert listed(shop, "+column:totals.total") == {"raw.orders", "stg", "passed", "totals"}
    assert "buyers" in listed(shop, "column:stg.customer+")
    shop.run("build", "--select", "column:stg.cents+")
    assert set(shop.relations()) - {"orders", "customers"} == affected - {"passed", "board"}
    assert list(shop.columns("listed")) == ["customer", "cents", "one"]
    assert "does not match" in shop.run("build", "--select", "column:stg.none+").out


def test_a_model_that_cannot_be_traced_may_be_affected(shop):
    write_models(shop, broken=model("{{ 1 / 0 if execute }} select 1 from {{ ref('ids') }}"))
    assert listed(shop, "column:ids.id+") == {"ids", "broken"}
    assert "untraced" in shop.run("lineage", "ids.id").out


def test_an_increment_a_snapshot_and_a_seed(p):
    snapshot = "{% snapshot history %}{{ config(unique_key='id', strategy='check', check_cols='all') }}"
    later = "{% if is_incremental() %} where seen > (select max(id) from {{ this }}){% endif %}"
    p.write(
        {
            "seeds/rates.csv": "id,rate,seen\n1,2,3\n",
            "snapshots/history.sql": snapshot + "select id, rate from {{ ref('rates') }}{% endsnapshot %}",
            "models/log.sql": model("select id, rate from {{ ref('rates') }}" + later, "incremental"),
        }
    )
    for _ in ("before a build", "after it"):
        nodes = traced(p)
        assert names(nodes["history"]["columns"]["rate"]["inputs"]) == {"rates.rate"}
        assert names(nodes["history"]["columns"]["dbt_scd_id"]["inputs"]) == {"rates.id"}
        assert names(nodes["log"]["indirect"]) == {"rates.seen"}
        assert all(column["traced"] for node in nodes.values() for column in node["columns"].values())
        p.run("build")


def test_materialized_views_feed_their_targets(server_project):
    p = server_project
    make_source(p)
    source = "{{ source('raw', 'src') }}"
    p.write({"models/sources.yml": f"sources: [{{name: raw, schema: {p.schema}, tables: [{{name: src}}]}}]"})
    write_models(
        p,
        t=target(),
        feed=view(f"select id, v * 2 as v from {source}", to="t"),
        two=view(sections(a=f"select id, v from {source}", b=f"select id, toInt64(id) as v from {source}")),
        below=model("select v from {{ ref('t') }}"),
    )
    nodes = traced(p)
    assert names(nodes["t"]["columns"]["v"]["inputs"]) == {"feed.v"}
    assert names(nodes["two"]["columns"]["v"]["inputs"]) == {"src.v", "src.id"}
    assert "below.v is fed by:\n  t.v\n    feed.v\n      raw.src.v\n" in p.run("lineage", "below.v").out
    assert listed(p, "column:raw.src.v+") == {"raw.src", "feed", "t", "two", "below"}
