"""The rows that `plan --diff` counts."""

import pytest
from support.plans import model, plan, write_models

ORDERS = "{{ source('raw', 'orders') }}"


def counts(diff):
    return diff["added"], diff["removed"], diff["changed"]


def test_a_change_is_counted_by_column_all_the_way_down(p):
    write_models(
        p,
        stg=model(f"select id, customer, amount from {ORDERS} where id < 3"),
        seen=model("select * from {{ ref('stg') }}", "view"),
        total=model("select customer, sum(amount) as total, count(*) as n from {{ ref('seen') }} group by customer"),
        apart=model(f"select id from {ORDERS}"),
    )
    p.run("build")
    write_models(p, stg=model(f"select id, customer, amount + 1 as amount, 0 as more from {ORDERS} where id > 1"))
    entries = plan(p, "--diff")
    assert entries["stg"]["diff"] == {
        "added": 1,
        "removed": 1,
        "changed": 1,
        "key": ["id"],
        "columns": {"amount": 1},
        "examples": {"added": ["id = 3"], "removed": ["id = 1"], "changed": ["id = 2: amount 20 -> 21"]},
    }
    assert counts(entries["seen"]["diff"]) == (1, 1, 1)
    assert counts(entries["total"]["diff"]) == (1, 0, 1)
    assert entries["total"]["diff"]["examples"]["changed"] == ["customer = 1: total 30 -> 21, n 2 -> 1"]
    assert entries["apart"]["diff"] is None
    assert "amount 20 -> 21" not in p.read("logs/dbt.log")


def test_rows_with_no_key_are_added_and_removed(p):
    write_models(p, a=model(f"select customer from {ORDERS}"))
    p.run("build")
    write_models(p, a=model(f"select customer + 1 as customer from {ORDERS}"))
    assert counts(plan(p, "--diff")["a"]["diff"]) == (2, 2, 0)


def test_a_column_of_another_type_is_compared_as_text(p):
    write_models(p, a=model(f"select id, amount from {ORDERS}"))
    p.run("build")
    write_models(p, a=model(f"select id, replace(cast(amount as varchar), '2', 'x') as amount from {ORDERS}"))
    assert counts(plan(p, "--diff")["a"]["diff"]) == (0, 0, 1)


@pytest.mark.parametrize("more", ["", ", 1 as more"])
def test_an_increment_is_counted_beside_a_full_refresh(p, more):
    def write(columns):
        query = f"select id, {columns} from {ORDERS} o {{% if is_incremental() %}} where id > 2 {{% endif %}}"
        write_models(p, log=model(query, "incremental", unique_key="id", on_schema_change="append_new_columns"))

    write("amount")
    write_models(p, total=model("select 1 as one, sum(amount) as total from {{ ref('log') }}"))
    p.run("build")
    p.query("insert into orders values (4, 2, 40)")
    write(f"o.amount * 2 as amount{more}")
    entries = plan(p, "--diff")
    assert counts(entries["log"]["diff"]) == (1, 0, 1)
    assert counts(entries["log"]["full_refresh_diff"]) == (1, 0, 3)
    assert entries["total"]["diff"]["examples"]["changed"] == ["one = 1: total 60 -> 170"]


def test_a_seed_and_a_snapshot(p):
    snapshot = "{% snapshot history %}{{ config(unique_key='id', strategy='check', check_cols='all') }}"
    p.write({"snapshots/history.sql": snapshot + "select * from {{ ref('rates') }}{% endsnapshot %}"})
    p.write({"seeds/rates.csv": "id,name\n1,a\n2,b\n"})
    p.run("build")
    p.write({"seeds/rates.csv": "id,name\n1,a\n2,it's\n3,c\n"})
    entries = plan(p, "--diff")
    assert counts(entries["rates"]["diff"]) == (1, 0, 1)
    assert counts(entries["history"]["diff"]) == (2, 0, 1)


def test_a_query_that_fails_on_its_rows_stops(p):
    write_models(p, a=model("select cast(name as int) as n from {{ source('raw', 'customers') }}"))
    if p.engine == "clickhouse":
        write_models(p, a=model("select toInt32(assumeNotNull(name)) as n from {{ source('raw', 'customers') }}"))
    assert plan(p)["a"]["action"] == "create"
    assert plan(p, "--diff", code=1)["a"]["action"] == "stop"
