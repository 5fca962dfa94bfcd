"""Real dbt and Flowstone take turns on one database. `make test` installs dbt."""

import os
import subprocess

from support.project import ROOT

DBT = ROOT / ".deps/dbt/bin/dbt"
NO_TELEMETRY = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}
FILES = {
    "models/sources.yml": "sources: [{name: raw, schema: '{{ target.schema }}', tables: [{name: events}]}]",
    "models/labelled.sql": """
        {{ config(materialized='table', order_by='id') }}
        select id, label from {{ source('raw', 'events') }} join {{ ref('kinds') }} using kind
    """,
    "models/latest.sql": """
        {{ config(materialized='incremental', unique_key='kind', order_by='kind',
                  incremental_strategy='delete+insert') }}
        select kind, max(id) as last_id from {{ source('raw', 'events') }}
        {% if is_incremental() %} where id > (select max(last_id) from {{ this }}) {% endif %}
        group by kind
    """,
    "models/totals.sql": """
        {{ config(materialized='materialized_view', engine='SummingMergeTree', order_by='kind') }}
        select kind, sum(id) as total from {{ source('raw', 'events') }} group by kind
    """,
    "models/copies.sql": """
        {{ config(materialized='table', order_by='id') }}
        select toUInt32(0) as id where 0
    """,
    "models/copier.sql": """
        {{ config(materialized='materialized_view') }}
        {{ materialization_target_table(ref('copies')) }}
        select id from {{ source('raw', 'events') }}
    """,
}
RELATIONS = {"events", "kinds", "labelled", "latest", "totals", "totals_mv", "copies", "copier"}


def dbt_build(project):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("DBT_")}
    environment = {**inherited, **NO_TELEMETRY, "HOME": str(project.root.parent), "no_proxy": "127.0.0.1"}
    done = subprocess.run([DBT, "build"], cwd=project.root, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def flowstone_build(project):
    project.run("build")


def flowstone_rebuild(project):
    project.run("build", "--full-refresh")


def test_dbt_and_flowstone_take_turns(server_project):
    project = server_project
    project.write(FILES)
    project.query("create table events (id UInt32, kind Int32) engine MergeTree order by id")
    events = []

    def insert(*kinds):
        rows = [(len(events) + n + 1, kind) for n, kind in enumerate(kinds)]
        project.query(f"insert into events values {', '.join(map(str, rows))}")
        events.extend(rows)

    def by_kind(aggregate):
        return [(kind, aggregate(n for n, k in events if k == kind)) for kind in (0, 1, 2)]

    def check_views():
        assert project.rows("copies") == [(n,) for n, _ in events]
        assert project.query("select kind, sum(total) from totals group by kind order by kind") == by_kind(sum)

    insert(0, 1, 2)
    # In the end dbt also takes over relations that Flowstone made from nothing.
    for turn, build in enumerate([dbt_build, flowstone_build, dbt_build, flowstone_rebuild, dbt_build]):
        project.write({"seeds/kinds.csv": "kind,label\n" + "".join(f"{k},k{k} t{turn}\n" for k in (0, 1, 2))})
        build(project)
        assert project.rows("kinds") == [(k, f"k{k} t{turn}") for k in (0, 1, 2)]
        assert project.rows("labelled") == [(n, f"k{k} t{turn}") for n, k in events]
        assert project.rows("latest") == by_kind(max)
        assert set(project.relations()) == RELATIONS
        check_views()
        insert(turn % 3, (turn + 1) % 3, turn % 3)
        check_views()
