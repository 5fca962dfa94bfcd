"""A large snapshot keeps its keys in a further work table, which replicas must not disturb."""

from support.views import work_tables

SNAPSHOT = """{% snapshot orders %}
{{ config(unique_key='id', strategy='check', check_cols=['v']) }}
select number as id, if(number < 10, {{ var('v') }}, 0) as v from numbers(60000)
{% endsnapshot %}"""


def test_a_large_snapshot_has_its_history_on_each_replica(any_layout):
    take_snapshots(any_layout)


def test_a_table_whose_name_ends_in_s_is_copied_on_an_older_server(old):
    take_snapshots(old)


def take_snapshots(p):
    p.set_engine("snapshots")
    p.write({"snapshots/orders.sql": SNAPSHOT})
    for v in (1, 2, 2):
        p.run("snapshot", "--vars", f"v: {v}")
    counts = "select count(), count(dbt_valid_to), sumIf(v, dbt_valid_to is null) from orders"
    assert p.on_each(counts) == [[(60010, 10, 20)]] * len(p.hosts)
    assert work_tables(p) == []
