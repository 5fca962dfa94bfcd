"""Materialized views that make their own target."""

import pytest
from support.views import (
    config,
    definition,
    deploy,
    ids,
    insert,
    make_source,
    sections,
    select,
    uuid,
    view,
    views,
    work_tables,
)

TWO_SECTIONS = sections(a=select(), b=select(source="other"))


def test_a_model_makes_a_table_with_its_configs_and_a_view(p):
    keys = {
        "engine": "SummingMergeTree",
        "order_by": "odd",
        "partition_by": "odd",
        "settings": {"index_granularity": 64},
        "indexes": [{"name": "by_total", "definition": "total type minmax granularity 1"}],
    }
    deploy(p, m=view(select("id % 2 as odd, sum(v) as total") + " group by odd", **keys))
    insert(p, 3, 4)
    assert p.relations() == {"src": "BASE TABLE", "m": "BASE TABLE", "m_mv": "MATERIALIZED VIEW"}
    assert p.query("select * from m final order by odd") == [(0, 60), (1, 40)]
    for part in (
        "SummingMergeTree",
        "PARTITION BY odd",
        "ORDER BY odd",
        "index_granularity = 64",
        "INDEX by_total",
    ):
        assert part in definition(p, "m").replace("(odd)", "odd")


def test_a_contract_gives_the_columns(s):
    columns = "[{name: id, data_type: UInt64}, {name: v, data_type: Int64, codec: ZSTD}]"
    s.write({"models/m.yml": f"models: [{{name: m, config: {{contract: {{enforced: true}}}}, columns: {columns}}}]"})
    deploy(s, m=view())
    assert "CODEC(ZSTD" in definition(s, "m")
    deploy(s, m=view(select("id, v + 1 as v")))
    assert "contract" in deploy(s, m=view(select("id, toString(v) as v")), code=1)
    insert(s, 3)
    assert s.rows("m") == [(1, 10), (2, 20), (3, 31)]


def test_each_section_is_a_view_and_may_use_an_ephemeral_parent(p):
    make_source(p, "other", [7])
    query = "-- about a:begin\n" + sections(
        a="select id, v /* --c:begin */ from {{ ref('e') }} where '--d:begin' != '' -- a remark",
        b=select(source="other"),
    )
    deploy(p, e=config(materialized="ephemeral") + select() + " where id != 2", m=view(query))
    insert(p, 2, 3)
    insert(p, 8, into="other")
    assert views(p) == ["m_a", "m_b"]
    assert ids(p, "m") == [1, 3, 7, 8]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("--a:begin\n" + select(), "--a:begin has no --a:end"),
        (sections(a=select()) + "\nunion all\n" + sections(a=select()), "Two sections are named 'a'"),
        (sections(a=select(), b=select("id, v as w")), "gives the column w"),
    ],
)
def test_bad_sections_are_refused(s, query, message):
    assert message in deploy(s, m=view(query), code=1)
    assert list(s.relations()) == ["src"]


def test_catchup_loads_history_on_creation_and_on_full_refresh(p):
    deploy(p, m=view(), n=view(catchup=False))
    insert(p, 3)
    assert (ids(p, "m"), ids(p, "n")) == ([1, 2, 3], [3])
    deploy(p, "--full-refresh", m=view(select("id, -v as v")))
    insert(p, 4)
    assert p.rows("m") == [(1, -10), (2, -20), (3, -30), (4, -40)]
    assert ids(p, "n") == [4]
    assert work_tables(p) == []


def test_a_failed_backfill_leaves_the_old_pipeline_serving(p):
    deploy(p, m=view())
    assert "bad row" in deploy(p, "--full-refresh", m=view(select("id, throwIf(id = 2, 'bad row') as v")), code=1)
    insert(p, 2)
    assert p.rows("m") == [(1, 10), (2, 20), (2, 20)]
    assert work_tables(p) == []


def test_a_plain_run_changes_the_query_in_place(p):
    deploy(p, m=view())
    before = uuid(p, "m"), uuid(p, "m_mv")
    deploy(p, m=view(select("id, v + 1 as v")))
    insert(p, 3)
    assert p.rows("m") == [(1, 10), (2, 20), (3, 31)]
    assert (uuid(p, "m"), uuid(p, "m_mv")) == before


def test_a_view_fires_after_its_seed_or_table_is_rebuilt(clickhouse_project):
    p = clickhouse_project
    table = config(materialized="table") + "select toInt32(5) as id, toInt32(50) as v"
    query = sections(a="select id, v from {{ ref('seeded') }}", b="select id, v from {{ ref('built') }}")
    p.write({"seeds/seeded.csv": "id,v\n1,10\n", "models/built.sql": table, "models/m.sql": view(query)})
    p.run("build")
    p.run("build")
    insert(p, 2, into="seeded")
    insert(p, 6, into="built")
    assert ids(p, "m") == [1, 2, 5, 6]


def test_unchanged_views_cost_no_write_and_no_statement_each(s, proxy):
    models = {f"m{i}": view(catchup=False) for i in range(8)}
    deploy(s, **models)
    proxy.reset()
    deploy(s)
    assert proxy.writes == []
    assert len(proxy.statements) < len(models)


def test_a_view_changed_by_hand_is_put_back(s):
    deploy(s, m=view())
    s.query("alter table m_mv modify query select id, toInt64(0) as v from src")
    deploy(s)
    insert(s, 3)
    assert s.rows("m") == [(1, 10), (2, 20), (3, 30)]


def test_empty_leaves_no_view_that_reads_nothing(p):
    p.write({"models/s.yml": "sources: [{name: raw, schema: '{{ target.schema }}', tables: [{name: src}]}]"})
    deploy(p, "--empty", m=view("select id, v from {{ source('raw', 'src') }}"))
    assert ids(p, "m") == []
    deploy(p)
    deploy(p, "--empty", "--full-refresh")
    insert(p, 3)
    assert ids(p, "m") == [1, 2, 3]


def test_an_unset_policy_stops_the_run_and_the_old_view_keeps_working(p):
    deploy(p, m=view())
    for columns in ("id, v, 1 as extra", "id", "id, v / 4 as v"):
        log = deploy(p, m=view(select(columns)), code=1)
        assert "out of sync" in log and "--full-refresh" in log and "append_new_columns" in log
        if "extra" in columns:
            assert "this materialized view model are out of sync" in log and "not in source: ['extra UInt8']" in log
    insert(p, 3)
    assert p.rows("m") == [(1, 10), (2, 20), (3, 30)]


@pytest.mark.parametrize(
    ("policy", "rows"),
    [
        ("ignore", [(1, 10), (2, 20), (3, 0)]),
        ("append_new_columns", [(1, 10, ""), (2, 20, ""), (3, 0, "new")]),
        ("sync_all_columns", [(1, ""), (2, ""), (3, "new")]),
    ],
)
def test_each_policy_changes_the_targets_columns_as_it_says(p, policy, rows):
    deploy(p, m=view())
    deploy(p, m=view(select("id, 'new' as note"), on_schema_change=policy))
    insert(p, 3)
    assert p.rows("m") == rows


def test_a_column_is_widened_and_never_narrowed(s):
    deploy(s, m=view(select("id, toInt8(v) as v"), on_schema_change="sync_all_columns"))
    deploy(s, m=view(select("id, v * 100 as v"), on_schema_change="sync_all_columns"))
    insert(s, 3)
    deploy(s, m=view(select("id, toInt8(v) as v"), on_schema_change="sync_all_columns"))
    assert "Type mismatch" in deploy(s, m=view(select("id, 'x' as v"), on_schema_change="sync_all_columns"), code=1)
    assert s.rows("m") == [(1, 10), (2, 20), (3, 3000)]


def test_a_removed_or_renamed_section_loses_its_view(p):
    make_source(p, "other", [7])
    deploy(p, m=view(TWO_SECTIONS))
    deploy(p, m=view(sections(c=select("id, v + 0 as v"))))
    insert(p, 3)
    insert(p, 8, into="other")
    assert views(p) == ["m_c"]
    assert ids(p, "m") == [1, 2, 3, 7]


@pytest.mark.parametrize("kind", ["table", "view"])
def test_a_model_that_becomes_something_else_loses_its_views(p, kind):
    make_source(p, "other", [7])
    deploy(p, m=view(TWO_SECTIONS))
    deploy(p, m=config(materialized=kind) + "select 42 as id")
    insert(p, 3)
    assert views(p) == []
    assert ids(p, "m") == [42]
    deploy(p, "--full-refresh", m=view())
    assert ids(p, "m") == [1, 2, 3]


def test_ownership_is_not_guessed_from_a_suffix(s):
    deploy(s, a=view(sections(x=select())), a_mv=view())
    s.query("create materialized view a_extra to a as select id + 100 as id, v from src")
    deploy(s, a=view(sections(y=select())))
    assert views(s) == ["a_extra", "a_mv_mv", "a_y"]
    assert "a_extra writes to it" in deploy(s, a="select 1 as id", code=1)
    assert "needs the name" in deploy(s, a=view(), code=1)
    insert(s, 3)
    assert (ids(s, "a"), ids(s, "a_mv")) == ([1, 2, 3, 103], [1, 2, 3])


def deploy_as_dbt_does(project, *names):
    project.query("create table m engine MergeTree order by tuple() as select id, v from src")
    for name in names:
        project.query(
            f"create materialized view {name} to {project.schema}.m as select id, v from {project.schema}.src"
        )


def test_views_that_dbt_deployed_are_adopted(p):
    deploy_as_dbt_does(p, "m_a")
    before = uuid(p, "m"), uuid(p, "m_a")
    deploy(p, m=view(sections(a=select())))
    assert (uuid(p, "m"), uuid(p, "m_a")) == before
    deploy(p, m=view())
    insert(p, 3)
    assert views(p) == ["m_mv"]
    assert ids(p, "m") == [1, 2, 3]


def test_a_section_renamed_before_adoption_is_not_fed_twice(s):
    deploy_as_dbt_does(s, "m_old")
    assert "would both feed" in deploy(s, m=view(sections(new=select("id, v + 1 as v"))), code=1)
    deploy(s, m=view(sections(new=select())))
    insert(s, 3)
    assert views(s) == ["m_new"]
    assert ids(s, "m") == [1, 2, 3]


def test_names_with_quotes_stay_names(p):
    name = "it's `a` \\ view"
    deploy(p, m=view(select("id, v as `a ``b```"), alias=name))
    deploy(p, "--full-refresh")
    deploy(p)
    insert(p, 3)
    assert views(p) == [name + "_mv"]
    assert ids(p, "`it's ``a`` \\\\ view`") == [1, 2, 3]


def test_a_view_that_would_never_fire_is_refused(p):
    log = deploy(
        p,
        plain=select(),
        on_view=view("select id, v from {{ ref('plain') }}"),
        on_nothing=view("select 1 as id"),
        on_function=view("select number as id from numbers(3)"),
        code=1,
    )
    assert log.count("plain view, into which no rows are inserted") >= 1
    assert "on_nothing_mv would never fire" in log and "on_function_mv would never fire" in log
    assert sorted(p.relations()) == ["plain", "src"]


def test_the_source_is_found_behind_ctes_joins_and_odd_names(p):
    make_source(p, "`a\\`b`")
    lookup = "{{ target.schema }}.src as b"
    odd = select(source="`a\\`b`")
    halves = "select * from c where id < 2 union all select * from c where id > 1"
    has_operator = p.query("select count() from system.functions where name = 'isDistinctFrom'") == [(1,)]
    differs = "a.v is distinct from 1" if has_operator else "a.v != 1"
    queries = {
        "cte": f"with 1 as one, (select 2) as two, src as ({odd}), FINAL as (select * from src) select * from FINAL",
        "joined": f"select a.id as id, {differs} as d from ({odd}) as a left any join {lookup} using id",
        "arrays": f"select * except (v), extract(day from today()) as d from ({odd}) array join [1] as n, [2] as m",
        "twice": f"with c as ({odd}) select * from ({halves})",
    }
    deploy(p, **{name: view(query) for name, query in queries.items()})
    insert(p, 3, into="`a\\`b`")
    assert {name: ids(p, name) for name in queries} == {name: [1, 2, 3] for name in queries}


def test_a_union_without_markers_is_refused(p):
    make_source(p, "other", [7])
    both = f"{select()} union all {select(source='other')}"
    twice = f"{select()} union all {select('id + 100 as id, v')}"
    log = deploy(
        p, a=view(both), b=view(f"select * from ({both})"), c=view(twice), d=view(f"select * from ({twice})"), code=1
    )
    for name in "abc":
        assert f"{name}_mv is a union" in log
    insert(p, 3)
    assert sorted(p.relations()) == ["d", "d_mv", "other", "src"]
    assert ids(p, "d") == [1, 2, 3, 101, 102, 103]


def test_a_source_with_no_history_is_not_refreshed_from(clickhouse_project):
    p = clickhouse_project
    make_source(p, engine="Null")
    deploy(p, m=view())
    insert(p, 3)
    assert "accept_history_loss" in deploy(p, "--full-refresh", code=1)
    assert ids(p, "m") == [3]
    deploy(p, "--full-refresh", m=view(accept_history_loss=True))
    insert(p, 4)
    assert ids(p, "m") == [4]


def test_a_ttl_stops_a_full_refresh_only_once_it_has_deleted_rows(clickhouse_project):
    p = clickhouse_project
    p.query(
        "create table src (id UInt64, v Int64, at DateTime default now()) engine MergeTree order by id ttl at + 86400"
    )
    insert(p, 1, 2)
    deploy(p, m=view(select("1 as id, sum(v) as v") + " group by id", engine="SummingMergeTree", order_by="id"))
    insert(p, 3)
    deploy(p, "--full-refresh")
    p.query("insert into src values (4, 40, now() - 200000); optimize table src final")
    assert "has a TTL" in deploy(p, "--full-refresh", code=1)
    assert p.query("select sum(v) from m") == [(100,)]
