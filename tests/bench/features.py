"""The workloads of snapshots, microbatch models and unit tests, on DuckDB."""

import json
from datetime import date, timedelta

from bench.workloads import Workload, ask, assert_all_ran, save_database, write_duckdb_project

SNAPSHOT = """{% snapshot history %}
{{ config(unique_key='id', strategy='timestamp', updated_at='updated_at') }}
select * from customers
{% endsnapshot %}
"""
MICROBATCH = """{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='at_time',
                 batch_size='day', begin='2024-01-01') }}
select id, at_time, amount * 2 as amount from {{ source('raw', 'raw_events') }}
"""
RAW_EVENTS = "sources: [{name: raw, schema: main, tables: [{name: raw_events, config: {event_time: at_time}}]}]"
TOTALS = """select c.name, sum(o.amount) + {number} as total
from {{{{ ref('orders') }}}} as o join {{{{ ref('customers') }}}} as c on c.id = o.customer group by c.name
"""


class Snapshot(Workload):
    title = "snapshot, {size:,} rows of which 1% changed"
    arguments = ("snapshot",)
    floor = 2
    versions = (
        "select *, md5(id || '|' || updated_at) as dbt_scd_id, updated_at as dbt_updated_at, "
        "updated_at as dbt_valid_from, null::timestamp as dbt_valid_to from {}"
    )

    def set_up(self, folder, tool):
        write_duckdb_project(folder, {"snapshots/history.sql": SNAPSHOT})
        ask(
            folder,
            "create table customers as select range as id, 'customer ' || range as name, 1 as amount, "
            f"timestamp '2024-01-01' as updated_at from range({self.size})",
        )
        first = "create table history as " + self.versions.format("customers")
        tool.run(folder, "snapshot") if tool else ask(folder, first)
        ask(folder, "update customers set amount = 2, updated_at = '2024-01-02' where id % 100 = 0; checkpoint")
        save_database(folder)

    def check(self, folder):
        changed = self.size // 100
        counts = "select count(*), count(dbt_valid_to), sum(amount) filter (dbt_valid_to is null) from history"
        assert ask(folder, counts) == (self.size + changed, changed, self.size + changed)

    def statements(self, folder):
        return [
            "begin",
            "create temp table changed as select c.* from customers c left join history h on h.id = c.id and "
            "h.dbt_valid_to is null where h.id is null or h.dbt_valid_from < c.updated_at",
            "update history set dbt_valid_to = changed.updated_at from changed "
            "where history.id = changed.id and history.dbt_valid_to is null",
            "insert into history " + self.versions.format("changed"),
            "commit",
        ]


class Microbatch(Workload):
    title = "microbatch backfill, {size:,} days of 10,000 rows"
    floor = 5
    rows = 10_000

    def day(self, number):
        return str(date(2024, 1, 1) + timedelta(number))

    @property
    def arguments(self):
        return ("run", "--event-time-start", self.day(0), "--event-time-end", self.day(self.size))

    def set_up(self, folder, tool):
        write_duckdb_project(folder, {"models/events.sql": MICROBATCH, "models/sources.yml": RAW_EVENTS})
        ask(
            folder,
            f"create table raw_events as select range as id, timestamp '2024-01-01' + to_days((range // {self.rows})"
            f"::int) + to_seconds(range % {self.rows}) as at_time, 1 as amount from range({self.size * self.rows})",
        )
        save_database(folder)

    def check(self, folder):
        rows = self.size * self.rows
        assert ask(folder, "select count(distinct id), sum(amount) from events") == (rows, 2 * rows)

    def statements(self, folder):
        query = "select id, at_time, amount * 2 as amount from raw_events where "
        windows = [f"at_time >= '{self.day(i)}' and at_time < '{self.day(i + 1)}'" for i in range(self.size)]
        return [f"create table events as {query}{windows[0]}"] + [
            f"begin; delete from events where {window}; insert into events {query}{window}; commit"
            for window in windows[1:]
        ]


class UnitTests(Workload):
    title = "test, {size:,} unit tests"
    arguments = ("test",)
    floor = 5

    def set_up(self, folder, tool):
        orders = [{"id": i, "customer": i % 2, "amount": 10 * i} for i in range(5)]
        given = [
            {"input": "ref('orders')", "rows": orders},
            {"input": "ref('customers')", "rows": [{"id": 0, "name": "even"}, {"id": 1, "name": "odd"}]},
        ]
        tests = [
            {
                "name": f"adds_{i}",
                "model": f"totals_{i}",
                "given": given,
                "expect": {"rows": [{"name": "even", "total": 60 + i}, {"name": "odd", "total": 40 + i}]},
            }
            for i in range(self.size)
        ]
        files = {
            "models/orders.sql": "select 1 as id, 1 as customer, 1 as amount",
            "models/customers.sql": "select 1 as id, 'one' as name",
            "models/tests.yml": json.dumps({"unit_tests": tests}),
        }
        write_duckdb_project(
            folder, files | {f"models/totals_{i}.sql": TOTALS.format(number=i) for i in range(self.size)}
        )
        tool.run(folder, "run")

    def check(self, folder):
        assert_all_ran(folder, self.size)
