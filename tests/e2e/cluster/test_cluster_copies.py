"""A copy-and-swap on a cluster, while another program inserts."""

import pytest
from support.views import config, deploy


@pytest.mark.parametrize("materialized", ["incremental", "distributed_incremental"])
@pytest.mark.parametrize("killed", [False, True])
def test_rows_that_arrive_just_before_the_swap_are_kept(cluster, materialized, killed):
    head = config(materialized=materialized, unique_key="id", sharding_key="id", order_by="id")
    deploy(cluster, t=head + "select toInt32(number) as id from numbers(2)")
    cluster.write({"models/t.sql": head + "select toInt64(5000000000) as id"})
    sent = []

    def insert(statement):
        if statement.sql.startswith("exchange tables") and not sent:
            sent.append(cluster.query("insert into t settings distributed_foreground_insert = 1 values (0), (7)"))

    cluster.proxy.fault("hold", match=insert)
    if killed:
        assert cluster.proxy.run_killed("run", nth=1, match="^exchange tables")
    cluster.run("run")
    assert cluster.rows("t") == [(0,), (0,), (1,), (7,), (5_000_000_000,)]
    assert {name for found in cluster.on_each(cluster.relations) for name in found} <= {"t", "t_local"}


@pytest.mark.parametrize("materialized", ["incremental", "distributed_incremental"])
def test_tests_see_the_rows_of_all_shards_before_they_are_published(cluster, materialized):
    head = config(materialized=materialized, unique_key="id", sharding_key="id", order_by="id")
    deploy(cluster, t=head + "select toInt32(number) as id, 1 as n from numbers(4)")
    cluster.write({"tests/total.sql": "select sum(n) as total from {{ ref('t') }} having total != 8"})
    for n, code, expected in ((3, 1, [1, 1, 1, 1]), (2, 0, [1, 1, 2, 2, 2])):
        cluster.write({"models/t.sql": head + f"select toInt32(number + 2) as id, {n} as n from numbers(3)"})
        cluster.run("build", "--test-before-publish", code=code)
        assert [n for _, n in cluster.rows("t")] == expected
        assert {name for found in cluster.on_each(cluster.relations) for name in found} <= {"t", "t_local"}
