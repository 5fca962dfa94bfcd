"""Materialized views that read a table which the project builds."""

import pytest
from support.proxy import Proxy
from support.views import (
    config,
    deploy,
    ids,
    insert,
    make_source,
    select,
    target,
    uuid,
    view,
    work_tables,
    write_models,
)

TOTAL = "select toUInt8(1) as k, sum(v) as v from {{ ref('m') }} group by k"
SUMMING = {"engine": "SummingMergeTree", "order_by": "k"}
COPY = "select id, v from {{ ref('m') }}"
PARENTS = {
    "table": {"materialized": "table"},
    "legacy": {"unique_key": "id"},
    "delete_insert": {"unique_key": "id", "incremental_strategy": "delete+insert"},
    "insert_overwrite": {"partition_by": "id", "incremental_strategy": "insert_overwrite"},
    "hook": {"pre_hook": "{{ 'truncate table %s' % this if is_incremental() }}"},
}


def parent(kind="delete_insert", query=None, **keys):
    return config(**{"materialized": "incremental", **PARENTS.get(kind, {}), **keys}) + (query or select())


def total(project, table="total"):
    return project.query(f"select sum(v) from {table}")[0][0]


def load(project, *rows):
    project.query(f"truncate table src; insert into src values {', '.join(map(str, rows))}")


@pytest.mark.parametrize("kind", PARENTS)
def test_a_target_is_right_after_its_parent_is_rewritten(p, kind):
    deploy(p, m=parent(kind), total=view(TOTAL, **SUMMING))
    load(p, (1, 11), (2, 20), (3, 30))
    deploy(p, "-s", "m")
    assert total(p) == 61
    insert(p, 4, into="m")
    assert (total(p), work_tables(p)) == (101, [])


def test_a_full_refresh_of_the_parent_refills_a_shared_target_and_the_chain_below(p):
    make_source(p, "other", [7])
    models = {"a": view(COPY, to="t"), "b": view(select(source="other"), to="t")}
    deploy(p, m=parent(), t=target(), **models, total=view(TOTAL.replace("'m'", "'t'"), **SUMMING))
    load(p, (3, 30))
    deploy(p, "--full-refresh", "-s", "m")
    assert (ids(p, "t"), total(p), work_tables(p)) == ([3, 7], 100, [])


def test_a_target_is_refilled_when_the_projects_own_macro_asks_for_a_full_refresh(s):
    s.write({"macros/own.sql": "{% macro should_full_refresh() %}{{ return(var('anew', false)) }}{% endmacro %}"})
    deploy(s, m=parent("append"), total=view(TOTAL, **SUMMING))
    load(s, (3, 31))
    deploy(s, "--vars", "{anew: true}", "-s", "m")
    assert (total(s, "m"), total(s)) == (31, 31)


def test_a_view_follows_its_seed_and_its_snapshot(p):
    snapshot = config(unique_key="id", strategy="check", check_cols="all") + COPY
    p.write({"seeds/m.csv": "id,v\n1,10\n", "snapshots/h.sql": f"{{% snapshot h %}}{snapshot}{{% endsnapshot %}}"})
    write_models(
        p, total=view(TOTAL, **SUMMING), now=view("select id, v from {{ ref('h') }} where dbt_valid_to is null")
    )
    p.run("build")
    p.write({"seeds/m.csv": "id,v\n1,11\n2,20\n"})
    p.run("seed")
    p.run("snapshot")
    assert (total(p), p.rows("now")) == (31, [(1, 11), (2, 20)])


def test_a_view_follows_the_batches_of_a_microbatch_model(p):
    query = select("id, v, toDateTime('2020-01-01', 'UTC') + toIntervalDay(id) as at")
    keys = {"incremental_strategy": "microbatch", "event_time": "at", "batch_size": "day", "begin": "2020-01-02"}
    window = ["--event-time-start", "2020-01-02", "--event-time-end", "2020-01-04"]
    deploy(p, *window, m=parent("microbatch", query, **keys), total=view(TOTAL, **SUMMING))
    load(p, (2, 21))
    deploy(p, *window)
    assert (total(p, "m"), total(p)) == (21, 21)


@pytest.mark.parametrize("kind", ["append", "legacy", "delete_insert"])
def test_a_batch_of_new_keys_reaches_the_view_with_no_refill(s, kind):
    deploy(s, m=parent(kind), total=view(TOTAL, **SUMMING))
    before = uuid(s, "total")
    load(s, (3, 30))
    deploy(s)
    assert (total(s), uuid(s, "total")) == (60, before)


def test_a_target_with_history_of_its_own_is_kept_and_never_counts_a_row_twice(p):
    deploy(p, m=parent(), total=view(TOTAL, **SUMMING))
    p.query("insert into total values (1, 1000)")
    load(p, (1, 11))
    assert "would then count twice" in deploy(p, code=1)
    assert (total(p, "m"), total(p)) == (30, 1030)
    assert "It is kept as it is" in deploy(p, m=parent("legacy"))
    assert (total(p, "m"), total(p), work_tables(p)) == (31, 1030, [])


DIRECT = "insert into {{ target.schema }}.total values (2, 1000)"
UNMERGED = {**SUMMING, "settings": {"max_bytes_to_merge_at_max_space_in_pool": 1}}


@pytest.mark.parametrize("kind", ["table", "delete_insert"])
def test_a_refill_keeps_a_row_that_is_inserted_directly_after_the_comparison(s, kind):
    deploy(s, m=parent(kind), total=view(TOTAL, **UNMERGED))
    s.query("create table seen as total; create materialized view hand to seen as select * from total where k = 2")
    load(s, (1, 11), (2, 20))
    deploy(s, "-s", "m", m=parent(kind, post_hook=[DIRECT, "insert into {{ this }} values (3, 30)"]))
    assert s.query("select k, sum(v) from total group by k order by k") == [(1, 61), (2, 1000)]
    assert (total(s, "seen"), work_tables(s)) == (1000, [])


@pytest.mark.parametrize("statement", [r"drop table if exists \S+total_mv", "attach partition all"])
def test_a_killed_refill_keeps_a_directly_inserted_row_once(s, statement):
    deploy(s, m=parent("table"), total=view(TOTAL, **UNMERGED))
    insert(s, 3)
    write_models(s, m=parent("table", post_hook=DIRECT))
    with Proxy(s) as proxy:
        assert proxy.run_killed("run", "-s", "m", nth=1, match=statement)
        deploy(s, "-s", "total")
    assert total(s) == 1060


def test_a_refill_keeps_the_old_table_if_a_direct_row_has_been_merged_with_others(s):
    deploy(s, m=parent("table"), total=view(TOTAL, **SUMMING))
    insert(s, 3)
    log = deploy(s, "-s", "m", m=parent("table", post_hook=[DIRECT, "optimize table {{ target.schema }}.total final"]))
    (kept,) = work_tables(s)
    assert kept in log
    deploy(s, m=parent("table"))
    assert (total(s), total(s, kept)) == (60, 1030)


@pytest.mark.parametrize("extra", [[], [7]], ids=["no_extra_rows", "extra_rows"])
def test_a_repair_does_not_lose_a_row_that_is_inserted_directly_meanwhile(s, extra):
    deploy(s, t=view(engine="ReplacingMergeTree", order_by="id", settings=UNMERGED["settings"]))
    s.query("delete from t where id = 1")
    insert(s, *extra, into="t")
    with Proxy(s) as proxy:
        fault = proxy.fault("hold", match=r"create table \S+_flowstone_fill")
        with s.start("verify", "--repair") as process:
            fault.wait()
            insert(s, 9, into="t")
            fault.release()
            process.communicate()
    assert ids(s, "t") == ([1, 2, 7] if extra else [1, 2, 9])
    assert [ids(s, kept) for kept in work_tables(s)] == ([[2, 7, 9]] if extra else [])


def test_a_hook_that_expires_old_rows_leaves_the_target_its_history(s):
    hook = "{% if is_incremental() %}delete from {{ this }} where id < 2{% endif %}"
    deploy(s, m=parent("append", pre_hook=hook), total=view(TOTAL, **SUMMING))
    load(s, (3, 30))
    deploy(s)
    assert (total(s, "m"), total(s)) == (50, 60)


def test_sums_of_floats_and_times_of_loading_do_not_keep_a_target_from_being_refilled(s):
    query = "select id % 2 as k, sumState(v / 7) as x, maxState(now()) as at from {{ ref('m') }} group by k"
    rows = view("select id, v, now64(6) as at from {{ ref('m') }}")
    deploy(s, m=parent(), total=view(query, engine="AggregatingMergeTree", order_by="k"), rows=rows)
    load(s, (1, 50))
    deploy(s)
    assert s.query("select round(sumMerge(x)) from total") == [(10,)]
    assert total(s, "rows") == 70


def test_a_query_that_changes_with_its_parent_gives_the_target_its_rows(p):
    deploy(p, m=parent("table"), total=view(TOTAL, **SUMMING))
    deploy(p, total=view(TOTAL.replace("sum(v)", "sum(2 * v)"), **SUMMING))
    assert total(p) == 60
    deploy(p, m=parent("table", select("id, v as w")), total=view(TOTAL.replace("sum(v)", "sum(3 * w)"), **SUMMING))
    assert (total(p), work_tables(p)) == (90, [])


def test_a_view_follows_a_table_that_it_joins_to_its_parent(s):
    query = "select toUInt8(1) as k, sum(v * by) as v from {{ ref('m') }} a, {{ ref('rate') }} b group by k"
    rate = config(materialized="table") + "select toInt64(1) as by"
    deploy(s, m=parent(), rate=rate, total=view(query, **SUMMING))
    load(s, (1, 11))
    deploy(s, rate=rate.replace("(1)", "(2)"))
    assert total(s) == 62


def test_the_run_after_an_empty_one_refills_the_target(s):
    source = config(materialized="table") + "select id, v from {{ ref('up') }}"
    deploy(s, up=parent("table"), m=source, total=view(TOTAL, **SUMMING))
    deploy(s, "--empty")
    insert(s, 3)
    deploy(s)
    assert (total(s), work_tables(s)) == (60, [])


def test_a_parent_that_fails_after_its_rewrite_leaves_the_target_right(s):
    deploy(s, m=parent("table"), total=view(TOTAL, **SUMMING))
    insert(s, 3)
    deploy(s, m=parent("table", post_hook="select throwIf(1)"), code=1)
    assert (total(s), work_tables(s)) == (60, [])


@pytest.mark.parametrize(
    ("kind", "statement", "selection"),
    [
        ("table", "exchange tables", "total"),
        ("delete_insert", "delete from", "m"),
        ("insert_overwrite", "replace partition", "total"),
        ("table", r"drop table if exists \S+total_mv", "m"),
        ("table", r"exchange tables \S+ and \S+\.`total`", "m"),
    ],
)
def test_the_next_run_does_the_refill_that_a_killed_one_did_not(s, kind, statement, selection):
    deploy(s, m=parent(kind), total=view(TOTAL, **SUMMING))
    load(s, (1, 11), (2, 20))
    with Proxy(s) as proxy:
        assert proxy.run_killed("run", nth=1, match=statement)
        load(s, (1, 12), (2, 20))
        deploy(s, "-s", selection)
        assert total(s) == total(s, "m")
        deploy(s)
    assert (total(s), work_tables(s)) == (32, [])


def widen_source(project):
    project.query("alter table src modify column v Int128")
    load(project, (3, 10**20))


@pytest.mark.parametrize(
    "keys", [{}, {"order_by": "v"}, {"on_schema_change": "ignore"}], ids=["unset", "key", "ignore"]
)
def test_the_targets_below_a_widened_column_are_widened(p, keys):
    below = view("select id, v from {{ ref('copy') }}", to="t")
    deploy(p, m=parent("append"), copy=view(COPY, **keys), t=target(), below=below)
    widen_source(p)
    deploy(p, "-s", "m")
    assert [total(p, name) for name in ("copy", "t", "below")] == [10**20 + 30] * 3
    deploy(p, "--full-refresh", "-s", "t", "below")
    assert (total(p, "t"), work_tables(p)) == (10**20 + 30, [])


def test_a_target_that_may_not_be_widened_stops_the_batch(s):
    deploy(s, m=parent("append"), copy=view(COPY, on_schema_change="fail"))
    widen_source(s)
    assert "It is not widened" in deploy(s, "-s", "m", code=1)
    assert (ids(s, "m"), ids(s, "copy")) == ([1, 2], [1, 2])


def test_a_value_that_would_wrap_below_a_hand_made_view_stops_the_batch(s):
    deploy(s, m=parent("append"))
    s.query("create table theirs as m; create materialized view hand to theirs as select id, v from m")
    widen_source(s)
    assert "not of this project" in deploy(s, code=1)
    s.query("alter table theirs modify column v Int128")
    deploy(s)
    assert s.rows("theirs") == [(3, 10**20)]


def test_a_target_is_widened_with_a_table_that_is_rebuilt(s):
    deploy(s, m=parent("table"), copy=view(COPY))
    widen_source(s)
    deploy(s, "-s", "m")
    assert s.rows("copy") == [(3, 10**20)]
