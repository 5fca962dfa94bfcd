"""Node selection. Every expected list is what dbt 1.12.6 printed for the same project."""

import json

import pytest

FILES = {
    "dbt_project.yml": """
name: shop
profile: shop
models:
  shop:
    staging: {+tags: [staging]}
    marts: {+materialized: table}
""",
    "packages.yml": "packages: [{local: dbt_packages/extra}]",
    "dbt_packages/extra/dbt_project.yml": "name: extra",
    "dbt_packages/extra/models/rates.sql": "select 1 as id",
    "seeds/countries.csv": "id\n1\n",
    "analyses/report.sql": "select * from {{ ref('orders') }}",
    "models/staging/stg_orders.sql": "select * from {{ source('raw', 'orders') }}",
    "models/staging/stg_people.sql": "select * from {{ source('raw', 'people') }}, {{ ref('countries') }}",
    "models/marts/orders.sql": "{{ config(tags=['daily'], meta={'pii': true, 'team': 'sales'}) }}"
    "select * from {{ ref('stg_orders') }}, {{ ref('rates') }}",
    "models/marts/people.sql": "{{ config(materialized='incremental', unique_key=['id', 'day']) }}"
    "select * from {{ ref('stg_people') }}",
    "models/marts/deep/totals.sql": "select * from {{ ref('orders') }}, {{ ref('people') }}",
    "models/dim_v1.sql": "select 1 as id",
    "models/dim_v2.sql": "select 1 as id",
    "models/dim_v3.sql": "select 1 as id",
    "models/blank.sql": "",
    "models/off.sql": "{{ config(enabled=false) }} select 1 as id",
    "tests/orders_match.sql": "select * from {{ ref('orders') }}, {{ ref('stg_orders') }}",
    "models/schema.yml": """
groups: [{name: finance, owner: {name: Ann}}]
sources:
  - name: raw
    config: {tags: [daily]}
    tables: [{name: orders, columns: [{name: id, data_tests: [not_null]}]}, {name: people}]
exposures: [{name: board, type: dashboard, owner: {name: Ann}, depends_on: ["ref('totals')"]}]
unit_tests:
  - {name: adds_up, model: stg_orders, given: [{input: "source('raw', 'orders')", rows: []}], expect: {rows: []}}
models:
  - {name: dim, latest_version: 2, versions: [{v: 1}, {v: 2}, {v: 3}]}
  - {name: totals, config: {group: finance, access: public}}
  - {name: "off", columns: [{name: id, data_tests: [unique]}]}
  - name: orders
    columns:
      - name: id
        data_tests:
          - unique: {config: {severity: warn}}
          - relationships: {name: linked, arguments: {to: "ref('people')", field: id}}
""",
    "selectors.yml": """
selectors:
  - {name: plain, definition: "tag:staging"}
  - {name: keyed, definition: {tag: daily}}
  - {name: upstream, definition: {method: fqn, value: totals, parents: true, parents_depth: 1}}
  - {name: careful, definition: {method: fqn, value: orders, indirect_selection: cautious}}
  - name: marts
    definition:
      union:
        - intersection: [{method: path, value: models/marts}, "config.materialized:table"]
        - countries
        - exclude: [totals, {method: test_type, value: singular}]
  - {name: reuse, definition: {method: selector, value: plain, children: true, children_depth: 1}}
""",
}

NAMES = {
    "-s orders": "orders linked orders_match unique_orders_id",
    "-s +orders": "rates orders stg_orders raw.orders linked orders_match "
    "source_not_null_raw_orders_id unique_orders_id adds_up",
    "-s 1+totals": "orders people totals linked orders_match unique_orders_id",
    "-s stg_orders+": "board orders stg_orders totals linked orders_match unique_orders_id adds_up",
    "-s stg_people+1": "people stg_people linked",
    "-s @stg_orders": "board rates orders people stg_orders stg_people totals countries "
    "raw.orders raw.people linked orders_match source_not_null_raw_orders_id unique_orders_id adds_up",
    "-s orders people": "orders people linked orders_match unique_orders_id",
    "-s +orders,+totals,tag:staging": "stg_orders orders_match adds_up",
    "-s marts --exclude people": "orders totals orders_match unique_orders_id",
    "--exclude shop": "rates raw.orders raw.people",
    "-s shop.marts.*": "orders people totals linked orders_match unique_orders_id",
    "-s marts.deep": "totals",
    "-s stg_*": "stg_orders stg_people orders_match adds_up",
    "-s *.staging.stg_[op]r*": "stg_orders orders_match adds_up",
    "-s tag:dail?": ("orders raw.orders raw.people linked orders_match source_not_null_raw_orders_id unique_orders_id"),
    "-s models/marts": "orders people totals linked orders_match unique_orders_id",
    "-s ./models/staging/": "stg_orders stg_people orders_match adds_up",
    "-s path:models/**/deep": "totals",
    "-s path:models/*/stg_o*.sql": "stg_orders orders_match adds_up",
    "-s path:models/schema.yml --resource-type model source": (
        "dim.v1 dim.v2 dim.v3 orders totals raw.orders raw.people"
    ),
    "-s people.sql": "people linked",
    "-s file:countries": "countries",
    "-s package:extra": "rates",
    "-s package:this --resource-type seed": "countries",
    "-s source:raw": "raw.orders raw.people source_not_null_raw_orders_id",
    "-s source:raw.people+1": "stg_people raw.people",
    "-s source:shop.raw.orders": "raw.orders source_not_null_raw_orders_id",
    "-s +exposure:board --resource-type seed exposure": "board countries",
    "-s config.materialized:incremental": "people linked",
    "-s config.unique_key:day": "people linked",
    "-s config.meta.pii:true": "orders linked orders_match unique_orders_id",
    "-s config.meta.team:sales --indirect-selection empty": "orders",
    "-s config.severity:WARN": "unique_orders_id",
    "-s resource_type:seed": "countries",
    "-s test_type:generic": "linked source_not_null_raw_orders_id unique_orders_id",
    "-s test_type:singular": "orders_match",
    "-s test_type:unit": "adds_up",
    "-s test_type:data": "linked orders_match source_not_null_raw_orders_id unique_orders_id",
    "-s test_name:relation*": "linked",
    "-s group:finance": "totals",
    "-s access:public": "totals",
    "-s version:latest": "dim.v2",
    "-s version:old": "dim.v1",
    "-s version:prerelease": "dim.v3",
    "-s dim,version:none": "",
    "-s dim": "dim.v1 dim.v2 dim.v3",
    "-s dim.v1": "dim.v1",
    "-s dim_v3": "dim.v3",
    "-s unit_test:adds_up": "adds_up",
    "-s selector:plain,stg_people": "stg_people",
    "-s blank off": "blank",
    "-s orders --indirect-selection cautious": "orders unique_orders_id",
    "-s orders people --indirect-selection cautious": "orders people linked unique_orders_id",
    "-s orders --indirect-selection buildable": "orders orders_match unique_orders_id",
    "-s orders --indirect-selection empty": "orders",
    "-s orders --exclude people --indirect-selection cautious": "orders unique_orders_id",
    "--selector plain": "stg_orders stg_people orders_match adds_up",
    "--selector keyed": (
        "orders raw.orders raw.people linked orders_match source_not_null_raw_orders_id unique_orders_id"
    ),
    "--selector upstream": "orders people totals linked orders_match unique_orders_id",
    "--selector careful": "orders unique_orders_id",
    "--selector marts": "orders countries linked unique_orders_id",
    "--selector reuse": "orders people stg_orders stg_people orders_match adds_up",
    "--resource-type analysis": "report",
    "--resource-type all --exclude-resource-type model test": "report board countries raw.orders raw.people adds_up",
    "-m orders": "orders",
}


@pytest.fixture
def shop(project):
    project.write(FILES)
    return project


def ls(project, *args):
    return project.run("ls", "--quiet", *args).out.splitlines()


@pytest.mark.parametrize("flags", NAMES)
def test_selects_what_dbt_selects(shop, flags):
    assert ls(shop, "--output", "name", *flags.split()) == NAMES[flags].split()


def test_ls_prints_selectors_in_the_order_of_unique_ids(shop):
    expected = """exposure:shop.board extra.rates shop.blank shop.dim.v1 shop.dim.v2 shop.dim.v3 shop.marts.orders
        shop.marts.people shop.staging.stg_orders shop.staging.stg_people shop.marts.deep.totals shop.countries
        source:shop.raw.orders source:shop.raw.people shop.linked shop.orders_match shop.source_not_null_raw_orders_id
        shop.unique_orders_id unit_test:shop.adds_up"""
    assert ls(shop) == expected.split()


def test_ls_prints_paths_and_json(shop):
    assert ls(shop, "-s", "totals", "--output", "path") == ["models/marts/deep/totals.sql"]
    (model,) = map(json.loads, ls(shop, "-m", "orders", "--output", "json"))
    keys = "name resource_type package_name original_file_path unique_id alias config tags depends_on direct_parents"
    assert set(model) == set(keys.split())
    assert model["direct_parents"] == ["model.shop.stg_orders", "model.extra.rates"]
    chosen = ls(shop, "-s", "dim.v1", "--output", "json", "--output-keys", "name", "config.materialized", "nope")
    assert chosen == ['{"name": "dim", "config.materialized": "view"}']


def test_the_default_selector_applies_only_when_nothing_is_selected(shop):
    shop.write({"selectors.yml": "selectors: [{name: usual, default: true, definition: countries}]"})
    assert ls(shop) == ["shop.countries"]
    assert ls(shop, "-s", "rates") == ["extra.rates"]


def test_a_word_that_matches_nothing_warns(shop):
    out = shop.run("ls", "-s", "nope").out
    assert "The selection criterion 'nope' does not match any enabled nodes" in out
    assert "No nodes selected!" in out
    assert "Nothing to do" in shop.run("run", "-s", "blank").out
    assert "Compilation Error" in shop.run("ls", "-s", "nope", "--warn-error", code=2).out


@pytest.mark.parametrize("method", ["state:modified", "result:error", "source_status:fresher"])
def test_methods_that_need_an_earlier_run_are_refused_without_one(shop, method):
    assert (
        f"Got a {method.split(':')[0]} selector method, but no comparison" in shop.run("ls", "-s", method, code=2).out
    )


def test_a_cycle_prints_its_path(project):
    project.write({"models/a.sql": "select * from {{ ref('b') }}", "models/b.sql": "select * from {{ ref('a') }}"})
    out = project.run("run", code=2).out
    assert "Found a cycle: model.shop.a --> model.shop.b --> model.shop.a" in out
    assert "models/b.sql" in out
