"""Commands that read send no write, so they work for a read-only user and beside another run."""

import json

import pytest
from support.proxy import Proxy
from support.verdicts import outcomes

COMMANDS = [
    ("compile",),
    ("docs", "generate"),
    ("show", "--select", "m"),
    ("show", "--select", "codes"),
    ("show", "--inline-direct", "select 1"),
    ("test", "--exclude", "stored"),
    ("source", "freshness"),
    ("check",),
    ("debug", "--connection"),
]


def build(p):
    p.replace_table("raw", "id int, seen timestamp", [(1, "2026-01-01 00:00:00")])
    source = {"name": "raw", "loaded_at_field": "seen", "freshness": {"error_after": {"count": 9999, "period": "day"}}}
    given = [{"input": "source('shop', 'raw')", "rows": [{"id": 7}]}]
    properties = {
        "sources": [{"name": "shop", "schema": p.schema, "tables": [source]}],
        "models": [{"name": "m", "columns": [{"name": "id", "data_tests": ["unique"]}]}],
        "unit_tests": [{"name": "passes_ids", "model": "m", "given": given, "expect": {"rows": [{"id": 7}]}}],
    }
    p.write(
        {
            "models/all.yml": json.dumps(properties),
            "models/m.sql": """
                {{ config(materialized='incremental', unique_key='id') }}
                select id from {{ source('shop', 'raw') }}
                {% if is_incremental() %}
                  {% do adapter.get_columns_in_relation(this) %} where id > (select max(id) from {{ this }})
                {% endif %}""",
            "seeds/codes.csv": "id\n1\n",
            "tests/stored.sql": "{{ config(store_failures=true) }} select * from {{ ref('m') }} where id < 0",
        }
    )
    p.run("build")
    p.query("create table m__dbt_tmp as " + ("m" if p.engine == "clickhouse" else "from m"))


@pytest.mark.parametrize(
    "keys", [{}, {"user": "reader"}, {"custom_settings": {"readonly": 1}}], ids=["writer", "profile", "custom"]
)
def test_commands_that_read_send_no_write(guarded, keys):
    build(guarded)
    with Proxy(guarded) as proxy:
        guarded.profile(**keys)
        for command in COMMANDS:
            guarded.run(*command)
    assert [write.sql for write in proxy.writes] == []
    assert "m__dbt_tmp" in guarded.relations()


def test_commands_that_read_work_on_a_duckdb_file_that_is_read_only(project):
    build(project)
    project.profile(config_options={"access_mode": "READ_ONLY"})
    for command in COMMANDS:
        project.run(*command)
    assert "m__dbt_tmp" in project.relations()


def test_commands_that_read_leave_a_missing_schema_missing(clickhouse_project):
    p = clickhouse_project
    p.profile(schema=p.schema + "_new")
    p.write({"models/m.sql": "{{ config(materialized='table') }} select 1 as n", "tests/t.sql": "select 1 where 0"})
    for command in COMMANDS:
        p.run(*command)
    assert p.query(f"exists database {p.schema}_new") == [(0,)]


def test_the_catalog_is_whole_under_a_limit(clickhouse_project):
    p = clickhouse_project
    p.profile(custom_settings={"limit": 1})
    p.write({"models/m.sql": "select 1 as a, 2 as b"})
    p.run("run")
    p.run("docs", "generate")
    assert list(json.loads(p.read("target/catalog.json"))["nodes"]["model.shop.m"]["columns"]) == ["a", "b"]


def test_a_named_tuple_has_its_type_on_one_line_for_a_read_only_user(clickhouse_project):
    p = clickhouse_project
    kind = "Tuple(a Int8, b Array(Tuple(c String, d Int8)))"
    p.query(f"create table t (x {kind}) engine Log")
    p.profile(custom_settings={"readonly": 1})
    relation = "api.Relation.create(schema=target.schema, identifier='t')"
    assert (
        kind
        in p.run(
            "compile",
            "--inline",
            f"{{{{ adapter.get_columns_in_relation({relation}) | map(attribute='dtype') | join }}}}",
        ).out
    )


def test_a_read_only_user_can_verify_tables_that_merge(guarded):
    guarded.replace_table("raw", "id int, n int", [(1, 5), (1, 6), (2, 7)])
    totals = "select ifNull(id, 0) as id, sum(n) as total from {{ source('shop', 'raw') }} group by id"
    kinds = {
        "latest": "materialized='incremental', engine='ReplacingMergeTree', order_by='id'",
        "sums": "materialized='materialized_view', engine='SummingMergeTree', order_by='id'",
        "members": "materialized='incremental', engine='Set'",
    }
    sources = {"sources": [{"name": "shop", "schema": guarded.schema, "tables": [{"name": "raw"}]}]}
    guarded.write({"models/sources.yml": json.dumps(sources)})
    guarded.write({f"models/{name}.sql": f"{{{{ config({config}) }}}} {totals}" for name, config in kinds.items()})
    guarded.run("run")
    guarded.profile(user="reader")
    assert outcomes(guarded, code=1) == {"latest": "match", "sums": "match", "members": "unverifiable"}


def test_a_read_only_user_sees_a_seed_as_its_table_would_hold_it(guarded):
    text = "id,name,born,price,sold\n2,it's,2026-01-31,1.5,true\n1,,,,false\n"
    properties = {"seeds": [{"name": "goods", "config": {"column_types": {"price": "Nullable(Decimal(9, 2))"}}}]}
    guarded.write({"seeds/goods.csv": text, "seeds/goods.yml": json.dumps(properties)})
    guarded.profile(user="reader")
    shown = json.loads(guarded.run("show", "-q", "--output", "json", "-s", "goods").out)["show"]
    assert shown == [
        {"id": 2, "name": "it's", "born": "2026-01-31", "price": 1.5, "sold": True},
        {"id": 1, "name": "", "born": None, "price": None, "sold": False},
    ]


def test_a_read_only_user_gets_the_same_report_of_drift_as_any_other(guarded):
    guarded.query(
        "create table raw engine = MergeTree order by id as "
        "select number as id, number * 2 as n, number / 4 as share from numbers(3000)"
    )
    newer = "{% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}"
    for name, key in {"keyed": "'id'", "keyless": "none"}.items():
        config = f"{{{{ config(materialized='incremental', unique_key={key}) }}}}"
        guarded.write({f"models/{name}.sql": f"{config} select *, now64() as seen from {guarded.schema}.raw {newer}"})
    guarded.run("run")
    guarded.query("alter table raw update n = 0 where id in (7, 8) settings mutations_sync = 1")
    guarded.query("alter table raw delete where id = 9 settings mutations_sync = 1")
    guarded.query("insert into raw values (3000, 1, 1)")

    def report():
        guarded.run("verify", code=1)
        results = json.loads(guarded.read("target/verify.json"))["results"]
        return {result["unique_id"]: result | {"execution_time": 0} for result in results}

    by_writer = report()
    assert [by_writer["model.shop.keyed"][kind] for kind in ("missing", "extra", "different", "pending")] == [
        0,
        1,
        2,
        1,
    ]
    guarded.profile(user="reader")
    assert report() == by_writer
