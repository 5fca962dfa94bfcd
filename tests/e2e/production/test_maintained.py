"""Skipping and patching on a full server of the oldest release that is fully supported."""

from support.maintenance import assert_right, build, make_events, reasons, write_tables

TOTAL = "select count(*) as n, sum(v) as total from events"


def test_a_table_is_skipped_and_patched(single):
    make_events(single)
    queries = {
        "joined": "select id, c, d.v as region from events e left join customers d using (c)",
        "daily": "select toDate(ts) as day, max(v) as most from events group by day",
        "latest": "select * from events qualify row_number() over (partition by c order by ts desc, id) = 1",
    }
    write_tables(single, **queries, totals="select c, count(*) as n from events group by rollup (c)")
    build(single)
    assert set(build(single).values()) == {"UNCHANGED"}, reasons(single)
    single.query("insert into events values (5000, 3, '2026-01-03 05:00:00', 9); delete from events where id = 1999")
    assert build(single) == {**dict.fromkeys(queries, "PATCH"), "totals": "BUILT"}, reasons(single)
    for name, query in queries.items():
        assert_right(single, name, query)


def test_a_row_policy_means_a_rebuild(single):
    make_events(single)
    write_tables(single, total=TOTAL)
    build(single)
    assert build(single) == {"total": "UNCHANGED"}
    single.query(f"create row policy few on {single.schema}.events using id < 5 to all")
    try:
        assert build(single) == {"total": "BUILT"}
        assert single.rows("total") == [(5, 10)]
    finally:
        single.query(f"drop row policy few on {single.schema}.events")


def test_a_row_policy_is_noticed_by_a_user_who_cannot_list_policies(single):
    p, user = single, f"user_{single.schema}"
    make_events(p)
    write_tables(p, total=TOTAL)
    p.query(f"create user {user}; grant all on {p.schema}.* to {user}")
    try:
        for table in ("parts", "mutations"):
            p.query(f"grant select on system.{table} to {user}")
        p.profile(user=user)
        build(p)
        assert build(p) == {"total": "UNCHANGED"}, reasons(p)
        for condition, rows in (("id < 5", 5), ("0", 0)):
            p.query(f"create row policy or replace few on {p.schema}.events using {condition} to {user}")
            build(p)
            assert p.rows("total")[0][0] == rows
    finally:
        p.query(f"drop row policy if exists few on {p.schema}.events; drop user {user}")
